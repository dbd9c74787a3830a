// SPDX-License-Identifier: GPL-2.0-or-later
#include "cray/request.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "common/arithmetic.hpp"

namespace cairn::cray {
namespace {

using Counts = std::vector<std::uint32_t>;

/// Deals the tasks to the nodes in turn. Every node gets one, so that ALPS holds it.
Counts deal(std::uint32_t tasks, const Counts& room) {
    Counts counts(room.size(), 1);
    std::uint64_t dealt = room.size();
    for (std::uint64_t before = 0; dealt < tasks && dealt != before;) {
        before = dealt;
        for (std::size_t i = 0; i < room.size() && dealt < tasks; ++i) {
            if (counts[i] < room[i]) {
                ++counts[i];
                ++dealt;
            }
        }
    }
    return counts;
}

std::uint64_t memory_per_task(const Shape& shape, const AllocatedNode& node, std::uint32_t tasks,
                              std::uint32_t depth) {
    const std::uint64_t wanted = shape.memory_per_cpu_mb > 0
                                     ? shape.memory_per_cpu_mb * depth * tasks
                                     : shape.memory_per_node_mb;
    return wanted == 0 ? 0 : std::max<std::uint64_t>(1, std::min(wanted, node.memory_mb) / tasks);
}

}  // namespace

std::vector<basil::ReserveParam> reserve_params(const Shape& asked,
                                                const std::vector<AllocatedNode>& nodes,
                                                bool whole_nodes) {
    if (nodes.empty()) {
        return {};
    }
    Shape shape = asked;
    if (whole_nodes) {
        shape.tasks = shape.tasks_per_node = shape.cpus_per_task = 0;
    }
    const std::uint32_t depth = std::max(shape.cpus_per_task, 1U);
    Counts room;
    for (const auto& node : nodes) {
        std::uint32_t fit = std::max(node.cores / depth, 1U);
        if (shape.memory_per_cpu_mb > 0 && shape.tasks == 0 && !whole_nodes) {
            fit = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
                node.memory_mb / (shape.memory_per_cpu_mb * depth), 1, fit));
        }
        room.push_back(shape.tasks_per_node > 0 ? std::min(fit, shape.tasks_per_node) : fit);
    }
    Counts counts = shape.tasks > 0 ? deal(shape.tasks, room) : room;
    const std::uint32_t width = std::accumulate(counts.begin(), counts.end(), 0U);

    // ALPS fills node after node to nppn. Where that reaches the last node, one nppn says it all.
    // As many as fit come first, as in a bare aprun, and then as few as do the job.
    const std::uint32_t least_room = *std::min_element(room.begin(), room.end());
    bool packed = false;
    for (const std::uint32_t nppn : {least_room, *std::max_element(counts.begin(), counts.end())}) {
        if (!packed && nppn <= least_room && divide_up(width, nppn) == nodes.size()) {
            packed = true;
            counts.assign(nodes.size(), std::min(nppn, width));
        }
    }

    std::map<std::uint32_t, basil::ReserveParam, std::greater<>> by_count;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        basil::ReserveParam& param = by_count[counts[i]];
        const std::uint64_t memory = memory_per_task(shape, nodes[i], counts[i], depth);
        param.memory_mb = param.nids.empty() ? memory : std::min(param.memory_mb, memory);
        param.width = packed ? width : param.width + counts[i];
        param.depth = depth;
        param.nppn = counts[i];
        param.accelerator = shape.gpu;
        param.nids.push_back(nodes[i].nid);
    }
    std::vector<basil::ReserveParam> params;
    params.reserve(by_count.size());
    for (auto& entry : by_count) {
        params.push_back(std::move(entry.second));
    }
    return params;
}

}  // namespace cairn::cray
