// SPDX-License-Identifier: GPL-2.0-or-later
// The compact choice on a torus or a mesh. doc/placement.md describes the method.
//
// Hops add up axis by axis, so a set of nodes is known well enough by its Profile: how many of them
// lie in each plane. The search works on profiles, and only its last step names nodes.
#include <algorithm>
#include <limits>

#include "placement/chooser.hpp"

namespace cairn::placement {
namespace {

/// What the spread of the nodes that stay free counts for, against that of the job.
constexpr double rest_weight = 0.4;
/// How many times the least hops that were found a job may get, for the sake of those nodes.
constexpr double most_sacrifice = 1.15;
/// A search looks at about this many of the free nodes, if enough of them then stand for the job.
constexpr std::size_t sample_size = 600;
constexpr std::size_t least_sampled_job = 48;
/// Stretches of the curve that are scored, and the best of them that are improved.
constexpr std::size_t stretches = 24;
constexpr std::size_t most_starts = 5;
constexpr std::size_t steps = 3;
constexpr std::size_t final_steps = 2;
/// How much of its pull an axis keeps when a set is stretched along it.
constexpr double slack = 0.1;
/// Nodes visited in one search, which bounds its time.
constexpr std::size_t most_visits = 40000;

/// The planes of a node, as positions in a Profile.
using Site = std::array<std::uint16_t, 3>;
using Profile = std::vector<std::int32_t>;
/// For each plane, what a node there would cost.
using Prices = std::vector<double>;

void add(Profile& profile, const Site& site, std::int32_t count) {
    profile[site[0]] += count;
    profile[site[1]] += count;
    profile[site[2]] += count;
}

/// The three axes, end to end.
struct Planes {
    Shape shape;
    std::array<int, 4> start{0, shape[0].length, start[1] + shape[1].length,
                             start[2] + shape[2].length};

    [[nodiscard]] Profile empty() const { return Profile(start[3]); }

    [[nodiscard]] Profile distances(const Profile& profile) const {
        Profile sums = empty();
        for (int axis = 0; axis < 3; ++axis) {
            shape[axis].sum_distances(&profile[start[axis]], &sums[start[axis]]);
        }
        return sums;
    }
};

struct Candidate {
    Profile profile;
    Prices prices;
    double score = std::numeric_limits<double>::infinity();
    /// The job's own part of the score.
    double spread = std::numeric_limits<double>::infinity();
};

/// One job's choice among every `stride`th free node, each of which stands for that many.
class Search {
  public:
    Search(const Planes& planes, std::span<const Site> sites, std::span<const Place> free,
           std::span<const Place> held, std::size_t count, std::size_t stride)
        : planes_{planes},
          weight_{static_cast<std::int32_t>(stride)},
          holds_nodes_{!held.empty()},
          held_{planes.empty()},
          pool_((free.size() + stride - 1) / stride),
          count_{(count + stride / 2) / stride},
          job_size_{static_cast<double>(count_ * stride + held.size())},
          rest_size_{static_cast<double>((pool_.size() - count_) * stride)},
          keys_(pool_.size()) {
        for (const Place place : held) {
            add(held_, sites[place], 1);
        }
        all_ = held_;
        for (std::size_t index = 0; index < pool_.size(); ++index) {
            // The offset varies, or the sample would fall in step with the curve's own pattern.
            const std::size_t offset = stride == 1 ? 0 : (index * 0x9E3779B9 >> 16) % stride;
            pool_[index] = sites[free[std::min(index * stride + offset, free.size() - 1)]];
            add(all_, pool_[index], weight_);
        }
        all_distances_ = planes.distances(all_);
        const auto span_of = [&](std::size_t first) {
            return free[(first + count_ - 1) * stride] - free[first * stride];
        };
        for (std::size_t first = 1; first + count_ <= pool_.size(); ++first) {
            densest_ = span_of(first) < span_of(densest_) ? first : densest_;
        }
    }

    /// Tries stretches of the curve, and then slabs and bars, which a ring can make the better
    /// shape.
    Candidate explore() {
        Candidate best;
        const auto consider = [&](Candidate candidate) {
            improve(candidate, steps);
            if (candidate.score < best.score) {
                best = std::move(candidate);
            }
        };
        const auto has_time = [&] { return visits_ + steps * pool_.size() <= most_visits; };
        if (holds_nodes_) {
            consider(assess(take(nearness_to(held_))));
        }
        for (Candidate& start : best_stretches()) {
            consider(std::move(start));
            if (!has_time()) {
                break;
            }
        }
        // In a small set, an outlier draws the prices towards itself. So grow it anew from its
        // core.
        if (count_ > 1 && count_ < least_sampled_job) {
            const Profile core =
                profile_of(cheapest(nearness_to(tightest_.profile), count_ * 3 / 4));
            consider(assess(take(nearness_to(core))));
        }
        for (const unsigned axes : {1, 2, 4, 3, 5, 6}) {
            if (has_time() && count_ >= least_sampled_job / 8) {
                Prices prices = best.prices;
                for (int axis = 0; axis < 3; ++axis) {
                    for (int plane = planes_.start[axis]; plane < planes_.start[axis + 1];
                         ++plane) {
                        prices[plane] *= (axes >> axis & 1) != 0 ? slack : 1;
                    }
                }
                consider(assess(take(prices)));
            }
        }
        return best;
    }

    /// The score is concave, so the nodes that are cheapest at a set's own prices are no worse.
    void improve(Candidate& candidate, std::size_t most_steps) {
        for (std::size_t step = 0; step < most_steps; ++step) {
            Candidate next = assess(take(candidate.prices));
            if (next.score >= candidate.score) {
                break;
            }
            candidate = std::move(next);
        }
    }

    /// The score is each set's size times its mean hops, and the prices are its slope.
    Candidate assess(Profile profile) {
        const Profile own = planes_.distances(profile);
        Candidate candidate{std::move(profile), Prices(own.size()), 0, 0};
        const double job_share = 1 / job_size_;
        const double rest_share = rest_weight / rest_size_;
        for (std::size_t plane = 0; plane < own.size(); ++plane) {
            const double to_job = own[plane] * job_share;
            const double to_rest = (all_distances_[plane] - own[plane]) * rest_share;
            const std::int32_t taken = candidate.profile[plane];
            candidate.prices[plane] = to_job - to_rest;
            candidate.spread += taken * to_job;
            candidate.score += taken * to_job + (all_[plane] - taken) * to_rest;
        }
        if (candidate.spread < tightest_.spread) {
            tightest_ = candidate;
        }
        return candidate;
    }

    Profile take(const Prices& prices) { return profile_of(cheapest(prices, count_)); }

    /// Positions in the pool: those cheapest at `prices`, unless the job would lose too much by it.
    std::span<const std::uint32_t> settle(const Prices& prices) {
        const auto chosen = cheapest(prices, count_);
        const double spread = assess(profile_of(chosen)).spread;
        return spread > most_sacrifice * tightest_.spread
                   ? cheapest(nearness_to(tightest_.profile), count_)
                   : chosen;
    }

  private:
    [[nodiscard]] Prices nearness_to(const Profile& profile) const {
        const Profile distances = planes_.distances(profile);
        return {distances.begin(), distances.end()};
    }

    [[nodiscard]] Profile profile_of(std::span<const std::uint32_t> indices) const {
        Profile profile = held_;
        for (const std::uint32_t index : indices) {
            add(profile, pool_[index], weight_);
        }
        return profile;
    }

    /// Positions in the pool, by a counting sort. Among equals, the first on the curve win.
    std::span<const std::uint32_t> cheapest(const Prices& prices, std::size_t count) {
        constexpr int grades = 1024;
        std::array<double, 3> least{};
        double range = 1e-9;
        for (int axis = 0; axis < 3; ++axis) {
            const auto [low, high] = std::minmax_element(prices.begin() + planes_.start[axis],
                                                         prices.begin() + planes_.start[axis + 1]);
            least[axis] = *low;
            range += *high - *low;
        }
        const double scale = (grades - 1) / range;
        Profile grade = planes_.empty();
        for (int axis = 0; axis < 3; ++axis) {
            for (int plane = planes_.start[axis]; plane < planes_.start[axis + 1]; ++plane) {
                grade[plane] = static_cast<std::int32_t>((prices[plane] - least[axis]) * scale);
            }
        }
        std::array<std::uint32_t, grades> tally{};
        for (std::size_t index = 0; index < pool_.size(); ++index) {
            const Site& site = pool_[index];
            ++tally[keys_[index] = grade[site[0]] + grade[site[1]] + grade[site[2]]];
        }
        std::uint32_t dearest = 0;
        std::size_t ties = count;
        for (; ties > tally[dearest]; ++dearest) {
            ties -= tally[dearest];
        }
        // The result overwrites the keys from the front. No branch here depends on a key.
        std::size_t found = 0;
        for (std::uint32_t index = 0; found < count; ++index) {
            const std::uint32_t key = keys_[index];
            const std::size_t tie = static_cast<std::size_t>(key == dearest) & (ties > 0 ? 1 : 0);
            keys_[found] = index;
            found += static_cast<std::size_t>(key < dearest) | tie;
            ties -= tie;
        }
        visits_ += pool_.size();
        return {keys_.data(), count};
    }

    /// The best first, and none that is much like a better one.
    std::vector<Candidate> best_stretches() {
        const std::size_t last = pool_.size() - count_;
        const std::size_t tries = std::min(stretches, last);
        std::vector<std::pair<std::size_t, Candidate>> found;
        Profile profile;
        for (std::size_t number = 0, begin = 0, end = 0; number <= tries + 1; ++number) {
            const std::size_t first = number <= tries ? last * number / tries : densest_;
            if (first >= end || first < begin) {
                profile = held_;
                begin = end = first;
            }
            for (; end < first + count_; ++end) {
                add(profile, pool_[end], weight_);
            }
            for (; begin < first; ++begin) {
                add(profile, pool_[begin], -weight_);
            }
            found.emplace_back(first, assess(profile));
        }
        std::vector<Candidate> best;
        const std::size_t near = std::min(count_, last) / 4;
        while (!found.empty() && best.size() < most_starts) {
            const auto next = std::min_element(found.begin(), found.end(), [](auto& a, auto& b) {
                return a.second.score < b.second.score;
            });
            const std::size_t first = next->first;
            best.push_back(std::move(next->second));
            std::erase_if(found, [&](const auto& other) {
                return other.first + near >= first && other.first <= first + near;
            });
        }
        return best;
    }

    const Planes& planes_;
    std::int32_t weight_;
    bool holds_nodes_;
    Profile held_;
    std::vector<Site> pool_;
    std::size_t count_;
    double job_size_;
    double rest_size_;
    std::vector<std::uint32_t> keys_;
    /// Of the free and the held nodes.
    Profile all_;
    Profile all_distances_;
    /// Where the stretch starts that has the fewest busy nodes in between.
    std::size_t densest_ = 0;
    Candidate tightest_;
    std::size_t visits_ = 0;
};

class Compact final : public Chooser {
  public:
    explicit Compact(const Geometry& geometry) : planes_{geometry.shape} {
        for (const Node& node : geometry.nodes) {
            Site& site = sites_.emplace_back();
            for (int axis = 0; axis < 3; ++axis) {
                site[axis] = static_cast<std::uint16_t>(planes_.start[axis] + node.at[axis]);
            }
        }
    }

  private:
    [[nodiscard]] Places choose_some(std::span<const Place> free, std::span<const Place> held,
                                     std::size_t count) const override {
        const std::size_t stride = std::min(
            free.size() / sample_size, std::min(count, free.size() - count) / least_sampled_job);
        Search whole{planes_, sites_, free, held, count, 1};
        Candidate best;
        if (stride > 1) {
            Search sample{planes_, sites_, free, held, count, stride};
            best = whole.assess(whole.take(sample.explore().prices));
            whole.improve(best, final_steps);
        } else {
            best = whole.explore();
        }
        Places chosen;
        chosen.reserve(count);
        for (const std::uint32_t index : whole.settle(best.prices)) {
            chosen.push_back(free[index]);
        }
        return chosen;
    }

    Planes planes_;
    std::vector<Site> sites_;
};

}  // namespace

std::unique_ptr<Chooser> compact_chooser(const Geometry& geometry) {
    return std::make_unique<Compact>(geometry);
}

}  // namespace cairn::placement
