// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/variables.hpp"

#include <deque>

#include "common/error.hpp"
#include "sync/lines.hpp"

namespace cairn::sync {
namespace {

constexpr std::string_view notice = "@losf_synced_file_notice@";
constexpr std::size_t longest_name = 256;
constexpr auto nowhere = std::string_view::npos;

std::string substitute(const Variables& variables, std::string_view text) {
    std::string result;
    for (std::size_t at = 0; (at = text.find(variables.begin)) != nowhere;) {
        const std::string_view rest = text.substr(at + variables.begin.size());
        const auto length = rest.substr(0, longest_name + variables.end.size()).find(variables.end);
        const auto found = length == nowhere ? variables.values.end()
                                             : variables.values.find(rest.substr(0, length));
        if (found == variables.values.end()) {
            result += text.substr(0, at + 1);
            text.remove_prefix(at + 1);
        } else {
            result.append(text.substr(0, at)).append(found->second);
            text = rest.substr(length + variables.end.size());
        }
    }
    return result.append(text);
}

std::string header_for(const Variables& variables, std::string_view location) {
    if (variables.header.empty()) {
        throw Error{"it asks for notify_header, which is missing or empty"};
    }
    const Variables place{.values = {{"losf_synced_file_location", std::string{location}}}};
    const std::string header = substitute(variables, substitute(place, variables.header));
    return header.ends_with('\n') ? header : header + '\n';
}

}  // namespace

std::string Variables::expand(std::string text, std::string_view location) const {
    const bool has_notice = text.find(notice) != nowhere;
    if ((!has_notice && (values.empty() || text.find(begin) == nowhere)) ||
        text.find('\0') != nowhere) {
        return text;
    }
    if (!has_notice) {
        return substitute(*this, text);
    }
    std::string result;
    for (const std::string_view line : lines_with_ends(text)) {
        result +=
            line.find(notice) != nowhere ? header_for(*this, location) : substitute(*this, line);
    }
    return result;
}

std::optional<std::string> Variables::contract(const std::string& edited, std::string_view original,
                                               std::string_view location) const {
    // For each line of the expanded text, the lines that gave it, in their order.
    std::map<std::string, std::deque<std::string_view>, std::less<>> origins;
    std::string banner;
    std::string_view banner_line;
    for (const std::string_view line : lines_with_ends(original)) {
        std::string expanded = expand(std::string{line}, location);
        if (line.find(notice) != nowhere) {
            banner = std::move(expanded);
            banner_line = line;
        } else {
            origins[expanded].push_back(line);
        }
    }
    std::string result;
    for (std::string_view rest = edited; !rest.empty();) {
        if (!banner.empty() && rest.starts_with(banner)) {
            result.append(banner_line).append(banner_line.ends_with('\n') ? "" : "\n");
            rest.remove_prefix(banner.size());
            continue;
        }
        const std::string_view line =
            rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
        rest.remove_prefix(line.size());
        if (const auto found = origins.find(line); found == origins.end()) {
            result += line;
        } else {
            result += found->second.front();
            if (found->second.size() > 1) {
                found->second.pop_front();
            }
        }
    }
    return expand(result, location) == edited ? std::optional{result} : std::nullopt;
}

}  // namespace cairn::sync
