// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once
#include <cstdint>

namespace cairn {

constexpr std::uint64_t divide_up(std::uint64_t whole, std::uint64_t parts) {
    return whole / parts + (whole % parts == 0 ? 0 : 1);
}

}  // namespace cairn
