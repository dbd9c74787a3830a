// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/spans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"
#include "placement/hosts.hpp"

namespace cairn::placement {

SwitchLevel::SwitchLevel(std::string_view listing, int level, std::size_t most) {
    const std::string wanted = "Level=" + std::to_string(level);
    constexpr std::string_view nodes_key = "Nodes=";
    // In a fat tree, many switches have the same list.
    std::set<std::string_view> lists;
    std::size_t listed = 0;
    for (const std::string_view line : split(listing, '\n')) {
        const auto words = split_words(line);
        const auto nodes = std::find_if(words.begin(), words.end(),
                                        [&](auto word) { return word.starts_with(nodes_key); });
        if (nodes == words.end() || std::find(words.begin(), words.end(), wanted) == words.end() ||
            !lists.insert(*nodes).second) {
            continue;
        }
        const std::size_t before = switch_of_.size();
        for (std::string& name : expand_hosts(nodes->substr(nodes_key.size()), most)) {
            if (++listed > most) {
                throw UsageError{
                    fmt::format("the switches of level {} list more than {} nodes", level, most)};
            }
            switch_of_.emplace(std::move(name), widths_.size());
        }
        if (switch_of_.size() > before) {
            widths_.push_back(switch_of_.size() - before);
        }
    }
    std::sort(widths_.begin(), widths_.end(), std::greater{});
}

Span SwitchLevel::span_of(const std::vector<std::string>& nodes) const {
    std::set<std::size_t> used;
    std::size_t left = 0;
    for (const std::string& name : nodes) {
        if (const auto found = switch_of_.find(name); found != switch_of_.end()) {
            used.insert(found->second);
            ++left;
        }
    }
    Span span{.used = used.size()};
    for (; left > 0 && span.fewest < widths_.size(); ++span.fewest) {
        left -= std::min(left, widths_[span.fewest]);
    }
    return span;
}

}  // namespace cairn::placement
