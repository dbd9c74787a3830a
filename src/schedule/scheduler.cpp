// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/scheduler.hpp"

#include <algorithm>

#include "schedule/access.hpp"

namespace cairn::schedule {
namespace {

using State = Job::State;
using Kind = Starter::Result::Kind;

constexpr Time hopeless_for = hour;

}  // namespace

bool Scheduler::is_open_to_start(const Job& job) const {
    return job.state == State::waiting && job.held == nullptr && job.tier == tier_;
}

bool Scheduler::goes_before(const Job& a, const Job& b) {
    return a.tier != b.tier           ? a.tier > b.tier
           : a.priority != b.priority ? a.priority > b.priority
                                      : a.id < b.id;
}

void Scheduler::pass(Time now, const Machine& machine, std::span<Job> jobs, Policy& policy,
                     Starter& starter) {
    now_ = now;
    machine_ = &machine;
    starter_ = &starter;
    std::erase_if(hopeless_, [&](const auto& each) { return each.second + hopeless_for < now; });
    const Rules rules = policy.rank(jobs, {now, machine.nodes});
    plan_.reset(now, machine.capacity, machine.running);
    plan_.take(machine.reserved);
    only_windows_.reset();
    hold_windows(jobs);
    find_guaranteed(jobs);
    start_in_windows(jobs);
    std::erase_if(guarantees_,
                  [](const Guarantee& each) { return each.job->state != State::waiting; });
    // No tier sees the guarantees of those below it.
    for (const int tier : tiers_) {
        tier_ = tier;
        enter_guaranteed();
        advance_guaranteed();
        if (rules.plans_all) {
            plan_all(jobs);
            continue;
        }
        give_guarantees(jobs, rules);
        if (rules.backfills) {
            backfill(jobs);
        }
        if (starter.can_preempt()) {
            preempt(jobs);
        }
    }
    generation_ = machine.generation;
    known_pools_ = machine.capacity.size();
}

bool Scheduler::accept(Job& job, Starter::Result result) {
    if (result.kind != Kind::started) {
        job.state = result.kind == Kind::barred ? State::barred : job.state;
        return false;
    }
    plan_.take(result.uses);
    if (job.window >= 0) {
        auto& own = calendars_[job.window].own;
        std::copy_if(result.uses.begin(), result.uses.end(), std::back_inserter(own),
                     [](const Use& use) { return use.window >= 0; });
    }
    job.state = job.copies == 0 ? State::started : State::waiting;
    job.start = job.copies == 0 ? now_ : never;
    job.copies = std::max(0, job.copies - 1);
    return true;
}

/// True if the job, or any of its copies, has started. No more than `most` of them do.
bool Scheduler::try_to_start(Job& job, Time until, int most) {
    const Access access{plan_, *machine_, job};
    bool any = false;
    while (job.state != State::started && most-- > 0 &&
           (job.is_flexible || plan_.fits(*job.demand, job.nodes, now_, until)) &&
           accept(job, starter_->start(job, plan_, until))) {
        any = true;
    }
    return any;
}

bool Scheduler::may_fit_now(const Job& job) const {
    return job.is_flexible || job.has_reservation ||
           plan_.fits(*job.demand, job.nodes, now_, now_ + job.limit);
}

void Scheduler::backfill(std::span<Job> jobs) {
    int idle = 0;
    for (std::size_t pool = 0; pool < machine_->capacity.size(); ++pool) {
        idle += plan_.spare(static_cast<int>(pool), now_, now_ + 1);
    }
    order_.clear();
    for (Job& job : jobs) {
        if (is_open_to_start(job) &&
            (job.nodes <= idle || job.is_flexible || job.has_reservation) && may_fit_now(job)) {
            order_.push_back(&job);
        }
    }
    std::sort(order_.begin(), order_.end(), [](const Job* a, const Job* b) {
        return std::tie(a->backfill_priority, b->id) > std::tie(b->backfill_priority, a->id);
    });
    for (Job* job : order_) {
        try_to_start(*job, now_ + job->limit);
    }
}

Time Scheduler::next_event() const {
    Time next = never;
    const auto consider = [&](Time time) { next = time > now_ ? std::min(next, time) : next; };
    for (const Guarantee& each : guarantees_) {
        consider(each.start);
        consider(each.refused_since + grace);
    }
    for (std::size_t window = 0; window < windows_.size(); ++window) {
        for (const Time opening : calendars_[window].openings) {
            consider(opening);
            consider(std::max(opening, calendars_[window].last_used) + windows_[window].patience);
            consider(opening + windows_[window].length);
        }
    }
    return next;
}

}  // namespace cairn::schedule
