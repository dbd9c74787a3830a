// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/host_list.hpp"

#include <fmt/core.h>

#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

constexpr std::size_t longest_name = 253;
constexpr std::size_t most_letters = 32'000'000;

using Names = std::vector<std::string>;

/// The work is in proportion to the text and to the names that it gives, however it is bracketed.
class Expansion {
  public:
    explicit Expansion(std::size_t most) : most_{most} {}

    void add(std::string_view item) {
        Names stems{""};
        // What follows every stem.
        std::string text;
        while (item.find_first_of("[]") != std::string_view::npos) {
            const std::size_t open = item.find('[');
            const std::size_t close = item.find(']');
            if (close == std::string_view::npos || close < open) {
                throw UsageError{fmt::format("{} has a bracket without its mate", quote(item))};
            }
            text += item.substr(0, open);
            const Names numbers = numbers_in(item.substr(open + 1, close - open - 1));
            if (numbers.size() == 1) {
                text += numbers.front();
            } else {
                stems = combine(stems, std::exchange(text, ""), numbers);
            }
            item.remove_prefix(close + 1);
        }
        for (std::string& name : combine(stems, text.append(item), {""})) {
            letters_ += name.size();
            names_.push_back(std::move(name));
        }
    }

    Names take() { return std::move(names_); }

  private:
    /// Appends to `more`, which is on its way to the list and takes `letters` there.
    void append(Names& more, std::size_t& letters, std::string name) const {
        letters += name.size();
        if (name.size() > longest_name) {
            throw UsageError{fmt::format("a node's name has at most {} letters", longest_name)};
        }
        if (names_.size() + more.size() == most_) {
            throw UsageError{fmt::format("the list has more than {} nodes", most_)};
        }
        if (letters_ + letters > most_letters) {
            throw UsageError{
                fmt::format("the list's names have more than {} letters", most_letters)};
        }
        more.push_back(std::move(name));
    }

    [[nodiscard]] Names numbers_in(std::string_view ranges) const {
        Names numbers;
        std::size_t letters = 0;
        for (const std::string_view range : split(ranges, ',')) {
            const std::size_t width = trim(range.substr(0, range.find('-'))).size();
            for (const Nid number : parse_nid_list(range)) {
                append(numbers, letters, fmt::format("{:0{}}", number, width));
            }
        }
        return numbers;
    }

    [[nodiscard]] Names combine(const Names& stems, const std::string& text,
                                const Names& ends) const {
        Names joined;
        std::size_t letters = 0;
        for (const std::string& stem : stems) {
            for (const std::string& end : ends) {
                append(joined, letters, fmt::format("{}{}{}", stem, text, end));
            }
        }
        return joined;
    }

    std::size_t most_;
    Names names_;
    std::size_t letters_ = 0;
};

}  // namespace

std::vector<std::string> expand_hosts(std::string_view text, std::size_t most, Digits digits) {
    constexpr std::string_view separators = ", \t;\"";
    Expansion expansion{most};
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
            expansion.add(numbers ? "[" + item + "]" : item);
        }
    }
    return expansion.take();
}

}  // namespace cairn
