// SPDX-License-Identifier: GPL-2.0-or-later
// Takes nodes out of Slurm, through a network boot, and back in.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "inventory/inventory.hpp"

namespace cairn::provision {

struct ReinstallOptions {
    /// For jobs to end.
    std::chrono::milliseconds patience = std::chrono::hours{24};
    /// Go ahead under running jobs, and without an answer from Slurm.
    bool now = false;
    bool uses_power = true;
    bool dry_run = false;
    /// Throws an Error if the server could not boot one of the nodes.
    std::function<void(const std::vector<inventory::Node>&)> rehearse;
    /// Hears what became of each node, as it happens.
    std::function<void(const std::string& node, bool is_done, const std::string& text)> on_outcome;
    std::function<void(const inventory::Words& busy)> on_wait;
};

/// Throws, and changes nothing, if one of the nodes could not be booted.
void reinstall(inventory::Inventory& inventory, const std::vector<inventory::Node>& nodes,
               const ReinstallOptions& options);

/// Resumes the nodes that reinstall() drained, and that are back and well. Returns their names.
inventory::Words resume_reinstalled(inventory::Inventory& inventory);

}  // namespace cairn::provision
