// SPDX-License-Identifier: GPL-2.0-or-later
// What check-nodes needs of Slurm: host lists, the way to reach nodes, and which are busy.
#pragma once

#include <map>
#include <string>

#include "health/cluster/launcher.hpp"

namespace cairn::cli {

/// The names in a host list, in Slurm's order and each once. Throws a UsageError.
health::Words hosts_named(const std::string& list);

std::string fold_hosts(const health::Words& names);

/// `wanted` is "srun", "clush" or empty.
health::Launcher choose_launcher(const std::string& wanted, const health::Words& nodes,
                                 bool has_slurm);

/// For each node that runs a job other than the caller's, that job's id.
std::map<std::string, std::string> busy_nodes();

}  // namespace cairn::cli
