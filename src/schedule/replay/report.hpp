// SPDX-License-Identifier: GPL-2.0-or-later
// The outcomes of one trace, side by side, for people and for programs.
#pragma once

#include "schedule/replay/outcome.hpp"

namespace cairn::schedule {

/// "4.25 h", or "-" if the group has no jobs.
std::string format_hours(double value, const Waits& group);

/// "28481 jobs over 339.9 days on 100 processors, at load 0.686"
std::string describe(const Trace& trace);

/// The trace's notes, a sentence each.
std::vector<std::string> notes_of(const Trace& trace);

/// A row of titles, and then one row for each outcome.
std::vector<std::vector<std::string>> figures_of(std::span<const Outcome> outcomes);

std::string text_report(const Trace& trace, std::span<const Outcome> outcomes);

/// One flat object for one outcome, and an array of them for more.
std::string json_report(const Trace& trace, std::span<const Outcome> outcomes);

/// A page with plots, which needs no other file.
std::string html_report(const Trace& trace, std::span<const Outcome> outcomes);

/// A line for each job. `nids` is empty, or has each job's as text.
std::string jobs_table(const Trace& trace, const Outcome& outcome,
                       std::span<const std::string> nids);

}  // namespace cairn::schedule
