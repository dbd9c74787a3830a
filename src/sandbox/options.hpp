// SPDX-License-Identifier: GPL-2.0-or-later
// What a sandbox is asked to be.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cairn::sandbox {

constexpr long most_nodes = 64;

struct Options {
    /// How many slurmds run.
    std::optional<long> nodes;
    /// Run this many slurmds instead, each of which serves all nodes.
    std::optional<long> front_ends;
    std::optional<long> gpus;
    bool cray = false;
    std::string inventory;
    std::string protocol;
    std::string check_config;
    /// NAME=DIR
    std::vector<std::string> chos;
    /// Lines for slurm.conf. Each replaces the sandbox's own line for the same key.
    std::vector<std::string> slurm_conf;
    /// SECTION.KEY=VALUE
    std::vector<std::string> cairn_conf;
    /// A folder to use and keep, in place of a temporary one.
    std::string folder;
};

/// Fills in what the options imply and makes their paths absolute.
/// Throws a UsageError for options that cannot work.
Options validated(Options options);

}  // namespace cairn::sandbox
