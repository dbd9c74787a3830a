// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/geometry.hpp"

#include <fmt/core.h>

#include "common/error.hpp"

namespace cairn::placement {

void Axis::sum_distances(const std::int32_t* counts, std::int32_t* sums) const {
    std::int32_t all = 0;
    std::int32_t sum = 0;
    // A step forwards brings those `ahead` a hop nearer. On a ring they fill the next half.
    std::int32_t ahead = 0;
    const int half = length / 2;
    for (int position = 0; position < length; ++position) {
        all += counts[position];
        sum += counts[position] * distance(0, position);
        ahead += position > 0 && (!wraps || position <= half) ? counts[position] : 0;
    }
    sums[0] = sum;
    for (int position = 1; position < length; ++position) {
        const int far = position + half - (position + half < length ? 0 : length);
        const std::int32_t opposite = wraps ? counts[far] : 0;
        sum += all - 2 * ahead - (length % 2 == 1 ? opposite : 0);
        ahead += opposite - counts[position];
        sums[position] = sum;
    }
}

int hops(const Shape& shape, const Point& from, const Point& to) {
    return shape[0].distance(from[0], to[0]) + shape[1].distance(from[1], to[1]) +
           shape[2].distance(from[2], to[2]);
}

double mean_hops(const Shape& shape, std::span<const Point> points) {
    if (points.size() < 2) {
        return 0;
    }
    std::int64_t total = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        std::vector<std::int32_t> counts(shape[axis].length);
        std::vector<std::int32_t> sums(counts.size());
        for (const Point& point : points) {
            ++counts[point[axis]];
        }
        shape[axis].sum_distances(counts.data(), sums.data());
        for (std::size_t position = 0; position < counts.size(); ++position) {
            total += std::int64_t{counts[position]} * sums[position];
        }
    }
    return static_cast<double>(total) / static_cast<double>(points.size() * (points.size() - 1));
}

std::string to_string(const Shape& shape) {
    return fmt::format("{}x{}x{}", shape[0].length, shape[1].length, shape[2].length);
}

std::vector<Point> Geometry::points() const {
    std::vector<Point> all;
    all.reserve(nodes.size());
    for (const Node& node : nodes) {
        all.push_back(node.at);
    }
    return all;
}

Geometry make_geometry(const basil::Topology& topology, const std::string& origin) {
    Geometry geometry;
    for (std::size_t axis = 0; axis < geometry.shape.size(); ++axis) {
        if (topology.dimensions[axis] > longest_axis) {
            throw ConfigError{{origin},
                              fmt::format("axis {} has {} positions, and placement allows {}",
                                          "xyz"[axis], topology.dimensions[axis], longest_axis)};
        }
        geometry.shape[axis].length = static_cast<int>(topology.dimensions[axis]);
    }
    for (const basil::NodePosition& node : topology.nodes) {
        if (node.coordinates && node.type != "service") {
            const auto [x, y, z] = *node.coordinates;
            const Point at{static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)};
            geometry.nodes.push_back({node.nid, at, node.cname});
        }
    }
    if (geometry.nodes.empty()) {
        throw ConfigError{{origin}, "no compute node has coordinates"};
    }
    return geometry;
}

Geometry read_geometry(const std::string& path) {
    return make_geometry(basil::read_topology(path), path);
}

}  // namespace cairn::placement
