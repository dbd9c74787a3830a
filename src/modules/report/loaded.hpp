// SPDX-License-Identifier: GPL-2.0-or-later
// Reports on what is loaded.
#pragma once

#include <string>

#include "modules/report/listing.hpp"

namespace cairn::modules {

/// module list
std::string list_loaded(Session& session, const Query& query);

/// module why: what loaded it, back to the user, and what depends on it. Throws a Failure if it
/// is not in the table.
std::string explain_presence(Session& session, const std::string& name);

/// What became of the modules that the command did not name.
std::string describe_changes(const Table& before, const Table& after, int width);

/// Each has its keys and its text.
using Notices = std::vector<std::pair<std::string, std::string>>;

/// "KEY|KEY: TEXT", where the text goes on to the next empty line. An absent file has none.
Notices read_notices(const std::string& file);

/// The site's notices, from LMOD_ADMIN_FILE, on these modules: full names with their files.
std::string notices_on(Session& session, const std::map<std::string, std::string>& modules);

}  // namespace cairn::modules
