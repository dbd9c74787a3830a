// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/replay/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/json.hpp"

namespace cairn::schedule {
namespace {

std::string count_of_jobs(std::size_t count) {
    return fmt::format("{} job{}", count, count == 1 ? "" : "s");
}

Json json_of(const Trace& trace, double bound, const Outcome& outcome) {
    Json json = Json::object();
    json.set("policy", outcome.policy)
        .set("jobs", trace.jobs.size())
        .set("utilisation", outcome.utilisation)
        .set("bounded_slowdown", outcome.bounded_slowdown)
        .set("large_wait_hours", outcome.large.mean())
        .set("max_wait_hours", outcome.all.longest)
        .set("mean_wait_hours", outcome.all.mean())
        .set("large_jobs", outcome.large.jobs)
        .set("never_started", trace.jobs.size() - outcome.all.jobs)
        .set("nodes", trace.nodes)
        .set("load", trace.offered_load())
        .set("utilisation_bound", bound);
    if (outcome.mean_hops) {
        json.set("mean_hops", *outcome.mean_hops);
    }
    if (outcome.in_windows) {
        json.set("window_jobs", outcome.in_windows->jobs)
            .set("window_wait_hours", outcome.in_windows->mean())
            .set("window_max_wait_hours", outcome.in_windows->longest);
    }
    return json;
}

}  // namespace

std::string format_hours(double value, const Waits& group) {
    return group.jobs == 0 ? "-" : fmt::format("{:.{}f} h", value, value < 10 ? 2 : 1);
}

std::string describe(const Trace& trace) {
    return fmt::format("{} over {:.1f} days on {} {}, at load {:.3f}",
                       count_of_jobs(trace.jobs.size()), static_cast<double>(trace.span()) / day,
                       trace.nodes, trace.unit, trace.offered_load());
}

std::vector<std::string> notes_of(const Trace& trace) {
    std::vector<std::string> notes;
    notes.reserve(trace.notes.size());
    for (const auto& [note, count] : trace.notes) {
        notes.push_back(fmt::format("{} {}", count_of_jobs(count), note));
    }
    return notes;
}

std::vector<std::vector<std::string>> figures_of(std::span<const Outcome> outcomes) {
    std::vector<std::vector<std::string>> rows(outcomes.size() + 1);
    const auto column = [&](const char* title,
                            const std::function<std::string(const Outcome&)>& cell) {
        rows.front().emplace_back(title);
        for (std::size_t place = 0; place < outcomes.size(); ++place) {
            rows[place + 1].push_back(cell(outcomes[place]));
        }
    };
    column("Policy", [](auto& each) { return each.policy; });
    column("Utilisation",
           [](auto& each) { return fmt::format("{:.2f}%", each.utilisation * 100); });
    column("Slowdown", [](auto& each) { return fmt::format("{:.1f}", each.bounded_slowdown); });
    column("Mean wait", [](auto& each) { return format_hours(each.all.mean(), each.all); });
    column("Large jobs' wait",
           [](auto& each) { return format_hours(each.large.mean(), each.large); });
    column("Longest wait", [](auto& each) { return format_hours(each.all.longest, each.all); });
    if (outcomes.front().in_windows) {
        column("Window jobs' wait", [](auto& each) {
            const Waits waits = each.in_windows.value_or(Waits{});
            return format_hours(waits.mean(), waits);
        });
    }
    if (outcomes.front().mean_hops) {
        column("Hops", [](auto& each) {
            return each.mean_hops ? fmt::format("{:.3f}", *each.mean_hops) : "-";
        });
    }
    if (std::ranges::any_of(outcomes,
                            [](auto& each) { return each.all.jobs < each.starts.size(); })) {
        column("Never started",
               [](auto& each) { return std::to_string(each.starts.size() - each.all.jobs); });
    }
    return rows;
}

std::string text_report(const Trace& trace, std::span<const Outcome> outcomes) {
    const auto rows = figures_of(outcomes);
    std::vector<std::size_t> widths(rows.front().size());
    for (const auto& row : rows) {
        for (std::size_t place = 0; place < row.size(); ++place) {
            widths[place] = std::max(widths[place], row[place].size());
        }
    }
    std::string text = describe(trace) + "\n\n";
    for (const auto& row : rows) {
        text += fmt::format("{:<{}}", row.front(), widths.front());
        for (std::size_t place = 1; place < row.size(); ++place) {
            text += fmt::format("  {:>{}}", row[place], widths[place]);
        }
        text += '\n';
    }
    return text;
}

std::string json_report(const Trace& trace, std::span<const Outcome> outcomes) {
    const double bound = utilisation_bound(trace);
    if (outcomes.size() == 1) {
        return json_of(trace, bound, outcomes.front()).text() + '\n';
    }
    Json all = Json::array();
    for (const Outcome& outcome : outcomes) {
        all.append(json_of(trace, bound, outcome));
    }
    return all.text() + '\n';
}

std::string jobs_table(const Trace& trace, const Outcome& outcome,
                       std::span<const std::string> nids) {
    std::string text = "job\tsubmit\tstart\tend\tsize\tnids\n";
    for (std::size_t place = 0; place < trace.jobs.size(); ++place) {
        const TraceJob& job = trace.jobs[place];
        const bool has_run = outcome.starts[place] != never;
        const Time start = outcome.starts[place] - trace.epoch;
        text += fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", job.facts->id, job.submit - trace.epoch,
                            has_run ? start : -1, has_run ? start + job.runtime : -1, job.nodes,
                            nids.empty() ? std::string_view{} : nids[place]);
    }
    return text;
}

}  // namespace cairn::schedule
