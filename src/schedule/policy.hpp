// SPDX-License-Identifier: GPL-2.0-or-later
// Who goes first, who may go at all, and how many get a guaranteed start.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "schedule/job.hpp"

namespace cairn::schedule {

struct Situation {
    Time now = 0;
    /// The machine's size.
    int nodes = 0;
};

struct Rules {
    /// How many waiting jobs may hold a guarantee for the same nodes.
    int guarantees = 1;
    /// Whether other jobs may start in the gaps.
    bool backfills = true;
    /// In place of guarantees, each pass plans all jobs anew in their order, and starts those that
    /// delay none before them.
    bool plans_all = false;
};

class Policy {
  public:
    virtual ~Policy() = default;

    /// Sets each job's `priority`, `backfill_priority` and `held`. It does not throw.
    virtual Rules rank(std::span<Job> jobs, const Situation& situation) = 0;
};

/// "fcfs", "conservative", "easy" or "cairn"; null for any other name.
std::unique_ptr<Policy> built_in_policy(std::string_view name);

/// Whether it takes a quarter of the machine or more.
constexpr bool is_large(int job_nodes, int machine_nodes) {
    return std::int64_t{4} * job_nodes >= machine_nodes;
}

}  // namespace cairn::schedule
