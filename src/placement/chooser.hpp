// SPDX-License-Identifier: GPL-2.0-or-later
// The choice of a job's nodes among the free ones, for each kind of network.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "placement/geometry.hpp"

namespace cairn::placement {

/// A node, by its position in the list that the chooser was made from.
using Place = std::uint32_t;
using Places = std::vector<Place>;

class Chooser {
  public:
    virtual ~Chooser() = default;

    /// Returns `count` of the nodes `free`, for a job that has the nodes `held` as well. The lists
    /// rise and share no node, and so does the result. It is empty if the network joins no such
    /// nodes. Throws an Error if too few are free.
    [[nodiscard]] Places choose(std::span<const Place> free, std::span<const Place> held,
                                std::size_t count) const;

  private:
    /// `count` is more than none and less than all.
    [[nodiscard]] virtual Places choose_some(std::span<const Place> free,
                                             std::span<const Place> held,
                                             std::size_t count) const = 0;
};

/// As select/linear: the shortest run of consecutive nodes that is long enough, or else the longest
/// runs until one is. Runs that touch held nodes come first.
std::unique_ptr<Chooser> consecutive_chooser();

/// Few hops between the job's nodes, and the rest left in good shape for later jobs. It starts from
/// stretches of the list, so it does best with nodes sorted along a curve.
std::unique_ptr<Chooser> compact_chooser(const Geometry& geometry);

struct Switch {
    /// 0 for a leaf, and else one more than its highest child's.
    int level = 0;
    /// All that are below it.
    Places nodes;
};

/// The fewest leaf switches; of those, few groups, which are the switches of level 1; then the
/// lowest switch above them, and a tight fit. In a dragonfly, the fewest groups come first.
std::unique_ptr<Chooser> switch_chooser(const std::vector<Switch>& switches, bool dragonfly);

}  // namespace cairn::placement
