// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/encoding.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace cairn {
namespace {

constexpr std::string_view alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr unsigned char skipped = 64;
constexpr unsigned char invalid = 65;

constexpr auto digit_values = [] {
    std::array<unsigned char, 256> values{};
    values.fill(invalid);
    for (std::size_t digit = 0; digit < alphabet.size(); ++digit) {
        values[static_cast<unsigned char>(alphabet[digit])] = static_cast<unsigned char>(digit);
    }
    for (const unsigned char blank : std::string_view{"= \t\r\n"}) {
        values[blank] = skipped;
    }
    return values;
}();

/// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t character_length(std::string_view text) {
    const auto byte = [&](std::size_t i) -> unsigned {
        return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
    };
    const unsigned first = byte(0);
    if (first < 0x80) {
        return 1;
    }
    const unsigned pair = first << 8U | byte(1);
    const bool overlong =
        pair < 0xC280 || (pair >= 0xE000 && pair < 0xE0A0) || (pair >= 0xF000 && pair < 0xF090);
    const bool surrogate = pair >= 0xEDA0 && pair < 0xEE00;
    if (overlong || surrogate || pair >= 0xF490) {
        return 0;
    }
    const std::size_t length = first < 0xE0 ? 2 : (first < 0xF0 ? 3 : 4);
    for (std::size_t i = 1; i < length; ++i) {
        if ((byte(i) & 0xC0U) != 0x80) {
            return 0;
        }
    }
    return length;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '=');
    std::size_t end = 0;
    std::uint32_t bits = 0;
    int held = 0;
    for (const unsigned char byte : bytes) {
        bits = bits << 8 | byte;
        for (held += 8; held >= 6; held -= 6) {
            text[end++] = alphabet[bits >> (held - 6) & 63];
        }
    }
    if (held > 0) {
        text[end] = alphabet[bits << (6 - held) & 63];
    }
    return text;
}

std::optional<std::string> from_base64(std::string_view text) {
    std::string bytes;
    bytes.reserve(text.size() * 3 / 4);
    std::uint32_t bits = 0;
    int held = 0;
    for (const unsigned char letter : text) {
        const unsigned char digit = digit_values[letter];
        if (digit == invalid) {
            return std::nullopt;
        }
        if (digit != skipped) {
            bits = bits << 6 | digit;
            held += 6;
        }
        if (held >= 8) {
            held -= 8;
            bytes += static_cast<char>(bits >> held);
        }
    }
    return bytes;
}

bool is_utf8(std::string_view bytes) {
    for (std::size_t length = 1; length > 0 && !bytes.empty(); bytes.remove_prefix(length)) {
        // Most text is ASCII, which is told eight bytes at a time.
        std::uint64_t word = 0x80;
        if (bytes.size() >= sizeof word) {
            std::memcpy(&word, bytes.data(), sizeof word);
        }
        length = (word & 0x8080808080808080) == 0 ? sizeof word : character_length(bytes);
    }
    return bytes.empty();
}

std::string as_utf8(std::string_view bytes) {
    if (is_utf8(bytes)) {
        return std::string{bytes};
    }
    std::string valid;
    while (!bytes.empty()) {
        const std::size_t length = character_length(bytes);
        valid += length == 0 ? "\xEF\xBF\xBD" : bytes.substr(0, length);
        bytes.remove_prefix(length == 0 ? 1 : length);
    }
    return valid;
}

std::string one_line(std::string_view bytes) {
    std::string line;
    for (const char letter : as_utf8(bytes)) {
        const auto byte = static_cast<unsigned char>(letter);
        if (line.ends_with('\xC2') && byte < 0xA0) {
            line.back() = ' ';
        } else {
            line += byte < ' ' || byte == 0x7F ? ' ' : letter;
        }
    }
    return line;
}

std::string escape_markup(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        if (std::string_view{"&<>\"'"}.find(letter) != std::string_view::npos) {
            escaped += fmt::format("&#{};", int{letter});
        } else {
            escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
        }
    }
    return escaped;
}

}  // namespace cairn
