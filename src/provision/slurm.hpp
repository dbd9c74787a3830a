// SPDX-License-Identifier: GPL-2.0-or-later
// What provisioning asks of Slurm. It goes through programs, so that a server with threads can
// call it, and no wait is endless. Each call throws an Error if it fails.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "inventory/node.hpp"

namespace cairn::provision {

/// Makes a Slurm host list of the names.
using FoldNames = std::function<std::string(const inventory::Words&)>;

constexpr std::string_view reinstall_reason = "Reinstalling, by cairn node reinstall";

struct SlurmNode {
    std::string name;
    /// idle, busy, draining, drained, down or off
    std::string state;
    std::string reason;
    inventory::Time reason_time = 0;
    /// When it booted or its slurmd started; 0 if that does not answer.
    inventory::Time started = 0;
    bool has_jobs = false;
};

/// By their names in lower case.
using SlurmNodes = std::map<std::string, SlurmNode>;

/// A node whose jobs are suspended looks idle. To count them, all jobs are fetched.
enum class Suspended { ignore, count };

/// Nothing if this machine has no slurm.conf.
std::optional<SlurmNodes> slurm_nodes(Suspended suspended = Suspended::ignore);

void drain_for_reinstall(const inventory::Words& nodes);
void resume(const inventory::Words& nodes);

}  // namespace cairn::provision
