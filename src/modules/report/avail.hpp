// SPDX-License-Identifier: GPL-2.0-or-later
// Reports on what MODULEPATH offers now.
#pragma once

#include <string>

#include "modules/report/listing.hpp"

namespace cairn::modules {

/// module avail
std::string list_available(Session& session, const Query& query);

/// module overview: each name, with the number of its versions.
std::string overview(Session& session, const Query& query);

/// The names, full names and aliases that `module load` takes now.
std::vector<std::string> loadable_names(Session& session);

}  // namespace cairn::modules
