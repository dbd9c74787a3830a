// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/curves.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>

namespace cairn::placement {
namespace {

/// One bit for each axis. A corner of a box has the bits of the axes on which it is at the far end.
using Axes = unsigned;

constexpr Axes bit(int axis) {
    return 1U << axis;
}

/// Finds how to walk a box from one corner to another, by halving it again and again.
class BoxWalk {
  public:
    struct Cut {
        /// The sum of volume times girth over all the parts: least where they are nearest to cubes.
        double cost = std::numeric_limits<double>::infinity();
        int axis = 0;
        /// The length of the part that is walked first.
        int first = 0;
        /// The other axes that the walk crosses in that part.
        Axes turn = 0;
    };

    /// The best walk whose ends differ on the axes `crossed`. Its cost is infinite if there is
    /// none.
    const Cut& best(const Point& size, Axes crossed) {
        const Axes long_axes =
            (size[0] > 1 ? 1U : 0) | (size[1] > 1 ? 2U : 0) | (size[2] > 1 ? 4U : 0);
        crossed &= long_axes;
        const auto [known, is_new] = cuts_.try_emplace({size, crossed});
        Cut& cut = known->second;
        if (!is_new) {
            return cut;
        }
        if (long_axes == 0) {
            cut.cost = 0;
        }
        const double own = 1.0 * size[0] * size[1] * size[2] * (size[0] + size[1] + size[2]);
        for (int axis = 0; axis < 3; ++axis) {
            if ((crossed & bit(axis)) == 0) {
                continue;
            }
            // Parity can rule out the very middle.
            const int last = std::min(size[axis] - 1, (size[axis] + 1) / 2 + 1);
            for (int first = std::max(1, size[axis] / 2 - 1); first <= last; ++first) {
                Point near = size;
                Point far = size;
                near[axis] = first;
                far[axis] -= first;
                for (Axes turn = 0; turn < 8; ++turn) {
                    if ((turn & (bit(axis) | ~long_axes)) != 0) {
                        continue;
                    }
                    const double cost =
                        own + best(near, turn | bit(axis)).cost + best(far, crossed ^ turn).cost;
                    if (cost < cut.cost) {
                        cut = {cost, axis, first, turn};
                    }
                }
            }
        }
        return cut;
    }

    /// Sorts the points of the box at `origin` along the walk that starts at the corner `entry`.
    void sort(std::span<Point> points, const Point& origin, const Point& size, Axes entry,
              Axes crossed) {
        if (points.size() < 2) {
            return;
        }
        const Cut cut = best(size, crossed);
        const int axis = cut.axis;
        const bool downwards = (entry & bit(axis)) != 0;
        Point near = size;
        Point far = size;
        near[axis] = cut.first;
        far[axis] -= cut.first;
        Point upper = origin;
        upper[axis] += downwards ? far[axis] : near[axis];
        const auto middle = std::partition(points.begin(), points.end(), [&](const Point& point) {
            return (point[axis] >= upper[axis]) == downwards;
        });
        sort({points.begin(), middle}, downwards ? upper : origin, near, entry,
             cut.turn | bit(axis));
        sort({middle, points.end()}, downwards ? origin : upper, far, entry ^ cut.turn,
             crossed ^ cut.turn);
    }

  private:
    std::map<std::pair<Point, Axes>, Cut> cuts_;
};

/// The planes of each axis that hold a node. A ring starts after its widest gap.
std::array<std::vector<int>, 3> used_planes(const Geometry& geometry) {
    std::array<std::vector<int>, 3> planes;
    for (std::size_t axis = 0; axis < planes.size(); ++axis) {
        std::vector<int>& used = planes[axis];
        for (const Node& node : geometry.nodes) {
            used.push_back(node.at[axis]);
        }
        std::sort(used.begin(), used.end());
        used.erase(std::unique(used.begin(), used.end()), used.end());
        auto start = used.begin();
        int widest = geometry.shape[axis].length - used.back() + used.front();
        for (auto plane = start + 1; geometry.shape[axis].wraps && plane != used.end(); ++plane) {
            if (*plane - plane[-1] > widest) {
                widest = *plane - plane[-1];
                start = plane;
            }
        }
        std::rotate(used.begin(), start, used.end());
    }
    return planes;
}

/// Turns short stretches round where that lessens the squares of the jumps at their two ends.
void shorten_jumps(const Shape& shape, std::vector<Point>& path) {
    constexpr std::ptrdiff_t longest_stretch = 24;
    constexpr int most_rounds = 8;
    const auto strain = [&](const Point& from, const Point& to) {
        const int distance = hops(shape, from, to);
        return distance * distance;
    };
    const auto size = std::ssize(path);
    for (int round = 0; round < most_rounds; ++round) {
        for (std::ptrdiff_t jump = 1; jump < size; ++jump) {
            const auto last = std::min(size - 1, jump + longest_stretch);
            for (auto other = std::max<std::ptrdiff_t>(1, jump - longest_stretch);
                 other <= last && strain(path[jump - 1], path[jump]) > 1; ++other) {
                const auto begin = path.begin() + std::min(jump, other);
                const auto end = path.begin() + std::max(jump, other);
                if (begin != end && strain(begin[-1], end[-1]) + strain(*begin, *end) <
                                        strain(begin[-1], *begin) + strain(end[-1], *end)) {
                    std::reverse(begin, end);
                }
            }
        }
    }
}

/// Nodes on one router keep their order.
template <typename Rank>
void sort_by(Geometry& geometry, Rank rank_of) {
    std::multimap<std::size_t, Node> ranked;
    for (Node& node : geometry.nodes) {
        const std::size_t rank = rank_of(node.at);
        ranked.emplace(rank, std::move(node));
    }
    geometry.nodes.clear();
    for (auto& [rank, node] : ranked) {
        geometry.nodes.push_back(std::move(node));
    }
}

}  // namespace

// J. Skilling, "Programming the Hilbert curve" (2004): each level reflects or swaps the lower bits,
// after which the interleaved bits are the Gray code of the rank.
std::uint32_t hilbert_rank(Point point, int bits) {
    std::uint32_t rank = 0;
    for (int level = bits - 1; level >= 0; --level) {
        const int lower = (1 << level) - 1;
        for (int& coordinate : point) {
            const bool high = (coordinate >> level & 1) != 0;
            rank = rank << 1 | ((rank & 1) ^ (high ? 1 : 0));
            const int change = high ? lower : (point[0] ^ coordinate) & lower;
            point[0] ^= change;
            coordinate ^= high ? 0 : change;
        }
    }
    return rank;
}

void sort_along_hilbert(Geometry& geometry) {
    unsigned used = 31;
    for (const Axis& axis : geometry.shape) {
        used |= axis.length - 1;
    }
    const auto bits = static_cast<int>(std::bit_width(used));
    sort_by(geometry, [&](const Point& point) { return hilbert_rank(point, bits); });
}

void sort_along_curve(Geometry& geometry) {
    const auto planes = used_planes(geometry);
    std::vector<Point> path = geometry.points();
    std::sort(path.begin(), path.end());
    path.erase(std::unique(path.begin(), path.end()), path.end());

    // The walk sees a box without the empty planes.
    Point size{};
    for (std::size_t axis = 0; axis < planes.size(); ++axis) {
        size[axis] = static_cast<int>(planes[axis].size());
        std::vector<int> place_of(geometry.shape[axis].length);
        for (int place = 0; place < size[axis]; ++place) {
            place_of[planes[axis][place]] = place;
        }
        for (Point& point : path) {
            point[axis] = place_of[point[axis]];
        }
    }
    BoxWalk walk;
    Axes crossed = 1;
    for (Axes other = 2; other < 8; ++other) {
        crossed = walk.best(size, other).cost < walk.best(size, crossed).cost ? other : crossed;
    }
    walk.sort(path, {}, size, 0, crossed);
    for (Point& point : path) {
        point = {planes[0][point[0]], planes[1][point[1]], planes[2][point[2]]};
    }

    shorten_jumps(geometry.shape, path);
    std::map<Point, std::size_t> rank_of;
    for (const Point& point : path) {
        rank_of.emplace(point, rank_of.size());
    }
    sort_by(geometry, [&](const Point& point) { return rank_of.at(point); });
}

}  // namespace cairn::placement
