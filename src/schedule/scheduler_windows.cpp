// SPDX-License-Identifier: GPL-2.0-or-later
// The part of a pass that holds nodes for windows, and starts their jobs.
#include <algorithm>

#include "schedule/scheduler.hpp"

namespace cairn::schedule {
namespace {

/// Windows repeat weekly, so a job that leaves room for these leaves room for all later ones.
constexpr Time window_outlook = 16 * day;

}  // namespace

void Scheduler::set_windows(std::vector<Window> windows) {
    windows_ = std::move(windows);
    calendars_.assign(windows_.size(), {});
}

Demand Scheduler::demand_of_window(std::size_t window) const {
    return machine_->window_pools.empty() ? Demand{} : Demand{machine_->window_pools[window]};
}

bool Scheduler::fits_window(const Job& job) const {
    return job.window >= 0 && job.held == nullptr && job.size() <= windows_[job.window].nodes;
}

bool Scheduler::is_shut_out(const Job& job) {
    if (windows_.empty() || job.has_reservation) {
        return false;
    }
    if (!only_windows_) {
        only_windows_.emplace().reset(now_, machine_->capacity, {});
        for (std::size_t window = 0; window < windows_.size(); ++window) {
            for (const Time opening : calendars_[window].openings) {
                only_windows_->take(only_windows_->choose(demand_of_window(window),
                                                          windows_[window].nodes, opening,
                                                          opening + windows_[window].length));
            }
        }
    }
    const Time start = only_windows_->earliest(*job.demand, job.nodes, now_, job.limit);
    return start != never && start > now_ + window_outlook / 2;
}

/// Holds as many nodes as the window's own jobs leave of its size.
void Scheduler::hold_window(std::size_t window) {
    Calendar& calendar = calendars_[window];
    const Window& rule = windows_[window];
    const Demand demand = demand_of_window(window);
    calendar.held.clear();
    for (const Time opening : calendar.openings) {
        const Time closing = opening + rule.length;
        if (now_ >= std::max(opening, calendar.last_used) + rule.patience) {
            continue;
        }
        // The hold grows by a layer wherever one of them ends.
        int held = 0;
        for (Time from = std::max(opening, now_); from < closing;) {
            int wanted = rule.nodes - held;
            Time next = closing;
            for (const Use& use : calendar.own) {
                wanted -= use.until > from ? use.count : 0;
                next = use.until > from ? std::min(next, use.until) : next;
            }
            // Other jobs may still have some, if the window is new or was given back.
            for (const Use& use : machine_->running) {
                next = use.until > from ? std::min(next, use.until) : next;
            }
            const std::vector<Use> layer = plan_.choose(demand, wanted, from, closing);
            plan_.take(layer);
            for (const Use& use : layer) {
                held += use.count;
                calendar.held.push_back(use);
            }
            from = held < rule.nodes ? next : closing;
        }
    }
}

void Scheduler::hold_windows(std::span<Job> jobs) {
    for (std::size_t window = 0; window < windows_.size(); ++window) {
        Calendar& calendar = calendars_[window];
        if (std::abs(now_ - calendar.made_at) > hour) {
            calendar.openings = windows_[window].openings(now_, now_ + window_outlook);
            calendar.made_at = now_;
        }
        const auto is_own = [&](const auto& each) {
            return each.window == static_cast<int>(window);
        };
        calendar.own.clear();
        std::copy_if(machine_->running.begin(), machine_->running.end(),
                     std::back_inserter(calendar.own), is_own);
        const auto could_use_it = [&](const Job& job) { return is_own(job) && fits_window(job); };
        if (!calendar.own.empty() || std::any_of(jobs.begin(), jobs.end(), could_use_it)) {
            calendar.last_used = now_;
        }
        hold_window(window);
    }
}

void Scheduler::start_in_windows(std::span<Job> jobs) {
    for (std::size_t window = 0; window < windows_.size(); ++window) {
        const Calendar& calendar = calendars_[window];
        const Time length = windows_[window].length;
        const auto open = std::find_if(calendar.openings.begin(), calendar.openings.end(),
                                       [&](Time opening) { return opening + length > now_; });
        if (open == calendar.openings.end() || *open > now_) {
            continue;
        }
        order_.clear();
        for (Job& job : jobs) {
            if (job.window == static_cast<int>(window) && job.held == nullptr) {
                order_.push_back(&job);
            }
        }
        std::sort(order_.begin(), order_.end(),
                  [](auto* a, auto* b) { return goes_before(*a, *b); });
        plan_.give(calendar.held);
        for (Job* job : order_) {
            int room = windows_[window].nodes;
            for (const Use& use : calendar.own) {
                room -= use.count;
            }
            // One that would fit the whole window may run past its end, rather than miss it.
            const Time end = now_ + job->limit;
            try_to_start(*job, job->limit <= length ? std::min(end, *open + length) : end,
                         room / std::max(job->size(), 1));
        }
        hold_window(window);
    }
}

}  // namespace cairn::schedule
