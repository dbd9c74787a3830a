// SPDX-License-Identifier: GPL-2.0-or-later
// An option whose value is a length of time.
#pragma once

#include <fmt/core.h>

#include <chrono>
#include <string>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::cli {

/// `otherwise` for an empty text. Only --wait may be 0. Throws a UsageError that names the option.
inline std::chrono::milliseconds time_option(std::string_view name, const std::string& text,
                                             std::chrono::milliseconds otherwise) {
    const auto time = text.empty() ? otherwise : parse_duration(text);
    if (!time || (time->count() == 0 && name != "--wait")) {
        throw UsageError{fmt::format("{}: {} is not a time such as 30s", name, quote(text))};
    }
    return *time;
}

}  // namespace cairn::cli
