// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "common/error.hpp"

namespace cairn {
namespace {

constexpr std::string_view white_space = " \t\r\n\v\f";

char lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i <= to.size(); ++i) {
            const std::size_t replace = diagonal + (lower(letter) == lower(to[i - 1]) ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replace, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
    const auto first = text.find_first_not_of(white_space);
    if (first == std::string_view::npos) {
        return text.substr(0, 0);
    }
    return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::string to_lower(std::string_view text) {
    std::string result{text};
    std::transform(result.begin(), result.end(), result.begin(), lower);
    return result;
}

bool is_made_of(std::string_view text, std::string_view marks) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [&](char letter) {
        return (lower(letter) >= 'a' && lower(letter) <= 'z') || (letter >= '0' && letter <= '9') ||
               marks.find(letter) != std::string_view::npos;
    });
}

std::string count_of(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                      [](char a, char b) { return lower(a) == lower(b); });
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (;;) {
        const auto end = text.find(separator);
        pieces.push_back(text.substr(0, end));
        if (end == std::string_view::npos) {
            return pieces;
        }
        text.remove_prefix(end + 1);
    }
}

std::vector<std::string_view> split_words(std::string_view text) {
    std::vector<std::string_view> words;
    for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size()))) {
        words.push_back(text.substr(0, text.find_first_of(white_space)));
    }
    return words;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string result;
    for (const auto& piece : pieces) {
        if (&piece != pieces.data()) {
            result += separator;
        }
        result += piece;
    }
    return result;
}

std::vector<std::string_view> split_lines(std::string_view text, const std::string& file) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        throw ConfigError{{file, 1}, "the file is saved as UTF-16; save it as UTF-8"};
    }
    if (text.starts_with("\xEF\xBB\xBF")) {
        text.remove_prefix(3);
    }
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        const auto end = static_cast<std::size_t>(
            std::find_if(text.begin(), text.end(),
                         [](char letter) { return letter == '\n' || letter == '\r'; }) -
            text.begin());
        lines.push_back(text.substr(0, end));
        if (lines.back().find('\0') != std::string_view::npos) {
            throw ConfigError{{file, static_cast<int>(lines.size())},
                              "the line holds a NUL byte; save the file as UTF-8 text"};
        }
        text.remove_prefix(end);
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    }
    return lines;
}

std::string quote(std::string_view text) {
    constexpr std::size_t longest = 200;
    std::string result = "\"";
    for (const char letter : text.substr(0, longest)) {
        const auto byte = static_cast<unsigned char>(letter);
        if (byte < 0x20 || byte == 0x7F) {
            result += fmt::format("\\x{:02x}", byte);
            continue;
        }
        if (letter == '"' || letter == '\\') {
            result += '\\';
        }
        result += letter;
        // It would pass for a space, and hide what is wrong with the text.
        if (constexpr std::string_view no_break_space = "\xC2\xA0";
            result.ends_with(no_break_space)) {
            result.replace(result.size() - no_break_space.size(), no_break_space.size(), "\\u00a0");
        }
    }
    return result + (text.size() > longest ? "...\"" : "\"");
}

std::string shell_quote(std::string_view text) {
    std::string result = "'";
    for (const char letter : text) {
        result += letter == '\'' ? std::string{"'\\''"} : std::string{letter};
    }
    return result + "'";
}

std::string_view without_comment(std::string_view line) {
    const auto end = line.starts_with('#') ? 0 : std::min(line.find(" #"), line.find("\t#"));
    return trim(line.substr(0, end));
}

std::string percent_encode(std::string_view text, std::string_view special) {
    std::string result;
    for (const char letter : text) {
        if (letter == '%' || special.find(letter) != std::string_view::npos) {
            result += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
        } else {
            result += letter;
        }
    }
    return result;
}

std::string percent_decode(std::string_view text) {
    std::string result{text.substr(0, text.find('%'))};
    for (text.remove_prefix(result.size()); !text.empty(); text.remove_prefix(1)) {
        const auto code = text.size() >= 3 && text.front() == '%'
                              ? parse_integer<unsigned char>(text.substr(1, 2), 16)
                              : std::nullopt;
        result += code ? static_cast<char>(*code) : text.front();
        text.remove_prefix(code ? 2 : 0);
    }
    return result;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates,
                         std::optional<std::size_t> most_edits) {
    constexpr std::size_t longest_name = 100;
    if (word.size() > longest_name) {
        return {};
    }
    const std::string* best = nullptr;
    std::size_t best_distance = most_edits.value_or(std::max<std::size_t>(2, word.size() / 3)) + 1;
    for (const auto& candidate : candidates) {
        const std::size_t distance = edit_distance(word, candidate);
        if (distance < best_distance && distance < candidate.size()) {
            best = &candidate;
            best_distance = distance;
        }
    }
    return best == nullptr ? "" : fmt::format("; did you mean {}?", quote(*best));
}

std::optional<bool> parse_boolean(std::string_view text) {
    const std::string word = to_lower(text);
    if (word == "yes" || word == "true" || word == "on" || word == "1") {
        return true;
    }
    if (word == "no" || word == "false" || word == "off" || word == "0") {
        return false;
    }
    return std::nullopt;
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
    using std::chrono::milliseconds;
    constexpr std::array<std::pair<std::string_view, std::int64_t>, 5> units{
        {{"ms", 1}, {"", 1000}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}}};
    const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto count = parse_integer<std::uint32_t>(text.substr(0, digits));
    for (const auto& [unit, factor] : units) {
        if (count && equal_ignoring_case(trim(text.substr(digits)), unit) &&
            milliseconds{*count * factor} <= std::chrono::years{1}) {
            return milliseconds{*count * factor};
        }
    }
    return std::nullopt;
}

std::string format_duration(std::chrono::milliseconds duration) {
    return duration.count() % 1000 == 0 ? fmt::format("{} s", duration.count() / 1000)
                                        : fmt::format("{} ms", duration.count());
}

std::vector<char*> c_string_array(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const auto& text : strings) {
        pointers.push_back(const_cast<char*>(text.c_str()));
    }
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace cairn
