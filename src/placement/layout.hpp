// SPDX-License-Identifier: GPL-2.0-or-later
// A cluster's nodes by their names, in an order chosen by name.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "placement/geometry.hpp"
#include "placement/hosts.hpp"
#include "placement/settings.hpp"

namespace cairn::placement {

struct Layout {
    Ordering ordering;
    /// Nothing if there are no coordinates.
    std::optional<Shape> shape;
    /// In that ordering. Those that it does not cover come last, by NID.
    std::vector<Host> hosts;

    /// The hosts that have coordinates, in order.
    [[nodiscard]] Geometry geometry() const;
};

struct Sources {
    std::optional<Geometry> geometry;
    /// Empty where there is no ALPS. Called only if its order is wanted.
    std::function<std::vector<Nid>()> alps_order;
};

/// A node is the one of the geometry whose cname is its name, or else the one whose NID follows the
/// prefix in its name. Throws an Error if the ordering lacks its source or has a fault.
Layout lay_out(const std::vector<std::string>& names, const Settings& settings,
               const Sources& sources);

/// The first line of an order file.
constexpr std::string_view order_file_header = "# cairn-order 1";

}  // namespace cairn::placement
