// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/plan.hpp"

#include <algorithm>
#include <limits>

namespace cairn::schedule {
namespace {

int extra_in(const Demand& demand, int pool) {
    int count = 0;
    for (const Use& extra : demand.extras) {
        count += extra.pool == pool ? extra.count : 0;
    }
    return count;
}

}  // namespace

void Plan::reset(Time now, std::span<const int> capacity, std::span<const Use> running) {
    const auto by_end = [](const Use& a, const Use& b) { return a.until < b.until; };
    std::vector<Use> sorted;
    if (!std::is_sorted(running.begin(), running.end(), by_end)) {
        sorted.assign(running.begin(), running.end());
        std::sort(sorted.begin(), sorted.end(), by_end);
        running = sorted;
    }
    times_.assign(1, now);
    for (const Use& use : running) {
        if (const Time end = std::max(use.until, now + 1); end != times_.back()) {
            times_.push_back(end);
        }
    }
    pools_.resize(capacity.size());
    for (Pool& pool : pools_) {
        pool.free.assign(times_.size(), 0);
        pool.lows.clear();
    }
    // First what comes back at each time; then, from the end, what is free before it.
    std::size_t row = 1;
    for (const Use& use : running) {
        row += use.until > times_[row] ? 1 : 0;
        pools_[use.pool].free[row] += use.count;
    }
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
        int count = capacity[pool];
        std::for_each(pools_[pool].free.rbegin(), pools_[pool].free.rend(),
                      [&](int& free) { count -= std::exchange(free, count); });
    }
}

std::size_t Plan::row_at(Time time) const {
    // Without branches, which no processor could predict.
    std::size_t row = 0;
    for (std::size_t left = times_.size(); left > 1; left -= left / 2) {
        row += times_[row + left / 2] <= time ? left / 2 : 0;
    }
    return row;
}

std::size_t Plan::split_at(Time time) {
    const std::size_t row = row_at(time);
    if (times_[row] >= time) {
        return row;
    }
    const auto next = static_cast<std::ptrdiff_t>(row + 1);
    times_.insert(times_.begin() + next, time);
    for (Pool& pool : pools_) {
        pool.free.insert(pool.free.begin() + next, int{pool.free[row]});
    }
    return row + 1;
}

void Plan::merge_at(std::size_t row) {
    if (row > 0 && std::all_of(pools_.begin(), pools_.end(), [&](const Pool& pool) {
            return pool.free[row] == pool.free[row - 1];
        })) {
        times_.erase(times_.begin() + static_cast<std::ptrdiff_t>(row));
        for (Pool& pool : pools_) {
            pool.free.erase(pool.free.begin() + static_cast<std::ptrdiff_t>(row));
        }
    }
}

void Plan::change(std::span<const Use> uses, int sign) {
    for (const Use& use : uses) {
        if (use.count == 0 || use.until <= std::max(use.from, now())) {
            continue;
        }
        const std::size_t first = split_at(use.from);
        const std::size_t last = split_at(use.until);
        auto& [free, lows] = pools_[use.pool];
        const int step = sign * use.count;
        int least = std::numeric_limits<int>::max();
        for (int& count : std::span{free}.subspan(first, last - first)) {
            least = std::min(least, count += step);
        }
        if (!lows.empty() && (step > 0 || least < spare(use.pool, now(), times_[first] + 1))) {
            lows.clear();
        }
        merge_at(last);
        merge_at(first);
    }
}

int Plan::spare(int pool, Time from, Time until) const {
    const std::vector<int>& free = pools_[pool].free;
    if (from > now()) {
        std::size_t row = row_at(from);
        int least = free[row];
        while (++row < times_.size() && times_[row] < until) {
            least = std::min(least, free[row]);
        }
        return std::max(least, 0);
    }
    auto& lows = pools_[pool].lows;
    if (lows.empty()) {
        int least = free.front();
        lows.emplace_back(now(), least);
        for (std::size_t row = 1; row < free.size() && least > 0; ++row) {
            if (free[row] < least) {
                lows.emplace_back(times_[row], least = free[row]);
            }
        }
    }
    const auto after = std::partition_point(lows.begin() + 1, lows.end(),
                                            [&](const auto& low) { return low.first < until; });
    return std::max((after - 1)->second, 0);
}

bool Plan::fits(const Demand& demand, int nodes, Time from, Time until) const {
    for (const Use& extra : demand.extras) {
        if (spare(extra.pool, from, until) < extra_in(demand, extra.pool)) {
            return false;
        }
    }
    for (auto pool = demand.pools.begin(); nodes > 0 && pool != demand.pools.end(); ++pool) {
        nodes -= spare(*pool, from, until) - extra_in(demand, *pool);
    }
    return nodes <= 0;
}

/// The first time from which each row has room for `length`, and that `suits`.
Time Plan::search(Time from, Time length, const auto& has_room, const auto& suits) const {
    const std::size_t rows = times_.size();
    // Rows from `first` up to `next` have room.
    for (std::size_t first = row_at(from), next = first; first < rows;) {
        const Time start = std::max(times_[first], from);
        while (next < rows && times_[next] < start + length && has_room(next)) {
            ++next;
        }
        if (next < rows && times_[next] < start + length) {
            while (++next < rows && !has_room(next)) {
            }
            first = next;
        } else if (suits(start)) {
            return start;
        } else {
            next = std::max(next, ++first);
        }
    }
    return never;
}

Time Plan::earliest(const Demand& demand, int nodes, Time from, Time length) const {
    if (demand.pools.size() == 1 && demand.extras.empty()) {
        const int* const free = pools_[demand.pools.front()].free.data();
        return search(
            from, length, [=](std::size_t row) { return free[row] >= nodes; },
            [](Time) { return true; });
    }
    const auto has_room = [&](std::size_t row) {
        int sum = 0;
        for (const int pool : demand.pools) {
            sum += std::max(pools_[pool].free[row], 0);
        }
        return sum >= nodes &&
               std::all_of(demand.extras.begin(), demand.extras.end(), [&](const Use& extra) {
                   return pools_[extra.pool].free[row] >= extra.count;
               });
    };
    // Room at each time is not enough: a job cannot go from one pool to another.
    return search(from, length, has_room,
                  [&](Time start) { return fits(demand, nodes, start, start + length); });
}

std::vector<Use> Plan::choose(const Demand& demand, int nodes, Time from, Time until) const {
    std::vector<Use> uses;
    for (const int pool : demand.pools) {
        const int count =
            nodes > 0 ? std::min(nodes, spare(pool, from, until) - extra_in(demand, pool)) : 0;
        if (count > 0) {
            uses.push_back({pool, count, from, until});
            nodes -= count;
        }
    }
    for (const Use& extra : demand.extras) {
        uses.push_back({extra.pool, extra.count, from, until});
    }
    return uses;
}

}  // namespace cairn::schedule
