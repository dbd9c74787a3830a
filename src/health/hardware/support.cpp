// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/hardware/support.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::health::hardware {

std::optional<std::string> read_attribute(const std::string& path) {
    constexpr std::size_t largest_page = 65536;
    try {
        return std::string{trim(read_file(path, largest_page))};
    } catch (const SystemError&) {
        return std::nullopt;
    }
}

std::optional<double> read_figure(const std::string& path) {
    const std::string text = read_attribute(path).value_or("");
    double figure = 0;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), figure);
    const bool is_sound = result.ec == std::errc{} && figure >= 0 && figure < 1e15;
    return is_sound ? std::optional{figure} : std::nullopt;
}

std::optional<std::uint64_t> read_counter(const std::string& path) {
    return parse_integer<std::uint64_t>(read_attribute(path).value_or(""));
}

std::chrono::seconds uptime(const Node& node) {
    const std::string path = node.surroundings().proc + "/uptime";
    const auto seconds = read_figure(path);
    if (!seconds) {
        throw Error{"cannot read " + path};
    }
    return std::chrono::seconds{static_cast<long>(*seconds)};
}

std::chrono::milliseconds read_duration(const Option& option) {
    const auto time = parse_duration(option.value);
    if (!time || time->count() == 0) {
        throw UsageError{fmt::format("{}: {} is not a time above 0, such as 500ms, 2s or 24h",
                                     option.name, quote(option.value))};
    }
    return *time;
}

void Findings::add(Status status, std::string finding) {
    findings_[status].push_back(std::move(finding));
}

Verdict Findings::verdict(std::string good) const {
    for (const Status status : {Status::failed, Status::unknown, Status::warned}) {
        if (const auto found = findings_.find(status); found != findings_.end()) {
            return {status, list_some(found->second)};
        }
    }
    return {Status::passed, std::move(good)};
}

}  // namespace cairn::health::hardware
