// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a command on many nodes through srun or ClusterShell, and tells their answers apart.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "common/process.hpp"
#include "health/cluster/config.hpp"

namespace cairn::health {

/// Makes a Slurm host list of the names.
using FoldNames = std::function<std::string(const Words&)>;

struct Answer {
    /// Whether the command ran to its end.
    bool complete = false;
    /// Its standard output, without line ends.
    std::string output;
    /// For when the output is of no use: why there is none, or how the command ended.
    std::string remark;
    /// The exit status of one that is complete.
    int status = 0;
};

struct Launcher {
    enum class Kind { srun, clush };

    Kind kind = Kind::srun;
    /// The allocation in which srun starts steps. Without one, it passes the controller by.
    std::string job;
    /// Whether Slurm's settings name a PMI. If not, srun is asked for pmi2.
    bool has_pmi = false;
    /// How long a node has to answer, and an MPI program to end.
    std::chrono::milliseconds timeout = std::chrono::seconds{60};
    FoldNames fold;
    /// Hears how many of how many nodes have answered.
    std::function<void(std::size_t, std::size_t)> on_progress = [](std::size_t, std::size_t) {};

    /// An answer for each node. Throws if the launcher cannot be started.
    [[nodiscard]] std::map<std::string, Answer> run(const Words& nodes, const Words& command,
                                                    const std::string& input = "") const;

    /// Runs one MPI program. Several threads may call it at once.
    [[nodiscard]] ProcessResult run_mpi(const Words& nodes, int processes_per_node,
                                        const Words& command, const MpiSettings& mpi) const;
};

}  // namespace cairn::health
