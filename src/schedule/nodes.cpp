// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/nodes.hpp"

#include <algorithm>

namespace cairn::schedule {

void NodeMap::reset(std::size_t count) {
    nodes.assign(count, {});
    pool_of_.assign(count, 0);
    parents_ = {0};
    sizes_ = {static_cast<int>(count)};
    ++generation_;
}

int NodeMap::add_counter() {
    sizes_.push_back(0);
    return parents_.emplace_back(static_cast<int>(parents_.size()));
}

std::vector<Use> NodeMap::count(const NodeSet& set, bool usable_only) const {
    std::vector<Use> counts(pools(), {.pool = -1});
    for (std::size_t node = 0; node < nodes.size(); ++node) {
        if (set[node]) {
            Use& use = counts[pool_of_[node]];
            use.pool = pool_of_[node];
            use.count += nodes[node].is_usable || !usable_only ? 1 : 0;
        }
    }
    std::erase_if(counts, [](const Use& use) { return use.pool < 0; });
    return counts;
}

void NodeMap::distinguish(const NodeSet& set) {
    std::vector<Use> parts = count(set, false);
    std::erase_if(parts, [&](const Use& part) { return part.count == sizes_[part.pool]; });
    if (parts.empty() || pools() + parts.size() > most_pools) {
        return;
    }
    std::vector<int> moved_to(pools(), -1);
    for (const Use& part : parts) {
        moved_to[part.pool] = static_cast<int>(pools());
        parents_.push_back(part.pool);
        sizes_.push_back(part.count);
        sizes_[part.pool] -= part.count;
    }
    for (std::size_t node = 0; node < nodes.size(); ++node) {
        if (int& pool = pool_of_[node]; set[node] && moved_to[pool] >= 0) {
            pool = moved_to[pool];
        }
    }
}

void NodeMap::describe(Machine& machine) {
    machine.capacity.assign(pools(), 0);
    machine.parents = parents_;
    machine.generation = generation_;
    open_.assign(pools(), {});
    for (int index = 0; index < std::ssize(nodes); ++index) {
        const Node& node = nodes[index];
        if (!node.is_usable) {
            continue;
        }
        const int pool = pool_of_[index];
        ++machine.capacity[pool];
        if (node.busy_until == 0 || node.spare_cpus > 0) {
            open_[pool].push_back(index);
        }
        if (node.busy_until == 0) {
            continue;
        }
        auto& running = machine.running;
        if (running.empty() || running.back().pool != pool ||
            running.back().until != node.busy_until || running.back().window != node.window) {
            running.push_back({.pool = pool, .until = node.busy_until, .window = node.window});
        }
        ++running.back().count;
    }
    for (auto& open : open_) {
        std::stable_sort(open.begin(), open.end(),
                         [&](int a, int b) { return nodes[a].busy_until < nodes[b].busy_until; });
    }
}

std::vector<int> NodeMap::nodes_of(int pool) const {
    std::vector<int> members;
    for (int index = 0; index < std::ssize(nodes); ++index) {
        if (pool_of_[index] == pool) {
            members.push_back(index);
        }
    }
    std::stable_sort(members.begin(), members.end(),
                     [&](int a, int b) { return nodes[a].busy_until < nodes[b].busy_until; });
    return members;
}

std::vector<int> NodeMap::offer(const Demand& demand, const Wants& wants, const Plan& plan,
                                Time until) const {
    const Time now = plan.now();
    std::vector<int> pools = demand.pools;
    for (const Use& extra : demand.extras) {
        if (sizes_[extra.pool] == 0 && plan.spare(extra.pool, now, until) < extra.count) {
            return {};
        }
        if (std::find(pools.begin(), pools.end(), extra.pool) == pools.end()) {
            pools.push_back(extra.pool);
        }
    }
    const std::vector<int>& required = *wants.required;
    std::vector<int> offered;
    for (const int pool : pools) {
        const int spare = plan.spare(pool, now, until);
        // Those offered so far that the job would hold for longer than the plan has them busy.
        int taken = 0;
        Time since = 0;
        int spare_since = 0;
        const auto admits = [&](int index) {
            const Node& node = nodes[index];
            const bool is_idle = node.busy_until == 0;
            const bool has_room = is_idle || (wants.cpus > 0 && node.spare_cpus >= wants.cpus) ||
                                  (wants.yielding != nullptr && (*wants.yielding)[index]);
            if (!node.is_usable || !(*wants.suitable)[index] || !has_room) {
                return false;
            }
            if (node.busy_until >= until || spare >= wants.most) {
                return true;
            }
            // The nodes taken before it may come free later than it does, but none earlier than
            // now.
            if (!is_idle && node.busy_until != since && taken >= spare) {
                since = node.busy_until;
                spare_since = plan.spare(pool, since, until);
            }
            const int room = is_idle || taken < spare ? spare : spare_since;
            return room >= std::min(wants.most, taken + 1) && ++taken > 0;
        };
        for (const int index : required) {
            if (pool_of_[index] == pool) {
                if (!admits(index)) {
                    return {};
                }
                offered.push_back(index);
            }
        }
        const std::vector<int> all =
            wants.yielding == nullptr ? std::vector<int>{} : nodes_of(pool);
        for (const int index : wants.yielding == nullptr ? open_[pool] : all) {
            if (!std::binary_search(required.begin(), required.end(), index) && admits(index)) {
                offered.push_back(index);
            }
        }
    }
    return std::ssize(offered) >= wants.fewest ? offered : std::vector<int>{};
}

void NodeMap::occupy(int node, int spare_cpus, Use period, std::vector<Use>& uses) {
    Node& state = nodes[node];
    state.spare_cpus = spare_cpus;
    if (!state.is_usable || state.busy_until >= period.until) {
        return;
    }
    period.pool = pool_of_[node];
    // The plan has a node that is past its time as busy for another second.
    period.from = state.busy_until == 0 ? period.from : std::max(state.busy_until, period.from + 1);
    period.count = 0;
    state.busy_until = period.until;
    const auto same = std::find_if(uses.begin(), uses.end(), [&](const Use& use) {
        return use.pool == period.pool && use.from == period.from;
    });
    ++(same == uses.end() ? uses.emplace_back(period) : *same).count;
}

}  // namespace cairn::schedule
