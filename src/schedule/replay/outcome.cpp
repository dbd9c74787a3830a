// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/replay/outcome.hpp"

#include <algorithm>

namespace cairn::schedule {
namespace {

/// Shorter jobs would swamp the mean slowdown.
constexpr Time shortest_runtime = 10;

/// In order, when the number of busy nodes changes, and by how many. Ends come before starts.
std::vector<std::pair<Time, int>> changes_of_use(const Trace& trace, auto start_of) {
    std::vector<std::pair<Time, int>> changes;
    for (std::size_t place = 0; place < trace.jobs.size(); ++place) {
        const TraceJob& job = trace.jobs[place];
        if (const Time start = start_of(place); start != never) {
            changes.emplace_back(start, job.nodes);
            changes.emplace_back(start + job.runtime, -job.nodes);
        }
    }
    std::sort(changes.begin(), changes.end());
    return changes;
}

double share_of_capacity(double node_seconds, const Trace& trace) {
    return trace.span() == 0 ? 0 : node_seconds / (static_cast<double>(trace.span()) * trace.nodes);
}

}  // namespace

void Waits::add(Time wait) {
    const double hours = static_cast<double>(wait) / hour;
    ++jobs;
    total += hours;
    longest = std::max(longest, hours);
}

Outcome measure(std::string policy, const Trace& trace, std::vector<Time> starts,
                const std::vector<Window>& windows) {
    Outcome outcome{.policy = std::move(policy), .starts = std::move(starts)};
    const Time last_submit = trace.jobs.back().submit;
    double busy = 0;
    double slowdowns = 0;
    Waits in_windows;
    for (std::size_t place = 0; place < trace.jobs.size(); ++place) {
        const TraceJob& job = trace.jobs[place];
        const Time start = outcome.starts[place];
        if (start == never) {
            continue;
        }
        const Time wait = start - job.submit;
        busy +=
            static_cast<double>(std::clamp<Time>(last_submit - start, 0, job.runtime)) * job.nodes;
        slowdowns +=
            std::max(1.0, static_cast<double>(wait + job.runtime) /
                              static_cast<double>(std::max(job.runtime, shortest_runtime)));
        outcome.all.add(wait);
        if (is_large(job.nodes, trace.nodes)) {
            outcome.large.add(wait);
        }
        if (window_of(windows, *job.facts) >= 0) {
            in_windows.add(wait);
        }
    }
    outcome.utilisation = share_of_capacity(busy, trace);
    outcome.bounded_slowdown = slowdowns / std::max(1.0, static_cast<double>(outcome.all.jobs));
    if (!windows.empty()) {
        outcome.in_windows = in_windows;
    }
    return outcome;
}

Outcome measure_recorded(const Trace& trace, const std::vector<Window>& windows) {
    std::vector<Time> starts;
    starts.reserve(trace.jobs.size());
    for (const TraceJob& job : trace.jobs) {
        starts.push_back((*trace.records)[job.id].start);
    }
    return measure("recorded", trace, std::move(starts), windows);
}

void place(Outcome& outcome, const Trace& trace, const placement::Geometry& geometry,
           placement::Method method, const placement::PlacedJob& placed) {
    std::vector<placement::TimedJob> timed;
    std::vector<std::size_t> places;
    for (std::size_t each = 0; each < trace.jobs.size(); ++each) {
        const TraceJob& job = trace.jobs[each];
        if (const Time start = outcome.starts[each]; start != never) {
            timed.push_back({start, start + job.runtime, static_cast<std::size_t>(job.nodes)});
            places.push_back(each);
        }
    }
    const auto tell = [&](std::size_t job, const std::vector<Nid>& nids) {
        placed(places[job], nids);
    };
    outcome.mean_hops =
        placement::replay(geometry, timed, method, placed ? tell : placement::PlacedJob{})
            .mean_hops;
}

std::int64_t peak_use(const Trace& trace, const Outcome& outcome) {
    std::int64_t busy = 0;
    std::int64_t peak = 0;
    for (const auto& change :
         changes_of_use(trace, [&](std::size_t job) { return outcome.starts[job]; })) {
        busy += change.second;
        peak = std::max(peak, busy);
    }
    return peak;
}

/// Up to any moment, no machine has done more than one on which no job ever waits; and from then
/// on it can at best be full. Each moment thus gives a bound, and this is the lowest.
double utilisation_bound(const Trace& trace) {
    const Time last_submit = trace.jobs.back().submit;
    Time before = trace.jobs.front().submit;
    double busy = 0;
    double done = 0;
    double bound = static_cast<double>(trace.span()) * trace.nodes;
    for (const auto& [time, change] :
         changes_of_use(trace, [&](std::size_t job) { return trace.jobs[job].submit; })) {
        if (time > last_submit) {
            break;
        }
        done += busy * static_cast<double>(time - before);
        bound = std::min(bound, done + static_cast<double>(last_submit - time) * trace.nodes);
        busy += change;
        before = time;
    }
    return share_of_capacity(bound, trace);
}

}  // namespace cairn::schedule
