// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/usage/tally.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

std::optional<std::int64_t> start_of_day(const std::string& date) {
    std::tm parts{.tm_isdst = -1};
    const char* const end = ::strptime(date.c_str(), "%Y-%m-%d", &parts);
    if (end == nullptr || *end != '\0' || date.find('-') != 4) {
        return std::nullopt;
    }
    const int day = parts.tm_mday;
    const std::time_t time = std::mktime(&parts);
    // mktime takes the 31st of February for a day in March.
    return parts.tm_mday == day ? std::optional{time} : std::nullopt;
}

}  // namespace

std::int64_t parse_since(std::string_view text, std::int64_t now) {
    const std::string word = to_lower(trim(text));
    constexpr std::int64_t hour = 3600;
    for (const auto& [unit, seconds] :
         {std::pair{'h', hour}, {'d', 24 * hour}, {'w', 168 * hour}}) {
        if (word.ends_with(unit)) {
            if (const auto count = parse_integer<std::uint32_t>(word.substr(0, word.size() - 1))) {
                return now - *count * seconds;
            }
        }
    }
    if (const auto time = start_of_day(word)) {
        return *time;
    }
    throw UsageError{fmt::format(
        "--since: {} is neither a date such as 2026-01-31 nor an age such as 12h, 30d or 4w",
        quote(text))};
}

bool UsageFilter::admits_name(std::string_view full_name) const {
    const std::string path = std::string{full_name} + '/';
    return name.empty() || path.starts_with(name.ends_with('/') ? name : name + '/');
}

bool UsageFilter::admits(const UsageEntry& entry) const {
    return entry.time >= since && (entry.use.direct || !only_direct) &&
           admits_name(entry.use.full_name) &&
           (users.empty() || std::count(users.begin(), users.end(), entry.user) > 0);
}

void UsageTally::add(const UsageEntry& entry) {
    UsageCounts& counts = rows_[{entry.use.full_name, entry.user}];
    counts.loads += entry.occasion == Occasion::load ? 1 : 0;
    counts.logouts += entry.occasion == Occasion::logout ? 1 : 0;
    if (!entry.job.empty()) {
        counts.jobs.insert(entry.job);
    }
    counts.last_time = std::max(counts.last_time, entry.time);
    counts.files.insert(entry.use.file);
}

bool UsageTally::has_seen(const Use& module) const {
    const auto is_same = [&](const std::string& file) {
        std::error_code gone;
        return file == module.file || std::filesystem::equivalent(file, module.file, gone);
    };
    for (auto row = rows_.lower_bound({module.full_name, ""});
         row != rows_.end() && row->first.first == module.full_name; ++row) {
        if (std::any_of(row->second.files.begin(), row->second.files.end(), is_same)) {
            return true;
        }
    }
    return false;
}

}  // namespace cairn::modules
