// SPDX-License-Identifier: GPL-2.0-or-later
// What has changed between two dumps of a shell, as statements of a modulefile.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::modules {

using Statements = std::vector<std::string>;

/// A dump is records that end in a NUL. A record without a `=` names the kind of those after it:
/// variables, aliases, functions, completions or exported functions. The record "-" parts two
/// dumps. Nothing unless there are just two.
std::optional<Statements> statements_in_dumps(std::string_view dumps);

}  // namespace cairn::modules
