// SPDX-License-Identifier: GPL-2.0-or-later
// A torus or a mesh, the nodes in it, and the distances between them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/node_ids.hpp"
#include "libasil/topology.hpp"

namespace cairn::placement {

/// X, Y and Z. A flat machine has one axis of length 1.
using Point = std::array<int, 3>;

constexpr int longest_axis = 1024;

struct Axis {
    int length = 1;
    /// False in a mesh.
    bool wraps = true;

    [[nodiscard]] int distance(int from, int to) const {
        const int direct = from < to ? to - from : from - to;
        return wraps && 2 * direct > length ? length - direct : direct;
    }

    /// Given how many nodes are at each position, writes their summed distance from each position.
    void sum_distances(const std::int32_t* counts, std::int32_t* sums) const;
};

using Shape = std::array<Axis, 3>;

int hops(const Shape& shape, const Point& from, const Point& to);

/// The mean over all pairs; 0 for fewer than two points.
double mean_hops(const Shape& shape, std::span<const Point> points);

/// "16x10x12"
std::string to_string(const Shape& shape);

struct Node {
    Nid nid = 0;
    /// Nodes on one router share it.
    Point at{};
    /// In lower case, and may be empty.
    std::string cname;
};

struct Geometry {
    Shape shape;
    /// The compute nodes. Where there is none, traffic still passes.
    std::vector<Node> nodes;

    [[nodiscard]] std::vector<Point> points() const;
};

/// A torus, with nodes in the order of their NIDs. Service nodes and pulled blades become holes.
/// Throws a ConfigError that names `origin`.
Geometry make_geometry(const basil::Topology& topology, const std::string& origin);

/// The same from a coordinates file: see doc/libasil.md.
Geometry read_geometry(const std::string& path);

}  // namespace cairn::placement
