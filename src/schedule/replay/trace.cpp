// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/replay/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/error.hpp"
#include "common/gzip.hpp"
#include "common/text.hpp"
#include "schedule/replay/formats.hpp"

namespace cairn::schedule {
namespace {

constexpr std::size_t largest_text = std::size_t{1} << 30;
constexpr std::size_t most_lines = 20'000'000;

bool is_swf(std::string_view first_line) {
    return first_line.starts_with(';') || (first_line.find_first_of("-0123456789") == 0 &&
                                           first_line.find('|') == std::string::npos);
}

}  // namespace

std::optional<std::int64_t> parse_rounded(std::string_view text, double factor) {
    double value = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, status] = std::from_chars(text.data(), end, value);
    if (status != std::errc{} || stop != end || std::isnan(value) ||
        std::abs(value * factor) > largest_value) {
        return std::nullopt;
    }
    return std::llround(value * factor);
}

void add_row(Trace& trace, Row row) {
    if (row.size <= 0) {
        ++trace.notes["left out: no size"];
    } else if (row.size > trace.nodes) {
        ++trace.notes["left out: larger than the machine"];
    } else if (row.runtime <= 0) {
        ++trace.notes["left out: no runtime"];
    } else {
        trace.records->push_back(std::move(row.record));
        trace.jobs.push_back({.id = trace.records->size() - 1,
                              .submit = row.submit,
                              .runtime = std::min(row.runtime, row.limit),
                              .limit = row.limit,
                              .nodes = static_cast<int>(row.size),
                              .facts = &trace.records->back().facts});
    }
}

double Trace::offered_load() const {
    double work = 0;
    for (const TraceJob& job : jobs) {
        work += static_cast<double>(job.runtime) * job.nodes;
    }
    return span() == 0 ? 0 : work / (static_cast<double>(span()) * nodes);
}

void Trace::keep_first(std::size_t count) {
    jobs.resize(std::clamp<std::size_t>(count, 1, jobs.size()));
}

void Trace::scale_to_machine(int new_nodes) {
    for (TraceJob& job : jobs) {
        job.nodes = std::max(1, static_cast<int>(std::lround(1.0 * job.nodes * new_nodes / nodes)));
    }
    has_real_starts = has_real_starts && new_nodes == nodes;
    nodes = new_nodes;
    unit = "nodes";
}

void Trace::scale_to_load(double load) {
    if (span() == 0) {
        throw UsageError{name + ": all jobs are submitted at once, so no load can be set"};
    }
    const double factor = offered_load() / load;
    const Time first = jobs.front().submit;
    for (TraceJob& job : jobs) {
        job.submit = first + std::llround(static_cast<double>(job.submit - first) * factor);
    }
    has_real_starts = false;
}

Trace parse_trace(std::string_view text, const std::string& name, const TraceOptions& options) {
    if (std::count(text.begin(), text.end(), text.find('\n') == text.npos ? '\r' : '\n') >
        std::ptrdiff_t{most_lines}) {
        throw ConfigError{{name}, fmt::format("a trace has at most {} lines", most_lines)};
    }
    std::vector<std::string_view> lines = split_lines(text, name);
    for (std::string_view& line : lines) {
        line = trim(line).starts_with('#') ? "" : trim(line);
    }
    const auto first = std::ranges::find_if_not(lines, &std::string_view::empty);
    if (first == lines.end()) {
        throw ConfigError{{name}, "the file is empty"};
    }
    Trace trace{.name = name};
    (is_swf(*first) ? read_swf : read_sacct)(lines, options, trace);
    if (trace.jobs.empty()) {
        std::string cause = "there is no job to replay";
        for (const auto& [note, count] : trace.notes) {
            cause += fmt::format("; {} {}", count, note);
        }
        throw ConfigError{{name}, cause};
    }
    std::ranges::stable_sort(trace.jobs, {}, &TraceJob::submit);
    return trace;
}

Trace read_trace(const std::string& path, const TraceOptions& options) {
    const std::string name = path == "-" ? "standard input" : path;
    std::string text;
    try {
        GzipReader file{path};
        std::string buffer(std::size_t{1} << 16, '\0');
        std::size_t lines = 0;
        while (const std::size_t count = file.read(buffer)) {
            if (text.size() + count > largest_text) {
                throw ConfigError{{name}, "a trace holds at most 1 GiB of text"};
            }
            text.append(buffer, 0, count);
            lines +=
                static_cast<std::size_t>(std::count(buffer.data(), buffer.data() + count, '\n'));
            if (buffer.find('\0') < count || lines > most_lines) {
                break;  // It is no text or too long, as parse_trace will say.
            }
        }
    } catch (const Error& error) {
        throw UsageError{error.what()};
    }
    return parse_trace(text, name, options);
}

}  // namespace cairn::schedule
