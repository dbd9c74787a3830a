// SPDX-License-Identifier: GPL-2.0-or-later
// What came of [placement] and the files that it names, as a text that one daemon leaves to the
// next, in case those files are broken by then.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "placement/layout.hpp"

namespace cairn::placement {

struct Arrangement {
    Layout layout;
    std::optional<Settings::Choice> choose;
};

std::string format_arrangement(const Arrangement& arrangement);

/// Throws a ConfigError that names `file`. Every point lies within the shape.
Arrangement parse_arrangement(std::string_view text, const std::string& file);

}  // namespace cairn::placement
