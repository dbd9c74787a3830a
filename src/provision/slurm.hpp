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
    /// idle, busy, draining, drained, down or off
    std::string state;
    std::string reason;
    inventory::Time reason_time = 0;
    /// When its slurmd started; 0 if that does not answer.
    inventory::Time started = 0;
    bool has_jobs = false;
};

/// Nothing if this machine has no slurm.conf.
std::optional<std::map<std::string, SlurmNode>> slurm_nodes();

void drain_for_reinstall(const inventory::Words& nodes);
void resume(const inventory::Words& nodes);

}  // namespace cairn::provision
