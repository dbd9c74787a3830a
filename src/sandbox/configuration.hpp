// SPDX-License-Identifier: GPL-2.0-or-later
// The text of a sandbox's configuration files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/folder.hpp"
#include "sandbox/options.hpp"

namespace cairn::sandbox {

constexpr int controller_port = 16817;

struct Node {
    std::string name;
    std::uint64_t cores = 4;
    std::uint64_t memory_mb = 8000;
    std::uint64_t gpus = 0;
    /// A large inventory has more nodes than the sandbox has slurmds.
    bool has_slurmd = true;
};

/// The front ends, or else the nodes that have a slurmd.
std::vector<std::string> slurmd_hosts(const Options& options, const std::vector<Node>& nodes);

std::string slurm_conf(const Options& options, const Folder& folder,
                       const std::vector<Node>& nodes);
/// slurmd gives its HealthCheckProgram no SLURM_CONF, so that would read the machine's own.
std::string health_check_script(const Options& options, const Folder& folder);
std::string cgroup_conf();
std::string gres_conf(const Folder& folder, const std::vector<Node>& nodes);
std::string cairn_conf(const Options& options, const Folder& folder);
std::string plugstack_conf(const Options& options, const Folder& folder);
std::string chos_list(const Options& options);
std::string hosts(const std::vector<std::string>& names);

}  // namespace cairn::sandbox
