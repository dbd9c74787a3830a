// SPDX-License-Identifier: GPL-2.0-or-later
// Named sets of modules in the user's home, in Lmod's places and format.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "modules/engine/loader.hpp"

namespace cairn::modules {

/// The newer of the files in ~/.config/lmod and ~/.lmod.d.
std::optional<std::string> find_collection(const Session& session, const std::string& name);
Table read_collection(const std::string& file);
std::vector<std::string> collection_names(const Session& session);

/// Keeps the former file as NAME~.
void save_collection(Session& session, const std::string& name);
/// Renames it to NAME~. False if there is none.
bool disable_collection(const Session& session, const std::string& name);

/// Unloads all, and loads just what the file lists. If the site's modules have changed so that
/// the result may be wrong, returns why.
std::optional<std::string> restore_collection(Loader& loader, const std::string& file);

/// Unloads all and returns to the MODULEPATH of the first command.
void return_to_base(Loader& loader);

}  // namespace cairn::modules
