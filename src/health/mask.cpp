// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/mask.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"
#include "health/mask_cost.hpp"

namespace cairn::health {
namespace {

using Test = std::function<bool(const std::string&)>;

constexpr std::size_t longest_mask = 4096;

bool enclosed(std::string_view text, char first, char last) {
    return text.size() >= 2 && text.front() == first && text.back() == last;
}

std::string_view inner(std::string_view text) {
    return text.substr(1, text.size() - 2);
}

Test regex_test(const std::string& pattern) {
    auto compiled = std::make_unique<regex_t>();
    if (regex_may_be_slow(pattern)) {
        within_budget([&] {
            return ::regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB) == 0;
        });
    }
    if (const int code = ::regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB)) {
        std::array<char, 128> cause{};
        ::regerror(code, compiled.get(), cause.data(), cause.size());
        throw UsageError{cause.data()};
    }
    const std::shared_ptr<regex_t> regex{compiled.release(), [](regex_t* owned) {
                                             ::regfree(owned);
                                             delete owned;
                                         }};
    return [regex](const std::string& subject) {
        return ::regexec(regex.get(), subject.c_str(), 0, nullptr, 0) == 0;
    };
}

/// PREFIX[LOW-HIGH]SUFFIX, or a plain name if `width` is 0.
struct Range {
    std::string prefix;
    std::string suffix;
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    std::size_t width = 0;

    [[nodiscard]] bool holds(std::string_view name) const {
        if (name.size() != prefix.size() + width + suffix.size() || !name.starts_with(prefix) ||
            !name.ends_with(suffix)) {
            return false;
        }
        const auto number = parse_integer<std::uint64_t>(name.substr(prefix.size(), width));
        return width == 0 || (number && *number >= low && *number <= high);
    }
};

void add_ranges(std::string_view item, std::vector<Range>& ranges) {
    const auto open = item.find_first_of("[]");
    if (open == std::string_view::npos && !item.empty()) {
        ranges.push_back({std::string{item}});
        return;
    }
    const auto close = item.find(']');
    if (close == std::string_view::npos || close == open ||
        item.find_first_of("[]", close + 1) != std::string_view::npos) {
        throw UsageError{quote(item) + " is neither a name nor a name with one [LOW-HIGH]"};
    }
    for (const auto text : split(item.substr(open + 1, close - open - 1), ',')) {
        const auto bounds = split(trim(text), '-');
        const auto first = parse_integer<std::uint64_t>(bounds.front());
        const auto last = parse_integer<std::uint64_t>(bounds.back());
        if (!first || !last || bounds.size() > 2) {
            throw UsageError{quote(text) + " is not a range such as 01-20"};
        }
        ranges.push_back({std::string{item.substr(0, open)}, std::string{item.substr(close + 1)},
                          std::min(*first, *last), std::max(*first, *last),
                          std::max(bounds.front().size(), bounds.back().size())});
    }
}

Test list_test(std::string_view list) {
    std::vector<Range> ranges;
    std::size_t start = 0;
    bool in_brackets = false;
    for (std::size_t at = 0; at <= list.size(); ++at) {
        if (at == list.size() || (list[at] == ',' && !in_brackets)) {
            add_ranges(trim(list.substr(start, at - start)), ranges);
            start = at + 1;
        } else if (list[at] == '[' || list[at] == ']') {
            in_brackets = list[at] == '[';
        }
    }
    return [ranges = std::move(ranges)](const std::string& subject) {
        return std::any_of(ranges.begin(), ranges.end(),
                           [&](const Range& range) { return range.holds(subject); });
    };
}

Test make_test(std::string_view pattern) {
    if (pattern.empty() || pattern.size() > longest_mask) {
        throw UsageError{fmt::format("a mask has 1 to {} characters", longest_mask)};
    }
    if (enclosed(pattern, '/', '/')) {
        return regex_test(std::string{inner(pattern)});
    }
    if (enclosed(pattern, '{', '}')) {
        return list_test(inner(pattern));
    }
    if (enclosed(pattern, '@', '@')) {
        throw UsageError{"masks that ask an outside command are not supported"};
    }
    return [glob = std::string{pattern}](const std::string& subject) {
        return ::fnmatch(glob.c_str(), subject.c_str(), FNM_EXTMATCH) == 0;
    };
}

UsageError bad_mask(std::string_view text, const UsageError& cause) {
    return UsageError{fmt::format("bad mask {}: {}", quote(text), cause.what())};
}

std::string_view without_negation(std::string_view text) {
    return text.substr(text.starts_with('!') ? 1 : 0);
}

}  // namespace

Mask::Mask(std::string_view text) : text_{text}, negated_{text.starts_with('!')} {
    try {
        test_ = make_test(without_negation(text));
    } catch (const UsageError& error) {
        throw bad_mask(text, error);
    }
}

Mask Mask::for_hosts(std::string_view text) {
    Mask mask{text};
    const std::string_view pattern = without_negation(text);
    const auto count = [&](char letter) {
        return std::count(pattern.begin(), pattern.end(), letter);
    };
    const auto is_foreign = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) == 0 &&
               std::string_view{"._-*?[]!^:@+()|"}.find(letter) == std::string_view::npos;
    };
    if (!enclosed(pattern, '/', '/') && !enclosed(pattern, '{', '}') &&
        (std::any_of(pattern.begin(), pattern.end(), is_foreign) || count('[') != count(']') ||
         count('(') != count(')'))) {
        throw UsageError{fmt::format(
            "bad mask {}: it can match no host; write gpu*, /^gpu[0-9]+/ or {{n[01-20],login1}}",
            quote(text))};
    }
    // A check's masks are matched under its deadline, but these before any check runs.
    if (enclosed(pattern, '/', '/') ? regex_may_be_slow(inner(pattern))
                                    : glob_may_be_slow(pattern)) {
        mask.test_ = [test = std::move(mask.test_), text = mask.text_](const std::string& host) {
            try {
                return within_budget([&] { return test(host); });
            } catch (const UsageError& error) {
                throw bad_mask(text, error);
            }
        };
    }
    return mask;
}

bool Mask::matches(const std::string& subject) const {
    return test_(subject) != negated_;
}

bool Mask::matches_any(const std::vector<std::string>& names) const {
    return std::any_of(names.begin(), names.end(), std::cref(test_)) != negated_;
}

bool Mask::is_literal() const {
    return !negated_ && !enclosed(text_, '/', '/') &&
           text_.find_first_of("*?[{(\\") == std::string::npos;
}

}  // namespace cairn::health
