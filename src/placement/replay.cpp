// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>

#include "common/error.hpp"
#include "common/text.hpp"
#include "placement/chooser.hpp"
#include "placement/curves.hpp"

namespace cairn::placement {

Method parse_method(std::string_view name) {
    constexpr std::array names{"nid", "hilbert", "cairn"};
    const auto* const found = std::find(names.begin(), names.end(), to_lower(name));
    if (found == names.end()) {
        throw UsageError{fmt::format("the placement {} is not nid, hilbert or cairn", quote(name))};
    }
    return static_cast<Method>(found - names.begin());
}

Replay replay(Geometry geometry, std::span<const TimedJob> jobs, Method method,
              const PlacedJob& placed) {
    std::sort(geometry.nodes.begin(), geometry.nodes.end(),
              [](const Node& left, const Node& right) { return left.nid < right.nid; });
    if (method == Method::hilbert) {
        sort_along_hilbert(geometry);
    } else if (method == Method::cairn) {
        sort_along_curve(geometry);
    }
    const auto chooser =
        method == Method::cairn ? compact_chooser(geometry) : consecutive_chooser();
    const std::vector<Point> all_points = geometry.points();

    std::vector<std::size_t> by_start(jobs.size());
    std::iota(by_start.begin(), by_start.end(), 0);
    std::stable_sort(by_start.begin(), by_start.end(), [&](std::size_t left, std::size_t right) {
        return jobs[left].start < jobs[right].start;
    });
    Places free(geometry.nodes.size());
    std::iota(free.begin(), free.end(), 0);
    std::multimap<std::int64_t, Places> running;
    Places spare;
    std::vector<Point> points;
    std::vector<Nid> nids;
    std::chrono::duration<double> choosing{};
    double hop_sum = 0;
    double weight_sum = 0;
    for (const std::size_t index : by_start) {
        const TimedJob& job = jobs[index];
        while (!running.empty() && running.begin()->first <= job.start) {
            const Places ended = std::move(running.extract(running.begin()).mapped());
            spare.resize(free.size() + ended.size());
            std::merge(free.begin(), free.end(), ended.begin(), ended.end(), spare.begin());
            free.swap(spare);
        }
        const auto before = std::chrono::steady_clock::now();
        Places chosen = chooser->choose(free, {}, job.size);
        choosing += std::chrono::steady_clock::now() - before;
        spare.resize(free.size() - chosen.size());
        std::set_difference(free.begin(), free.end(), chosen.begin(), chosen.end(), spare.begin());
        free.swap(spare);

        if (job.size > 1) {
            points.resize(chosen.size());
            std::transform(chosen.begin(), chosen.end(), points.begin(),
                           [&](Place place) { return all_points[place]; });
            const auto weight =
                static_cast<double>(job.size) * static_cast<double>(job.end - job.start);
            hop_sum += weight * mean_hops(geometry.shape, points);
            weight_sum += weight;
        }
        if (placed) {
            nids.resize(chosen.size());
            std::transform(chosen.begin(), chosen.end(), nids.begin(),
                           [&](Place place) { return geometry.nodes[place].nid; });
            std::sort(nids.begin(), nids.end());
            placed(index, nids);
        }
        running.emplace(job.end, std::move(chosen));
    }
    return {weight_sum > 0 ? hop_sum / weight_sum : 0, choosing.count()};
}

}  // namespace cairn::placement
