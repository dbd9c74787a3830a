// SPDX-License-Identifier: GPL-2.0-or-later
// The report as a page.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/encoding.hpp"
#include "schedule/replay/plot.hpp"
#include "schedule/replay/report.hpp"

namespace cairn::schedule {
namespace {

using Outcomes = std::span<const Outcome>;
using Rows = std::vector<std::vector<std::string>>;

constexpr int points = 120;
constexpr std::size_t most_owners = 15;

constexpr std::string_view style = R"(
body { font: 15px/1.45 sans-serif; color: #222; background: #fff; max-width: 60em; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; overflow-wrap: anywhere } h2 { font-size: 1.15em; margin: 1.8em 0 .2em } p { margin: .4em 0 }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { padding: .3em .8em; text-align: right; border-bottom: 1px solid #ddd }
tr > :first-child { text-align: left; padding-left: 0 }
i { display: inline-block; width: .8em; height: .8em; margin-right: .35em } span { margin-right: 1.3em }
section { break-inside: avoid } svg { width: 100% }
)";

std::string table(const Rows& rows) {
    std::string html = "<table>\n";
    for (const auto& row : rows) {
        html += "<tr>";
        for (const std::string& cell : row) {
            html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td",
                                escape_markup(cell));
        }
        html += "</tr>\n";
    }
    return html + "</table>\n";
}

/// The mean, in each of `points` equal parts of the trace's span, of what its jobs add up to.
class Timeline {
  public:
    explicit Timeline(const Trace& trace)
        : first_{trace.jobs.front().submit},
          part_{static_cast<double>(std::max<Time>(trace.span(), 1)) / points} {}

    void add(Time from, Time until, double amount) {
        const double begin = place_of(from);
        const double end = place_of(until);
        for (auto part = static_cast<int>(begin); part < end; ++part) {
            means[part] +=
                amount * (std::min<double>(end, part + 1) - std::max<double>(begin, part));
        }
    }

    std::vector<double> means = std::vector<double>(points);

  private:
    [[nodiscard]] double place_of(Time time) const {
        return std::clamp<double>(static_cast<double>(time - first_) / part_, 0, points);
    }

    Time first_;
    double part_;
};

/// `enter` adds a job with its start to a Timeline.
std::string over_time(const Trace& trace, Outcomes outcomes, std::string y_title, auto enter) {
    const bool in_days = trace.span() > 3 * day;
    Plot plot{in_days ? "days since the first submit" : "hours since the first submit",
              std::move(y_title)};
    for (const Outcome& outcome : outcomes) {
        Timeline timeline{trace};
        for (std::size_t place = 0; place < trace.jobs.size(); ++place) {
            enter(timeline, trace.jobs[place], outcome.starts[place]);
        }
        plot.series.push_back(std::move(timeline.means));
    }
    return line_plot(plot, ticks_up_to(static_cast<double>(trace.span()) /
                                       static_cast<double>(in_days ? day : hour)));
}

std::string spread_of_waits(const Trace& trace, Outcomes outcomes) {
    Time longest = hour;
    for (const Outcome& outcome : outcomes) {
        longest = std::max<Time>(longest, std::llround(outcome.all.longest * hour));
    }
    const auto place_of = [&](Time wait) {
        return std::log(static_cast<double>(std::max<Time>(wait, 1))) /
               std::log(static_cast<double>(longest));
    };
    Plot plot{"wait, on a logarithmic scale", "% of the jobs"};
    for (const Outcome& outcome : outcomes) {
        std::vector<double>& shares = plot.series.emplace_back(points + 1);
        for (std::size_t place = 0; place < trace.jobs.size(); ++place) {
            if (const Time start = outcome.starts[place]; start != never) {
                const double part = std::ceil(place_of(start - trace.jobs[place].submit) * points);
                shares.at(static_cast<std::size_t>(part)) +=
                    100 / static_cast<double>(trace.jobs.size());
            }
        }
        std::partial_sum(shares.begin(), shares.end(), shares.begin());
    }
    std::vector<Tick> ticks;
    for (const auto& [wait, name] : {std::pair{Time{1}, "1 s"},
                                     {10, "10 s"},
                                     {minute, "1 min"},
                                     {10 * minute, "10 min"},
                                     {hour, "1 h"},
                                     {6 * hour, "6 h"},
                                     {day, "1 day"},
                                     {7 * day, "1 week"},
                                     {30 * day, "30 days"}}) {
        if (wait <= longest) {
            ticks.push_back({place_of(wait), name});
        }
    }
    return line_plot(plot, ticks);
}

/// For each value of `key_of`, the waits under each policy.
template <typename KeyOf>
auto waits_by(const Trace& trace, Outcomes outcomes, KeyOf key_of) {
    std::map<std::invoke_result_t<KeyOf, const TraceJob&>, std::vector<Waits>> groups;
    for (std::size_t place = 0; place < trace.jobs.size(); ++place) {
        const TraceJob& job = trace.jobs[place];
        auto& waits = groups.try_emplace(key_of(job), outcomes.size()).first->second;
        for (std::size_t each = 0; each < outcomes.size(); ++each) {
            if (const Time start = outcomes[each].starts[place]; start != never) {
                waits[each].add(start - job.submit);
            }
        }
    }
    return groups;
}

/// The key of a group is its rank and its name.
using Group = std::pair<Time, std::string>;

std::string mean_waits(const Trace& trace, Outcomes outcomes, std::string x_title, auto group_of) {
    Plot plot{std::move(x_title), "mean wait in hours"};
    plot.series.resize(outcomes.size());
    std::vector<std::string> names;
    for (const auto& [group, waits] : waits_by(trace, outcomes, group_of)) {
        names.push_back(group.second);
        for (std::size_t each = 0; each < outcomes.size(); ++each) {
            plot.series[each].push_back(waits[each].mean());
        }
    }
    return bar_plot(plot, names);
}

Group size_group(int job_nodes, int machine_nodes) {
    for (const int parts : {2, 4, 8, 16, 32, 64}) {
        if (std::int64_t{job_nodes} * parts >= machine_nodes) {
            return {-parts,
                    parts == 2 ? "1/2 and more" : fmt::format("1/{} to 1/{}", parts, parts / 2)};
        }
    }
    return {-never, "under 1/64"};
}

Group limit_group(const TraceJob& job) {
    for (const Time limit : {15 * minute, hour, 4 * hour, 12 * hour, day, 3 * day}) {
        if (job.limit <= limit) {
            return {limit, limit < hour ? "up to 15 min" : fmt::format("up to {} h", limit / hour)};
        }
    }
    return {never, "longer"};
}

/// Empty if the trace tells no two apart.
std::string by_owner(const Trace& trace, Outcomes outcomes, std::string_view kind,
                     std::string Facts::*field) {
    const auto owner_of = [&](const TraceJob& job) { return std::string_view{job.facts->*field}; };
    std::map<std::string_view, double> work;
    double total = 0;
    for (const TraceJob& job : trace.jobs) {
        const double area = static_cast<double>(job.runtime) * job.nodes;
        work[owner_of(job)] += area;
        total += area;
    }
    if (work.size() < 2) {
        return "";
    }
    std::vector<std::pair<std::string_view, double>> owners{work.begin(), work.end()};
    std::stable_sort(owners.begin(), owners.end(),
                     [](const auto& a, const auto& b) { return a.second > b.second; });
    owners.resize(std::min(owners.size(), most_owners));
    const auto waits = waits_by(trace, outcomes, owner_of);
    Rows rows{{"Name", "Share of the work"}};
    for (const Outcome& outcome : outcomes) {
        rows.front().push_back(outcome.policy);
    }
    for (const auto& [owner, area] : owners) {
        auto& row = rows.emplace_back();
        row.emplace_back(owner.empty() ? "(none)" : owner);
        row.push_back(fmt::format("{:.1f}%", 100 * area / total));
        for (const Waits& group : waits.at(owner)) {
            row.push_back(format_hours(group.mean(), group));
        }
    }
    return fmt::format("<section><h2>Mean wait of the busiest {}</h2>\n{}</section>\n", kind,
                       table(rows));
}

std::string plots(const Trace& trace, Outcomes outcomes) {
    std::string legend;
    for (std::size_t each = 0; each < outcomes.size(); ++each) {
        legend += fmt::format("<span><i style='background:{}'></i>{}</span> ", colour_of(each),
                              escape_markup(outcomes[each].policy));
    }
    std::string html;
    const auto add = [&](std::string_view title, const std::string& svg) {
        html += fmt::format("<section><h2>{}</h2>\n<p>{}</p>\n{}</section>\n", title, legend, svg);
    };
    add("Wait by the job's size",
        mean_waits(trace, outcomes, "share of the machine",
                   [&](const TraceJob& job) { return size_group(job.nodes, trace.nodes); }));
    add("Wait by the job's time limit", mean_waits(trace, outcomes, "time limit", limit_group));
    add("Jobs that start within a given wait", spread_of_waits(trace, outcomes));
    add("Utilisation", over_time(trace, outcomes, "% of the machine",
                                 [&](Timeline& timeline, const TraceJob& job, Time start) {
                                     timeline.add(start, start + job.runtime,
                                                  100.0 * job.nodes / trace.nodes);
                                 }));
    add("Work that waits", over_time(trace, outcomes, "hours of the whole machine",
                                     [&](Timeline& timeline, const TraceJob& job, Time start) {
                                         timeline.add(job.submit, start,
                                                      static_cast<double>(job.runtime) / hour *
                                                          job.nodes / trace.nodes);
                                     }));
    return html;
}

}  // namespace

std::string html_report(const Trace& trace, std::span<const Outcome> outcomes) {
    std::string html = fmt::format(
        "<!DOCTYPE html>\n<html lang='en'>\n<head><meta charset='utf-8'/>"
        "<meta name='viewport' content='width=device-width'/>\n<title>{0}</title>\n"
        "<style>{1}</style></head>\n<body>\n<h1>{0}</h1>\n<p>{2}.</p>\n",
        escape_markup("Replay of " + trace.name), style, describe(trace));
    for (const std::string& note : notes_of(trace)) {
        html += fmt::format("<p>{}.</p>\n", escape_markup(note));
    }
    html += table(figures_of(outcomes));
    html += fmt::format(
        "<p>Utilisation counts from the first submit to the last; no schedule of these jobs can "
        "exceed {:.2f}%. Slowdown is the mean of (wait + runtime) / runtime, at least 1, with no "
        "divisor under 10 s. A large job takes a quarter of the machine or more.</p>\n",
        100 * utilisation_bound(trace));
    return html + plots(trace, outcomes) +
           by_owner(trace, outcomes, "partitions", &Facts::partition) +
           by_owner(trace, outcomes, "accounts", &Facts::account) +
           by_owner(trace, outcomes, "users", &Facts::user) + "</body>\n</html>\n";
}

}  // namespace cairn::schedule
