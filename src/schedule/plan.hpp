// SPDX-License-Identifier: GPL-2.0-or-later
// How many nodes of each pool are free at each time from now on. It has a row for each time at
// which a number changes, so its cost follows the jobs in it, and not how far they reach.
//
// Counts are enough: if they never go below zero, each job finds its nodes when it starts,
// whichever of a pool's nodes the jobs before it have taken.
#pragma once

#include <span>
#include <utility>

#include "schedule/job.hpp"

namespace cairn::schedule {

class Plan {
  public:
    /// Starts anew. A running job that is past its limit is expected to end in a second.
    void reset(Time now, std::span<const int> capacity, std::span<const Use> running);

    /// A count may go below zero, which is as good as zero.
    void take(std::span<const Use> uses) { change(uses, -1); }
    void give(std::span<const Use> uses) {
        change(uses, 1);
        gains_ += uses.size();
    }

    /// While this stays the same, what did not fit will not fit.
    [[nodiscard]] std::size_t gains() const { return gains_; }

    /// How many of the pool's nodes are free all the time.
    [[nodiscard]] int spare(int pool, Time from, Time until) const;

    [[nodiscard]] bool fits(const Demand& demand, int nodes, Time from, Time until) const;

    /// The first time at which it fits for `length`, or `never`.
    [[nodiscard]] Time earliest(const Demand& demand, int nodes, Time from, Time length) const;

    /// As much of the demand as is free, pool by pool.
    [[nodiscard]] std::vector<Use> choose(const Demand& demand, int nodes, Time from,
                                          Time until) const;

    [[nodiscard]] Time now() const { return times_.front(); }
    [[nodiscard]] std::size_t rows() const { return times_.size(); }

  private:
    struct Pool {
        /// By row.
        std::vector<int> free;
        /// The times at which it is lower than ever since now, and how low. Most questions are
        /// about now, and these few answer them. Made on demand.
        mutable std::vector<std::pair<Time, int>> lows;
    };

    void change(std::span<const Use> uses, int sign);
    Time search(Time from, Time length, const auto& has_room, const auto& suits) const;
    [[nodiscard]] std::size_t row_at(Time time) const;
    std::size_t split_at(Time time);
    void merge_at(std::size_t row);

    std::vector<Time> times_;
    std::vector<Pool> pools_;
    std::size_t gains_ = 0;
};

}  // namespace cairn::schedule
