// SPDX-License-Identifier: GPL-2.0-or-later
// What keeps the generated node lines from making slurm.conf unreadable, which would stop Slurm.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "inventory/settings.hpp"

namespace cairn::inventory {

/// These throw a UsageError for what Slurm would not take on a NodeName line.
void check_slurm_features(std::string_view text);
void check_slurm_keys(std::string_view text);

/// In lower case, the nodes that slurm.conf and its other included files define.
std::set<std::string> nodes_defined_elsewhere(const Settings& settings);

}  // namespace cairn::inventory
