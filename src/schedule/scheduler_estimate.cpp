// SPDX-License-Identifier: GPL-2.0-or-later
// Planning every job in its order, for the estimates and for conservative backfill.
#include <algorithm>
#include <bit>

#include "schedule/access.hpp"
#include "schedule/scheduler.hpp"

namespace cairn::schedule {

using State = Job::State;

void Scheduler::put_in_order(std::span<Job> jobs, bool of_all_tiers) {
    order_.clear();
    for (Job& job : jobs) {
        if (of_all_tiers ? job.state == State::waiting && job.held == nullptr
                         : is_open_to_start(job)) {
            order_.push_back(&job);
        }
    }
    const auto is_before = [](const Job* a, const Job* b) { return goes_before(*a, *b); };
    if (!std::is_sorted(order_.begin(), order_.end(), is_before)) {
        std::sort(order_.begin(), order_.end(), is_before);
    }
    std::fill(shapes_.begin(), shapes_.end(), Shape{});
}

/// For jobs that come in their order, after put_in_order.
void Scheduler::find_start(Job& job) {
    // The plan only fills up, so no job can start before an earlier one of its shape.
    Shape& shape = shapes_[static_cast<std::size_t>(job.limit * 31 + job.nodes) % shapes_.size()];
    const bool is_special = job.has_reservation || job.window >= 0;
    if (shape.demand != job.demand || shape.nodes != job.nodes || shape.limit != job.limit ||
        is_special) {
        shape = {is_special ? nullptr : job.demand, job.nodes, job.limit, now_};
    }
    const Access access{plan_, *machine_, job};
    job.start = shape.start = shape.start == never || is_shut_out(job)
                                  ? never
                                  : plan_.earliest(*job.demand, job.nodes, shape.start, job.limit);
}

/// Enters the job for this pass alone. If `roughly`, its end is rounded up by under 2% of its
/// distance, so that many share a row.
void Scheduler::pencil_in(const Job& job, bool roughly) {
    if (job.start == never || job.state != State::waiting) {
        return;
    }
    const Access access{plan_, *machine_, job};
    const Time end = job.start + job.limit;
    const auto grain =
        static_cast<Time>(std::bit_floor(static_cast<std::uint64_t>(end - now_) / 64 + 1));
    const Time until = roughly ? (end + grain - 1) & -grain : end;
    if (const Demand& demand = *job.demand; demand.pools.size() == 1 && demand.extras.empty()) {
        plan_.take({{{demand.pools.front(), job.nodes, job.start, until}}});
        return;
    }
    auto uses = plan_.choose(*job.demand, job.nodes, job.start, end);
    for (Use& use : uses) {
        use.until = until;
    }
    plan_.take(uses);
}

void Scheduler::plan_all(std::span<Job> jobs) {
    put_in_order(jobs, false);
    // Behind the last job that could start now, the plan is of no use.
    for (std::size_t place = 0, last = order_.size(); place < last; ++place) {
        while (place % 16 == 0 && place < last && !may_fit_now(*order_[last - 1])) {
            --last;
        }
        Job& job = *order_[place];
        find_start(job);
        if (job.start == now_) {
            try_to_start(job, now_ + job.limit);
        }
        pencil_in(job, false);
    }
}

std::span<Job* const> Scheduler::estimate(std::span<Job> jobs) {
    constexpr std::size_t most_exact_rows = 1000;
    put_in_order(jobs, true);
    for (Job* job : order_) {
        find_start(*job);
        pencil_in(*job, plan_.rows() > most_exact_rows);
    }
    for (Job& job : jobs) {
        if (job.state != State::started && fits_window(job)) {
            const auto& openings = calendars_[job.window].openings;
            const auto next = std::upper_bound(openings.begin(), openings.end(), now_);
            job.start = next == openings.end() ? job.start : std::min(job.start, *next);
        }
    }
    return order_;
}

}  // namespace cairn::schedule
