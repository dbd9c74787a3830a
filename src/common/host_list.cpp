// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

constexpr std::size_t longest_name = 253;

/// Appends `done` followed by each expansion of `rest`.
void expand(const std::string& done, std::string_view rest, std::size_t most,
            std::vector<std::string>& names) {
    const std::size_t open = rest.find('[');
    const std::size_t close = rest.find(']');
    if (done.size() + std::min(open, rest.size()) > longest_name) {
        throw UsageError{fmt::format("a node's name has at most {} letters", longest_name)};
    }
    if (open == std::string_view::npos && close == open) {
        if (names.size() == most) {
            throw UsageError{fmt::format("the list has more than {} nodes", most)};
        }
        names.push_back(done + std::string{rest});
        return;
    }
    if (close == std::string_view::npos || close < open) {
        throw UsageError{fmt::format("{} has a bracket without its mate", quote(rest))};
    }
    const std::string stem = done + std::string{rest.substr(0, open)};
    for (const std::string_view range : split(rest.substr(open + 1, close - open - 1), ',')) {
        const std::size_t width = trim(range.substr(0, range.find('-'))).size();
        for (const Nid number : parse_nid_list(range)) {
            expand(fmt::format("{}{:0{}}", stem, number, width), rest.substr(close + 1), most,
                   names);
        }
    }
}

}  // namespace

std::vector<std::string> expand_hosts(std::string_view text, std::size_t most, Digits digits) {
    constexpr std::string_view separators = ", \t;\"";
    std::vector<std::string> names;
    bool bracketed = false;
    for (std::size_t start = 0, end = 0; end <= text.size(); ++end) {
        if (end < text.size()) {
            bracketed = text[end] == '[' || (bracketed && text[end] != ']');
            if (bracketed || separators.find(text[end]) == std::string_view::npos) {
                continue;
            }
        }
        const std::string item{text.substr(start, end - start)};
        start = end + 1;
        if (!item.empty()) {
            const bool numbers = digits == Digits::nids &&
                                 item.find_first_not_of("0123456789-") == std::string::npos;
            expand("", numbers ? "[" + item + "]" : item, most, names);
        }
    }
    return names;
}

}  // namespace cairn
