// SPDX-License-Identifier: GPL-2.0-or-later
// A moment, for people to read.
#pragma once

#include <array>
#include <ctime>
#include <string>

namespace cairn {

/// "2011-11-14 09:30", or in another of strftime's formats.
inline std::string local_time(std::time_t time, const char* format = "%F %R") {
    std::tm parts{};
    if (::localtime_r(&time, &parts) == nullptr) {
        return std::to_string(time);
    }
    std::array<char, 64> text{};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
#pragma GCC diagnostic pop
}

}  // namespace cairn
