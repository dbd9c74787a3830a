// SPDX-License-Identifier: GPL-2.0-or-later
// Reports on the whole hierarchy.
#pragma once

#include <string>
#include <vector>

#include "modules/report/listing.hpp"

namespace cairn::modules {

/// module spider: all names, one name's versions, or what to load first to reach one version.
std::string spider(Session& session, const Query& query);

/// module keyword: the modules whose name, help or whatis lines match.
std::string search_keywords(Session& session, const Query& query);

/// module category
std::string list_categories(Session& session, const Query& query);

/// Says of each module that could not be loaded what to load first, or what may have been meant.
Failure explain_missing(Session& session, const std::vector<Request>& requests);

/// Every name and full name.
std::vector<std::string> known_names(Session& session);

/// The hierarchy in the form of Lmod's spiderT, as Lua source.
std::string spider_table(Session& session);

}  // namespace cairn::modules
