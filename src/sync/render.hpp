// SPDX-License-Identifier: GPL-2.0-or-later
// Results as text and as JSON.
#pragma once

#include <string>

#include "common/json.hpp"
#include "sync/journal.hpp"

namespace cairn::sync {

/// A line for each change, and one that sums up. It names no host, so equal results can be folded.
std::string outcome_text(const Outcome& outcome, bool is_dry);

/// A line for each warning and problem.
Words remark_lines(const Outcome& outcome);

Json outcome_json(const Outcome& outcome, bool is_dry);

/// The journals' entries for the paths in `filter`, the oldest first.
std::string log_text(Tree& tree, const PathFilter& filter, bool as_json, Reporter& report);

}  // namespace cairn::sync
