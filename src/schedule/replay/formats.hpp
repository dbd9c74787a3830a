// SPDX-License-Identifier: GPL-2.0-or-later
// The reader of each format, and what they share. Only parse_trace calls them.
#pragma once

#include "schedule/replay/trace.hpp"

namespace cairn::schedule {

/// No time or count in a trace is larger, so that sums of them cannot overflow.
constexpr std::int64_t largest_value = 9'999'999'999;

/// A job as the file has it, whether or not it can be replayed.
struct Row {
    Time submit = 0;
    Time runtime = 0;
    Time limit = 0;
    std::int64_t size = 0;
    Trace::Record record;
};

/// Adds the job, or a note on why not. The trace's `nodes` must be set, and `row.limit` above 0
/// if the job has run.
void add_row(Trace& trace, Row row);

/// A decimal number times `factor`, rounded. Nothing if it is none, or beyond largest_value.
std::optional<std::int64_t> parse_rounded(std::string_view text, double factor = 1);

/// Element N of `lines` is line N+1, trimmed, and empty for a comment that starts with `#`.
void read_swf(std::span<const std::string_view> lines, const TraceOptions& options, Trace& trace);
void read_sacct(std::span<const std::string_view> lines, const TraceOptions& options, Trace& trace);

}  // namespace cairn::schedule
