// SPDX-License-Identifier: GPL-2.0-or-later
// The C library's regcomp, regexec and fnmatch can take years on a short pattern, and cannot be
// interrupted. So a pattern that is not plainly harmless is tried in a child.
#pragma once

#include <functional>
#include <string_view>

namespace cairn::health {

/// Throws a UsageError if the pattern is too large to be tried.
bool regex_may_be_slow(std::string_view pattern);

bool glob_may_be_slow(std::string_view pattern);

/// What `work` returns in a child. Throws a UsageError if it takes too much CPU time, which a busy
/// node does not add to.
bool within_budget(const std::function<bool()>& work);

}  // namespace cairn::health
