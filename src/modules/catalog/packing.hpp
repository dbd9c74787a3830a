// SPDX-License-Identifier: GPL-2.0-or-later
// Texts laid end to end, each after its length, as the index stores them.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace cairn::modules {

inline void pack(std::string& out, std::string_view text) {
    const auto length = static_cast<std::uint32_t>(text.size());
    out.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
}

/// Takes the next text off the front. What is cut short gives an empty text and ends `rest`.
inline std::string_view unpack(std::string_view& rest) {
    std::uint32_t length = 0;
    if (rest.size() >= sizeof length) {
        std::memcpy(&length, rest.data(), sizeof length);
    }
    if (rest.size() < sizeof length + length) {
        rest = {};
        return {};
    }
    const std::string_view text = rest.substr(sizeof length, length);
    rest.remove_prefix(sizeof length + length);
    return text;
}

}  // namespace cairn::modules
