// SPDX-License-Identifier: GPL-2.0-or-later
// Replays jobs through the scheduler, on a machine of equal nodes.
#pragma once

#include <functional>

#include "schedule/policy.hpp"
#include "schedule/window.hpp"

namespace cairn::schedule {

struct TraceJob {
    JobId id = 0;
    Time submit = 0;
    /// Above 0, and no more than `limit`, which is all that the scheduler sees.
    Time runtime = 0;
    Time limit = 0;
    /// From 1 to the machine's size.
    int nodes = 0;
    /// Never null. The trace owns it.
    const Facts* facts = nullptr;
};

/// Returns each job's start. `jobs` are in the order of `submit`. A job that the policy holds back
/// until nothing else has happened for 30 days gets `never`. `progress` is told now and then how
/// many have started.
std::vector<Time> simulate(std::span<const TraceJob> jobs, int nodes, Policy& policy,
                           const std::vector<Window>& windows = {},
                           const std::function<void(std::size_t)>& progress = {});

}  // namespace cairn::schedule
