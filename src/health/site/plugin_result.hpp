// SPDX-License-Identifier: GPL-2.0-or-later
// The verdict in what a site's own check prints and exits with.
#pragma once

#include <string>
#include <string_view>

#include "common/process.hpp"
#include "health/check.hpp"

namespace cairn::health {

/// Without control characters, and cut between UTF-8 characters if it is long.
std::string tidy_message(std::string_view line);

/// By Nagios's rules, for the program `name`. The message ends at the first of the letters `ends`.
Verdict read_result(const std::string& name, const ProcessResult& result, std::string_view ends);

}  // namespace cairn::health
