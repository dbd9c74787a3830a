// SPDX-License-Identifier: GPL-2.0-or-later
// The sections whose keys are paths, joined into one rule for each path.
#pragma once

#include "sync/config/desired.hpp"
#include "sync/config/sections.hpp"

namespace cairn::sync {

/// Throws a ConfigError for entries that contradict each other.
std::map<std::string, PathRule> read_path_rules(const Sections& sections);

}  // namespace cairn::sync
