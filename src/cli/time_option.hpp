// SPDX-License-Identifier: GPL-2.0-or-later
// An option whose value is a length of time.
#pragma once

#include <fmt/core.h>

#include <chrono>
#include <string>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::cli {

/// As parse_duration, and with the unit d; `otherwise` for an empty text. Only --wait and --grace
/// may be 0. Throws a UsageError that names the option.
inline std::chrono::milliseconds time_option(std::string_view name, const std::string& text,
                                             std::chrono::milliseconds otherwise) {
    const auto days = to_lower(text).ends_with('d')
                          ? parse_integer<std::uint16_t>(trim(text.substr(0, text.size() - 1)))
                          : std::nullopt;
    const auto time = text.empty() ? otherwise
                      : days       ? std::chrono::days{*days}
                                   : parse_duration(text);
    if (!time || (time->count() == 0 && name != "--wait" && name != "--grace")) {
        throw UsageError{
            fmt::format("{}: {} is not a time such as 30s, 5m, 12h or 7d", name, quote(text))};
    }
    return *time;
}

}  // namespace cairn::cli
