// SPDX-License-Identifier: GPL-2.0-or-later
// What a job waits for, in words for its user.
#pragma once

#include "schedule/scheduler.hpp"

namespace cairn::schedule {

/// Starts the explanation within a job's system comment, in which it travels to `cairn sched why`.
constexpr std::string_view comment_mark = "sched/cairn: ";

struct Explanation {
    enum class Cause { resources, licences, priority, policy, unavailable };

    Cause cause = Cause::priority;
    /// Whole sentences.
    std::string text;
};

/// Call it right after a pass. It makes the estimates too. The result is in the order of `jobs`.
std::vector<Explanation> estimate_and_explain(Scheduler& scheduler, const Machine& machine,
                                              std::span<Job> jobs);

}  // namespace cairn::schedule
