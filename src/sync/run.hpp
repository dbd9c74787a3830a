// SPDX-License-Identifier: GPL-2.0-or-later
// A whole run: accounts, packages, the kernel, files, services and the hook, in that order.
#pragma once

#include "sync/request.hpp"
#include "sync/target.hpp"

namespace cairn::sync {

/// What a run asks of the batch system. Both may throw an Error.
struct BatchSystem {
    std::function<bool(Target&)> is_idle;
    /// With `drain`, no new job starts first.
    std::function<void(Target&, bool drain)> reboot_when_idle;
};

void run_sync(const Request& request, const BatchSystem& batch, Reporter& report);

/// Takes back the changes of that run, or else of the last one that has not been undone.
void undo_run(const Request& request, std::optional<int> number, Reporter& report);

}  // namespace cairn::sync
