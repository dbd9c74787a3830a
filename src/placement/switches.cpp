// SPDX-License-Identifier: GPL-2.0-or-later
// The choice in a tree of switches or a dragonfly.
#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "placement/chooser.hpp"

namespace cairn::placement {
namespace {

/// Positions in a list of bins.
using Bins = std::vector<std::size_t>;

/// A leaf switch or a group.
struct Bin {
    std::size_t free = 0;
    std::size_t held = 0;
};

Bin sum(const std::vector<Bin>& bins, const Bins& some) {
    Bin total;
    for (const std::size_t bin : some) {
        total.free += bins[bin].free;
        total.held += bins[bin].held;
    }
    return total;
}

/// The fewest of `some` that have `count` free nodes, in the order to fill them: those with held
/// nodes, then the largest, and last the smallest that completes the job. Together they suffice.
Bins cover(const std::vector<Bin>& bins, Bins some, std::size_t count) {
    std::stable_sort(some.begin(), some.end(), [&](std::size_t left, std::size_t right) {
        return std::pair{bins[left].held > 0, bins[left].free} >
               std::pair{bins[right].held > 0, bins[right].free};
    });
    auto next = some.begin();
    for (; next != some.end() && (count > 0 || bins[*next].held > 0); ++next) {
        auto best = next;
        for (auto other = next;
             bins[*next].held == 0 && other != some.end() && bins[*other].free >= count; ++other) {
            best = bins[*other].free < bins[*best].free ? other : best;
        }
        *next = *best;
        count -= std::min(count, bins[*next].free);
    }
    some.erase(next, some.end());
    return some;
}

class SwitchChooser final : public Chooser {
  public:
    SwitchChooser(const std::vector<Switch>& switches, bool dragonfly) : dragonfly_{dragonfly} {
        // A node on several leaves counts for the first, and a leaf in several groups likewise.
        for (const Switch& leaf : switches) {
            if (leaf.level == 0) {
                for (const Place place : leaf.nodes) {
                    leaf_of_.resize(std::max<std::size_t>(leaf_of_.size(), place + 1), none);
                    leaf_of_[place] = std::min(leaf_of_[place], leaf_count_);
                }
                ++leaf_count_;
            }
        }
        // The spines of a fat tree all reach the same leaves, and count as one.
        std::map<Bins, int> level_of;
        for (const Switch& any : switches) {
            Bins leaves;
            for (const Place place : any.nodes) {
                leaves.push_back(leaf_of(place));
            }
            std::sort(leaves.begin(), leaves.end());
            leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
            int& level = level_of.try_emplace(std::move(leaves), any.level).first->second;
            level = std::min(level, any.level);
        }
        for (std::size_t leaf = 0; leaf < leaf_count_; ++leaf) {
            group_of_.push_back(leaf);
        }
        for (const auto& [leaves, level] : level_of) {
            for (const std::size_t leaf : leaves) {
                if (level == 1 && leaf < leaf_count_ && group_of_[leaf] == leaf) {
                    group_of_[leaf] = leaf_count_ + reaches_.size();
                }
            }
            reaches_.push_back({level, leaves});
        }
        // Once a leaf will do, the switches above need no second look.
        std::stable_partition(reaches_.begin(), reaches_.end(),
                              [](const Reach& reach) { return reach.level == 0; });
    }

  private:
    static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

    struct Reach {
        int level;
        Bins leaves;
    };

    /// Nodes that are on no leaf are in one more bin, which no switch reaches.
    [[nodiscard]] std::size_t leaf_of(Place place) const {
        return std::min(place < leaf_of_.size() ? leaf_of_[place] : none, leaf_count_);
    }

    [[nodiscard]] std::size_t count_groups(Bins leaves) const {
        for (std::size_t& leaf : leaves) {
            leaf = group_of_.at(leaf);
        }
        std::sort(leaves.begin(), leaves.end());
        return std::unique(leaves.begin(), leaves.end()) - leaves.begin();
    }

    /// Those of `leaves` that are in the fewest groups with room for the job.
    [[nodiscard]] Bins in_fewest_groups(const std::vector<Bin>& bins, Bins leaves,
                                        std::size_t count) const {
        std::map<std::size_t, Bins> members;
        for (const std::size_t leaf : leaves) {
            members[group_of_.at(leaf)].push_back(leaf);
        }
        std::vector<Bin> groups;
        std::vector<const Bins*> leaves_of;
        Bins all;
        for (const auto& [group, own] : members) {
            all.push_back(groups.size());
            groups.push_back(sum(bins, own));
            leaves_of.push_back(&own);
        }
        leaves.clear();
        for (const std::size_t group : cover(groups, all, count)) {
            leaves.insert(leaves.end(), leaves_of[group]->begin(), leaves_of[group]->end());
        }
        return leaves;
    }

    [[nodiscard]] Places choose_some(std::span<const Place> free, std::span<const Place> held,
                                     std::size_t count) const override {
        std::vector<Bin> bins(leaf_count_ + 1);
        for (const Place place : free) {
            ++bins[leaf_of(place)].free;
        }
        for (const Place place : held) {
            ++bins[leaf_of(place)].held;
        }
        Bins best;
        std::tuple least{none, none, 0, none};
        for (const Reach& reach : reaches_) {
            const Bin total = sum(bins, reach.leaves);
            const decltype(least) at_best{1, 1, reach.level, total.free};
            if (total.free < count || total.held < held.size() || at_best >= least) {
                continue;
            }
            const auto consider = [&](const Bins& allowed) {
                Bins leaves = cover(bins, allowed, count);
                const std::size_t groups = count_groups(leaves);
                const std::tuple cost{dragonfly_ ? groups : leaves.size(),
                                      dragonfly_ ? leaves.size() : groups, reach.level, total.free};
                if (cost < least) {
                    least = cost;
                    best = std::move(leaves);
                }
            };
            consider(reach.leaves);
            if (reach.level > 1) {
                consider(in_fewest_groups(bins, reach.leaves, count));
            }
        }
        std::vector<std::size_t> share(bins.size());
        for (const std::size_t leaf : best) {
            share[leaf] = std::min(count, bins[leaf].free);
            count -= share[leaf];
        }
        Places chosen;
        for (const Place place : free) {
            if (std::size_t& left = share[leaf_of(place)]; left > 0) {
                --left;
                chosen.push_back(place);
            }
        }
        return chosen;
    }

    bool dragonfly_;
    std::vector<std::size_t> leaf_of_;
    std::size_t leaf_count_ = 0;
    std::vector<std::size_t> group_of_;
    std::vector<Reach> reaches_;
};

}  // namespace

std::unique_ptr<Chooser> switch_chooser(const std::vector<Switch>& switches, bool dragonfly) {
    return std::make_unique<SwitchChooser>(switches, dragonfly);
}

}  // namespace cairn::placement
