// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/encoding.hpp"

#include <array>
#include <bit>
#include <cstdint>

namespace cairn::modules {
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

/// One step of FIPS 180-4, section 6.1.2.
void absorb(std::array<std::uint32_t, 5>& state, std::string_view block) {
    std::array<std::uint32_t, 80> words{};
    for (std::size_t i = 0; i < block.size(); ++i) {
        words[i / 4] = words[i / 4] << 8 | static_cast<unsigned char>(block[i]);
    }
    auto [a, b, c, d, e] = state;
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (i >= 16) {
            words[i] = std::rotl(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1);
        }
        const std::uint32_t mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5a827999
                                    : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                                    : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc
                                             : (b ^ c ^ d) + 0xca62c1d6;
        const std::uint32_t next = std::rotl(a, 5) + mixed + e + words[i];
        e = d;
        d = c;
        c = std::rotl(b, 30);
        b = a;
        a = next;
    }
    state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d, state[4] + e};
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

std::string sha1_hex(std::string_view bytes) {
    std::string padded = std::string{bytes} + '\x80';
    padded.append((120 - padded.size() % 64) % 64, '\0');
    for (int shift = 56; shift >= 0; shift -= 8) {
        padded += static_cast<char>(std::uint64_t{bytes.size()} * 8 >> shift);
    }
    std::array<std::uint32_t, 5> state{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    for (std::size_t start = 0; start < padded.size(); start += 64) {
        absorb(state, std::string_view{padded}.substr(start, 64));
    }
    std::string digits;
    for (const std::uint32_t word : state) {
        for (int shift = 28; shift >= 0; shift -= 4) {
            digits += "0123456789abcdef"[word >> shift & 15];
        }
    }
    return digits;
}

}  // namespace cairn::modules
