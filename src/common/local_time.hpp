// SPDX-License-Identifier: GPL-2.0-or-later
// A moment, for people to read.
#pragma once

#include <array>
#include <ctime>
#include <string>

namespace cairn {

/// "2011-11-14 09:30"
inline std::string local_time(std::time_t time) {
    std::tm parts{};
    std::array<char, 64> text{};
    if (::localtime_r(&time, &parts) == nullptr) {
        return std::to_string(time);
    }
    return {text.data(), std::strftime(text.data(), text.size(), "%F %R", &parts)};
}

}  // namespace cairn
