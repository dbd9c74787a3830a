// SPDX-License-Identifier: GPL-2.0-or-later
// The module table in Lmod's forms: in the environment, and in a collection's file.
#pragma once

#include <optional>
#include <string>

#include "modules/state/environment.hpp"
#include "modules/state/table.hpp"

namespace cairn::modules {

/// A Lua assignment to _ModuleTable_, in format version 3.
std::string table_source(const Table& table, bool indented);

/// Reads versions 2 and 3. Throws a ConfigError that names `origin`.
Table parse_table(std::string_view source, const std::string& origin);

/// Nothing if the environment has none.
std::optional<Table> read_table(const Environment& environment);

/// Sets _ModuleTable001_ and its fellows, LOADEDMODULES and _LMFILES_, where they differ.
void write_table(const Table& table, Environment& environment);

}  // namespace cairn::modules
