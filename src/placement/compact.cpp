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
/// With more free nodes than this, a first guess settles all but `margin` on each side of its edge.
constexpr std::size_t largest_pool = 4000;
constexpr std::size_t margin = 600;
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

/// How many nodes there are at each grade of price.
constexpr int grades = 1024;
using Tally = std::array<std::uint32_t, grades>;

struct Cut {
    std::uint32_t grade = 0;
    std::size_t ties = 0;
};

/// The `count` cheapest nodes are all below a grade, and `ties` of those at it.
Cut cut(const Tally& tally, std::size_t count) {
    Cut at{.ties = count};
    for (; at.ties > tally[at.grade]; ++at.grade) {
        at.ties -= tally[at.grade];
    }
    return at;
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
          places_(free.begin(), free.begin() + std::ssize(free) / weight_),
          pool_(places_.size()),
          count_{(count + stride / 2) / stride},
          job_size_{static_cast<double>(count_ * stride + held.size())},
          rest_size_{static_cast<double>((pool_.size() - count_) * stride)},
          keys_(pool_.size()) {
        for (const Place place : held) {
            add(held_, sites[place], 1);
        }
        // The offset varies, or the sample would fall in step with the curve's own pattern.
        for (std::size_t index = 0; stride > 1 && index < places_.size(); ++index) {
            places_[index] = free[index * stride + (index * 0x9E3779B9 >> 16) % stride];
        }
        all_ = held_;
        const std::int32_t weight = weight_;
        std::transform(places_.begin(), places_.end(), pool_.begin(), [&](Place place) {
            add(all_, sites[place], weight);
            return sites[place];
        });
        all_distances_ = planes.distances(all_);
    }

    Prices first_guess() {
        return holds_nodes_ ? nearness_to(held_) : best_stretches().front().prices;
    }

    /// Gives the job the nodes that are well within its share at `prices`, and drops those that are
    /// far outside it.
    void narrow(const Prices& prices) {
        const Tally tally = grade(prices);
        const std::uint32_t low = cut(tally, count_ - std::min(count_, margin)).grade;
        const std::uint32_t high = cut(tally, std::min(count_ + margin, pool_.size())).grade;
        settled_.reserve(count_);
        std::size_t kept = 0;
        for (std::size_t index = 0; index < pool_.size(); ++index) {
            if (keys_[index] < low) {
                settled_.push_back(places_[index]);
                add(held_, pool_[index], 1);
            } else if (keys_[index] <= high) {
                places_[kept] = places_[index];
                pool_[kept++] = pool_[index];
            }
        }
        places_.resize(kept);
        pool_.resize(kept);
        count_ -= settled_.size();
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

    /// The nodes that are cheapest at `prices`, unless the job would lose too much by it.
    Places settle(const Prices& prices) {
        auto indices = cheapest(prices, count_);
        const double spread = assess(profile_of(indices)).spread;
        if (spread > most_sacrifice * tightest_.spread) {
            indices = cheapest(nearness_to(tightest_.profile), count_);
        }
        Places chosen(count_);
        std::transform(indices.begin(), indices.end(), chosen.begin(),
                       [&](std::uint32_t index) { return places_[index]; });
        Places all(chosen.size() + settled_.size());
        std::merge(chosen.begin(), chosen.end(), settled_.begin(), settled_.end(), all.begin());
        return all;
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

    /// Sets each node's key to the grade of its price.
    Tally grade(const Prices& prices) {
        std::array<double, 3> least{};
        double range = 1e-9;
        for (int axis = 0; axis < 3; ++axis) {
            const auto [low, high] = std::minmax_element(prices.begin() + planes_.start[axis],
                                                         prices.begin() + planes_.start[axis + 1]);
            least[axis] = *low;
            range += *high - *low;
        }
        const double scale = (grades - 1) / range;
        Profile part = planes_.empty();
        for (int axis = 0; axis < 3; ++axis) {
            for (int plane = planes_.start[axis]; plane < planes_.start[axis + 1]; ++plane) {
                part[plane] = static_cast<std::int32_t>((prices[plane] - least[axis]) * scale);
            }
        }
        Tally tally{};
        for (std::size_t index = 0; index < pool_.size(); ++index) {
            const Site& site = pool_[index];
            ++tally[keys_[index] = part[site[0]] + part[site[1]] + part[site[2]]];
        }
        visits_ += pool_.size();
        return tally;
    }

    /// Positions in the pool, by a counting sort. Among equals, the first on the curve win.
    std::span<const std::uint32_t> cheapest(const Prices& prices, std::size_t count) {
        auto [dearest, ties] = cut(grade(prices), count);
        // The result overwrites the keys from the front. No branch here depends on a key.
        std::size_t found = 0;
        for (std::uint32_t index = 0; found < count; ++index) {
            const std::uint32_t key = keys_[index];
            const std::size_t tie = static_cast<std::size_t>(key == dearest) & (ties > 0 ? 1 : 0);
            keys_[found] = index;
            found += static_cast<std::size_t>(key < dearest) | tie;
            ties -= tie;
        }
        return {keys_.data(), count};
    }

    /// Where the stretch starts that has the fewest busy nodes in between.
    [[nodiscard]] std::size_t densest() const {
        std::size_t best = 0;
        Place least = std::numeric_limits<Place>::max();
        for (std::size_t first = 0; first + count_ <= places_.size() && least >= count_; ++first) {
            if (const Place span = places_[first + count_ - 1] - places_[first]; span < least) {
                least = span;
                best = first;
            }
        }
        return best;
    }

    /// The best first, and none that is much like a better one.
    std::vector<Candidate> best_stretches() {
        const std::size_t last = pool_.size() - count_;
        const std::size_t tries = std::min(stretches, last);
        std::vector<std::pair<std::size_t, Candidate>> found;
        Profile profile;
        for (std::size_t number = 0, begin = 0, end = 0; number <= tries + 1; ++number) {
            const std::size_t first = number <= tries ? last * number / tries : densest();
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
    /// The nodes that `narrow` has given the job. They count as held.
    Places settled_;
    /// The nodes to choose from, and their sites.
    Places places_;
    std::vector<Site> pool_;
    std::size_t count_;
    double job_size_;
    double rest_size_;
    std::vector<std::uint32_t> keys_;
    /// Of the free and the held nodes.
    Profile all_;
    Profile all_distances_;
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
        const bool narrows = free.size() > largest_pool;
        if (stride <= 1) {
            if (narrows) {
                whole.narrow(whole.first_guess());
            }
            return whole.settle(whole.explore().prices);
        }
        const Prices prices = Search{planes_, sites_, free, held, count, stride}.explore().prices;
        if (narrows) {
            whole.narrow(prices);
        }
        Candidate best = whole.assess(whole.take(prices));
        whole.improve(best, final_steps);
        return whole.settle(best.prices);
    }

    Planes planes_;
    std::vector<Site> sites_;
};

}  // namespace

std::unique_ptr<Chooser> compact_chooser(const Geometry& geometry) {
    return std::make_unique<Compact>(geometry);
}

}  // namespace cairn::placement
