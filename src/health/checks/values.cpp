// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/checks/values.hpp"

#include <fmt/core.h>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::health::checks {
namespace {

using Number = std::optional<std::uint64_t>;
__extension__ using Wide = unsigned __int128;

constexpr std::string_view suffixes = "kmgtpe";

std::uint64_t need(Number number, std::string_view text, std::string_view form) {
    if (!number) {
        throw UsageError{fmt::format("{} is not {}", quote(text), form)};
    }
    if (*number > largest_value) {
        throw UsageError{quote(text) + " is too large"};
    }
    return *number;
}

/// DIGITS[.DIGITS] times `factor`, rounded down. A result that is too large stays too large.
Number scale(std::string_view text, std::uint64_t factor) {
    constexpr std::size_t most_decimals = 9;
    const auto parts = split(text, '.');
    const std::string_view decimals = parts.size() == 2 ? parts[1] : "0";
    const Number whole = parse_integer<std::uint64_t>(parts[0]);
    const Number fraction = parse_integer<std::uint64_t>(decimals);
    if (!whole || !fraction || parts.size() > 2 || decimals.size() > most_decimals) {
        return std::nullopt;
    }
    Wide rest = Wide{*fraction} * factor;
    for (std::size_t place = 0; place < decimals.size(); ++place) {
        rest /= 10;
    }
    return static_cast<std::uint64_t>(
        std::min(Wide{*whole} * factor + rest, Wide{largest_value} + 1));
}

/// `kilo` is what the suffix k stands for.
Number with_suffix(std::string_view text, std::uint64_t kilo, std::uint64_t step) {
    const auto position = text.empty() ? std::string_view::npos : suffixes.find(text.back());
    if (position == std::string_view::npos) {
        return scale(text, 1);
    }
    std::uint64_t factor = kilo;
    for (std::size_t at = 0; at < position; ++at) {
        factor *= step;
    }
    return scale(text.substr(0, text.size() - 1), factor);
}

std::string without_last(std::string text, char letter) {
    if (text.ends_with(letter)) {
        text.pop_back();
    }
    return text;
}

}  // namespace

std::uint64_t read_size(std::string_view text) {
    return need(with_suffix(without_last(to_lower(trim(text)), 'b'), 1, 1024), text,
                "a size such as 512k or 32GB");
}

std::uint64_t read_count(std::string_view text) {
    return need(with_suffix(to_lower(trim(text)), 1000, 1000), text, "a count such as 100 or 10k");
}

std::uint64_t read_time(std::string_view text) {
    const std::string lower = to_lower(trim(text));
    const auto mark = lower.find('m');
    const bool has_minutes = mark != std::string::npos;
    const std::string rest = lower.substr(has_minutes ? mark + 1 : 0);
    const std::string_view form = "a time such as 90s or 1m30s";
    const std::uint64_t minutes =
        has_minutes ? need(scale(lower.substr(0, mark), 60), text, form) : 0;
    const std::uint64_t seconds =
        has_minutes && rest.empty() ? 0 : need(scale(without_last(rest, 's'), 1), text, form);
    return need(minutes + seconds, text, form);
}

std::uint64_t read_whole_number(std::string_view text) {
    return need(parse_integer<std::uint64_t>(trim(text)), text, "a whole number");
}

std::uint64_t read_shell_number(std::string_view text) {
    const std::string lower = to_lower(trim(text));
    return need(lower.starts_with("0x")
                    ? parse_integer<std::uint64_t>(lower.substr(2), 16)
                    : parse_integer<std::uint64_t>(lower, lower.starts_with('0') ? 8 : 10),
                text, "a number such as 12, 014 or 0xc");
}

double read_decimal(std::string_view text) {
    constexpr std::uint64_t million = 1'000'000;
    return static_cast<double>(need(scale(trim(text), million), text, "a number")) / million;
}

Limit::Limit(const std::string& given, AmountReader read) : text{trim(given)} {
    if (text.ends_with('%')) {
        percent = read_decimal(without_last(text, '%'));
    } else {
        amount = read(text);
    }
}

std::string format_size(std::uint64_t kilobytes) {
    constexpr std::string_view units = "kMGTPE";
    auto value = static_cast<double>(kilobytes);
    std::size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit) {
        value /= 1024;
    }
    return fmt::format("{:.4g} {}B", value, units[unit]);
}

Words positional(const Words& words, std::size_t least, std::size_t most, std::string_view usage) {
    if (words.size() < least || words.size() > most) {
        throw UsageError{fmt::format("it takes {}", usage)};
    }
    Words all = words;
    all.resize(most);
    return all;
}

std::string absolute_path(const std::string& path) {
    if (!path.starts_with('/')) {
        throw UsageError{quote(path) + " is not an absolute path"};
    }
    return path;
}

std::optional<Mask> optional_mask(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional<Mask>{text};
}

Words words_of(std::string_view text) {
    const auto words = split_words(text);
    return {words.begin(), words.end()};
}

Verdict judge(bool good, const std::string& finding, std::string_view fault) {
    return good ? Verdict{Status::passed, finding}
                : Verdict{Status::failed, fmt::format("{}, {}", finding, fault)};
}

}  // namespace cairn::health::checks
