// SPDX-License-Identifier: GPL-2.0-or-later
// Small operations on text, and the values that users write in files and options.
#pragma once

#include <charconv>
#include <chrono>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

/// Whether `text` has only letters, digits and `marks`, and at least one.
bool is_made_of(std::string_view text, std::string_view marks);

/// "1 file", "2 files"
std::string count_of(std::uint64_t count, std::string_view noun);

/// Splits at every separator and keeps empty pieces. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Splits at runs of white space. The words point into `text`.
std::vector<std::string_view> split_words(std::string_view text);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Splits a file that a user saved into lines: drops a UTF-8 byte order mark and accepts LF, CRLF
/// and CR. Element N is line N+1. Throws a ConfigError naming `file` for UTF-16 or a NUL byte.
std::vector<std::string_view> split_lines(std::string_view text, const std::string& file);

/// A line, trimmed, without a comment that starts at a `#` in front or after white space.
std::string_view without_comment(std::string_view line);

/// Users' text made fit for a message: in double quotes, control bytes escaped, cut if long.
std::string quote(std::string_view text);

/// Users' text as one word of a POSIX shell command.
std::string shell_quote(std::string_view text);

/// Writes `%` and each byte of `special` as %XX.
std::string percent_encode(std::string_view text, std::string_view special);
/// The inverse. A `%` that starts no code stands for itself.
std::string percent_decode(std::string_view text);

/// `; did you mean "NAME"?` for the candidate that `word` most likely misspells, or else "".
/// Without `most_edits`, a long word may be a third wrong.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates,
                         std::optional<std::size_t> most_edits = std::nullopt);

/// The whole of `text` as a number that fits in T.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
    T value{};
    const char* const end = text.data() + text.size();
    const auto [stop, status] = std::from_chars(text.data(), end, value, base);
    if (status != std::errc{} || stop != end) {
        return std::nullopt;
    }
    return value;
}

/// yes, true, on, 1 or no, false, off, 0, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// A whole number with the unit ms, s, m or h; seconds without one. At most a year.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

/// The inverse of parse_duration, in seconds where that is exact: "30 s", "250 ms".
std::string format_duration(std::chrono::milliseconds duration);

/// A null-terminated array of pointers into `strings`, as exec wants it.
std::vector<char*> c_string_array(const std::vector<std::string>& strings);

}  // namespace cairn
