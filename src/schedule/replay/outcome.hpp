// SPDX-License-Identifier: GPL-2.0-or-later
// What became of a trace's jobs under one policy, and the figures that sum it up.
#pragma once

#include "placement/replay.hpp"
#include "schedule/replay/trace.hpp"

namespace cairn::schedule {

/// Of some group of jobs, in hours. All are 0 for an empty group.
struct Waits {
    std::size_t jobs = 0;
    double total = 0;
    double longest = 0;

    void add(Time wait);
    [[nodiscard]] double mean() const { return jobs == 0 ? 0 : total / static_cast<double>(jobs); }
};

struct Outcome {
    std::string policy;
    /// For each of the trace's jobs. One that starts `never` is in none of the figures.
    std::vector<Time> starts;
    double utilisation = 0;
    double bounded_slowdown = 0;
    Waits all;
    Waits large;
    /// With windows.
    std::optional<Waits> in_windows;
    /// After place().
    std::optional<double> mean_hops;
};

Outcome measure(std::string policy, const Trace& trace, std::vector<Time> starts,
                const std::vector<Window>& windows = {});

/// The schedule that the site really had. The trace must have real starts.
Outcome measure_recorded(const Trace& trace, const std::vector<Window>& windows = {});

/// Gives the jobs nodes, which sets `mean_hops`. `placed` is told their places in the trace.
void place(Outcome& outcome, const Trace& trace, const placement::Geometry& geometry,
           placement::Method method, const placement::PlacedJob& placed = {});

/// The most nodes that are busy at once.
std::int64_t peak_use(const Trace& trace, const Outcome& outcome);

/// No schedule of the trace has a higher utilisation, not even one that may split and pause jobs.
double utilisation_bound(const Trace& trace);

}  // namespace cairn::schedule
