// SPDX-License-Identifier: GPL-2.0-or-later
// What sync keeps on a node between runs, apart from the journals, and the lock on all of it.
#pragma once

#include <ctime>
#include <string>

#include "sync/files/plan.hpp"

namespace cairn::sync {

constexpr std::string_view state_folder = "/var/lib/cairn/sync";

std::string state_path(std::string_view name);

struct State {
    Baselines baselines;
    /// When a run last compared all files byte by byte.
    std::time_t compared = 0;
    /// The last run after which this was saved.
    int last_run = 0;
    /// The last run whose saved copies are gone.
    int pruned = 0;
    /// Of the package lists, database and mirrors when they last agreed.
    std::string package_stamp;
    /// The kernel that awaits a reboot, and the boot during which it became the default.
    std::string kernel;
    std::string boot;
    bool reboot_asked = false;

    bool operator==(const State&) const = default;
};

/// All of it can be learnt again, so a damaged line is dropped with a warning.
State load_state(Tree& tree, Reporter& report);
void save_state(Tree& tree, const State& state);

/// Held until the descriptor and its copies are closed. Sets `waited` if another run had it.
UniqueFd lock_state(Tree& tree, milliseconds patience, Reporter& report, bool& waited);

/// The lock of useradd, passwd and their like.
UniqueFd lock_accounts(Tree& tree, Reporter& report);

}  // namespace cairn::sync
