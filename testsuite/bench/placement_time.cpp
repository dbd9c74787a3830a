// SPDX-License-Identifier: GPL-2.0-or-later
// For testsuite/bench/placement: the CPU time of each choice on 20,000 nodes, as jobs come and go.
// Prints "NETWORK MEAN 99% LONGEST", in microseconds.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <numeric>
#include <random>

#include "placement/chooser.hpp"
#include "placement/curves.hpp"

namespace {

using namespace cairn::placement;

constexpr Place node_count = 20'000;
constexpr std::size_t job_count = 2'000;

double cpu_microseconds() {
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

/// Sizes are even on a logarithmic scale. Random jobs end when one does not fit, and all end before
/// every hundredth.
std::vector<double> time_jobs(const Chooser& chooser) {
    std::mt19937 random{1};  // NOLINT: every run must see the same jobs.
    Places free(node_count);
    std::iota(free.begin(), free.end(), 0);
    std::vector<Places> running;
    std::vector<double> times;
    while (times.size() < job_count) {
        const auto size =
            static_cast<std::size_t>(std::pow(node_count, static_cast<double>(random()) / 0x1p32));
        while (!running.empty() && (free.size() < size || times.size() % 100 == 0)) {
            running[random() % running.size()].swap(running.back());
            const auto middle =
                free.insert(free.end(), running.back().begin(), running.back().end());
            std::inplace_merge(free.begin(), middle, free.end());
            running.pop_back();
        }
        const double before = cpu_microseconds();
        const Places& chosen = running.emplace_back(chooser.choose(free, {}, size));
        times.push_back(cpu_microseconds() - before);
        Places rest;
        std::ranges::set_difference(free, chosen, std::back_inserter(rest));
        free.swap(rest);
    }
    return times;
}

/// Each job counts with the least of three runs, which leaves out what else the machine was doing.
void report(std::string_view network, const Chooser& chooser) {
    std::vector<double> times = time_jobs(chooser);
    for (int run = 1; run < 3; ++run) {
        std::ranges::transform(times, time_jobs(chooser), times.begin(), std::ranges::min);
    }
    std::ranges::sort(times);
    fmt::print("{} {:.0f} {:.0f} {:.0f}\n", network,
               std::reduce(times.begin(), times.end()) / job_count, times[job_count * 99 / 100],
               times.back());
}

Geometry torus() {
    Geometry geometry{.shape = {Axis{25}, Axis{16}, Axis{25}}};
    for (Place nid = 0; nid < node_count; ++nid) {
        const auto router = static_cast<int>(nid / 2);
        geometry.nodes.push_back({nid, {router / 400, router / 25 % 16, router % 25}});
    }
    sort_along_curve(geometry);
    return geometry;
}

std::vector<Switch> tree() {
    std::vector<Switch> switches;
    int level = 0;
    for (const Place width : {Place{20}, Place{400}, node_count}) {
        for (Place first = 0; first < node_count; first += width) {
            Places& nodes = switches.emplace_back(Switch{level, Places(width)}).nodes;
            std::iota(nodes.begin(), nodes.end(), first);
        }
        ++level;
    }
    return switches;
}

}  // namespace

int main() try {
    report("torus", *compact_chooser(torus()));
    report("tree", *switch_chooser(tree(), false));
    report("dragonfly", *switch_chooser(tree(), true));
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
}
