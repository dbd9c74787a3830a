// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/simulator.hpp"

#include <algorithm>
#include <queue>

#include "schedule/scheduler.hpp"

namespace cairn::schedule {
namespace {

/// A policy may hold a job back until some time, so the clock goes on while any is held.
constexpr Time tick = 10 * minute;
constexpr Time longest_standstill = 30 * day;

/// Jobs go by their place in the trace, as their own numbers may repeat.
class Simulation : public Starter {
  public:
    Simulation(std::span<const TraceJob> trace, int nodes)
        : starts(trace.size(), never), machine{{nodes}, nodes}, trace_{trace} {}

    Result start(const Job& job, const Plan& plan, Time) override {
        const Time now = starts[job.id] = plan.now();
        const Use use{0, job.nodes, now, now + job.limit, job.window};
        ends_.emplace(now + trace_[job.id].runtime, job.id);
        fresh_.push_back(use);
        ++started;
        return {Result::Kind::started, {use}};
    }

    /// Brings `machine` up to date.
    void advance_to(Time now, const std::vector<Window>& windows) {
        auto& running = machine.running;
        const auto ends_before = [](const Use& use, Time time) { return use.until < time; };
        for (const Use& use : fresh_) {
            running.insert(std::lower_bound(running.begin(), running.end(), use.until, ends_before),
                           use);
        }
        fresh_.clear();
        for (; next_end() <= now; ends_.pop()) {
            const TraceJob& job = trace_[ends_.top().second];
            const int window = window_of(windows, *job.facts);
            running.erase(std::find_if(
                std::lower_bound(running.begin(), running.end(),
                                 starts[ends_.top().second] + job.limit, ends_before),
                running.end(),
                [&](const Use& use) { return use.count == job.nodes && use.window == window; }));
        }
    }

    [[nodiscard]] Time next_end() const { return ends_.empty() ? never : ends_.top().first; }

    std::vector<Time> starts;
    std::size_t started = 0;
    Machine machine;

  private:
    using End = std::pair<Time, JobId>;

    std::span<const TraceJob> trace_;
    std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
    std::vector<Use> fresh_;
};

}  // namespace

std::vector<Time> simulate(std::span<const TraceJob> jobs, int nodes, Policy& policy,
                           const std::vector<Window>& windows,
                           const std::function<void(std::size_t)>& progress) {
    Simulation simulation{jobs, nodes};
    Scheduler scheduler{windows};
    const Demand anywhere;
    std::vector<Job> queue;
    std::size_t arrived = 0;
    Time last_change = jobs.empty() ? 0 : jobs.front().submit;
    std::size_t passes = 0;
    for (Time now = last_change; simulation.started < jobs.size(); ++passes) {
        simulation.advance_to(now, windows);
        for (; arrived < jobs.size() && jobs[arrived].submit <= now; ++arrived) {
            const TraceJob& job = jobs[arrived];
            queue.push_back({.id = arrived,
                             .submit = job.submit,
                             .seniority = job.submit,
                             .limit = job.limit,
                             .nodes = job.nodes,
                             .demand = &anywhere,
                             .facts = job.facts,
                             .window = window_of(windows, *job.facts)});
        }
        bool any_held = false;
        if (!queue.empty()) {
            scheduler.pass(now, simulation.machine, queue, policy, simulation);
            std::erase_if(queue, [&](const Job& job) {
                any_held = any_held || job.held != nullptr;
                return job.state == Job::State::started;
            });
        }
        const Time change =
            std::min(simulation.next_end(), arrived < jobs.size() ? jobs[arrived].submit : never);
        const Time wake =
            queue.empty() ? never : std::min(scheduler.next_event(), any_held ? now + tick : never);
        now = std::min(change, wake);
        last_change = change == never ? last_change : now;
        if (now - last_change > longest_standstill) {
            break;
        }
        if (progress && passes % 4096 == 0) {
            progress(simulation.started);
        }
    }
    return std::move(simulation.starts);
}

}  // namespace cairn::schedule
