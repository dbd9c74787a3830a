// SPDX-License-Identifier: GPL-2.0-or-later
// Places the jobs of a finished schedule on a machine, to compare ways of placing.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "placement/geometry.hpp"

namespace cairn::placement {

/// `nid` and `hilbert` are select/linear's choice over those orders.
enum class Method { nid, hilbert, cairn };

/// Throws a UsageError that lists the names.
Method parse_method(std::string_view name);

struct TimedJob {
    std::int64_t start = 0;
    std::int64_t end = 0;
    /// In nodes.
    std::size_t size = 0;
};

struct Replay {
    /// The jobs' mean hops, weighted by node-seconds, without jobs of one node.
    double mean_hops = 0;
    /// What the choices alone took.
    double choosing_seconds = 0;
};

/// Is given a job's position in the list, and its nodes, sorted.
using PlacedJob = std::function<void(std::size_t job, const std::vector<Nid>& nids)>;

/// Jobs may come in any order, and those that start together are placed in that order. Nodes are
/// free again at `end`. No choice knows when any job ends. Throws an Error if the machine
/// overfills.
Replay replay(Geometry geometry, std::span<const TimedJob> jobs, Method method,
              const PlacedJob& placed = {});

}  // namespace cairn::placement
