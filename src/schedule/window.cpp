// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/window.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::schedule {
namespace {

constexpr std::size_t most_times = 48;

[[noreturn]] void refuse(std::string_view key, std::string_view value, std::string_view expected) {
    throw UsageError{fmt::format("{}: {} is not {}", key, quote(value), expected)};
}

std::vector<Time> read_times(std::string_view list) {
    std::vector<Time> times;
    for (const std::string_view text : split(list, ',')) {
        const auto parts = split(text, ':');
        const unsigned hours = parse_integer<unsigned>(parts.front()).value_or(24);
        const unsigned minutes =
            parts.size() < 2 ? 60 : parse_integer<unsigned>(parts[1]).value_or(60);
        const unsigned seconds =
            parts.size() < 3 ? 0 : parse_integer<unsigned>(parts[2]).value_or(60);
        if (hours > 23 || minutes > 59 || seconds > 59 || parts.size() > 3) {
            refuse("at", text, "a time such as 06:30");
        }
        times.push_back(hours * hour + minutes * minute + seconds);
    }
    if (times.size() > most_times) {
        throw UsageError{fmt::format("at: a window has at most {} times a day", most_times)};
    }
    std::sort(times.begin(), times.end());
    return times;
}

unsigned read_days(std::string_view list) {
    const auto number = [](std::string_view name) {
        const std::size_t place =
            std::string_view{"sun mon tue wed thu fri sat "}.find(to_lower(name) + ' ');
        if (name.size() != 3 || place == std::string_view::npos) {
            refuse("days", name, "a day such as mon, or a range such as mon-fri");
        }
        return place / 4;
    };
    unsigned days = 0;
    for (const std::string_view range : split(list, ',')) {
        const std::size_t dash = range.find('-');
        const std::size_t last = number(range.substr(dash + 1));
        for (std::size_t each = number(range.substr(0, dash)); each != last;
             each = (each + 1) % 7) {
            days |= 1U << each;
        }
        days |= 1U << last;
    }
    return days;
}

Time read_length(std::string_view key, std::string_view text) {
    // A bare number would be minutes to Slurm, and seconds elsewhere in cairn.conf.
    const std::string lower = to_lower(text);
    const Time seconds =
        parse_integer<Time>(text) ? 0
        : lower.ends_with('d')
            ? day * parse_integer<unsigned>(lower.substr(0, lower.size() - 1)).value_or(0)
            : parse_duration(text).value_or(std::chrono::milliseconds{}).count() / 1000;
    if (seconds < 1 || seconds > 7 * day) {
        refuse(key, text, "a time from 1s to 7d with its unit, such as 90m");
    }
    return seconds;
}

}  // namespace

Window Window::parse(std::string name, std::string_view words) {
    Window window{.name = std::move(name)};
    const std::map<std::string, std::string*> texts{{"user", &window.owner.user},
                                                    {"account", &window.owner.account},
                                                    {"qos", &window.owner.qos},
                                                    {"partition", &window.owner.partition}};
    std::set<std::string> seen;
    for (const std::string_view word : split_words(words)) {
        const std::string key = to_lower(word.substr(0, word.find('=')));
        const std::string_view value = word.substr(std::min(key.size() + 1, word.size()));
        if (!seen.insert(key).second) {
            throw UsageError{quote(key) + " is given twice"};
        }
        if (equal_ignoring_case(word, "utc")) {
            window.in_utc = true;
        } else if (key == "at") {
            window.times = read_times(value);
        } else if (key == "days") {
            window.days = read_days(value);
        } else if (key == "for" || key == "wait") {
            (key == "for" ? window.length : window.patience) = read_length(key, value);
        } else if (key == "nodes") {
            window.nodes = parse_integer<int>(value).value_or(0);
            if (window.nodes < 1) {
                refuse(key, value, "a number above 0");
            }
        } else if (texts.contains(key) && !value.empty()) {
            if (value.find_first_of(",\"'") != std::string_view::npos) {
                refuse(key, value, "one name, without quotes");
            }
            *texts.at(key) = value;
        } else {
            throw UsageError{fmt::format(
                "{} is not one of at=, days=, utc, for=, wait=, nodes=, user=, account=, qos= and "
                "partition=, written without spaces",
                quote(word))};
        }
    }
    if (window.times.empty() || window.length == 0 || window.nodes == 0 || window.owns({})) {
        throw UsageError{
            "a window needs at=, for=, nodes=, and one of user=, account=, qos= and partition="};
    }
    for (std::size_t place = 1; place <= window.times.size(); ++place) {
        const bool wraps = place == window.times.size();
        Time next = wraps ? window.times.front() + day : window.times[place];
        // The nearest two of its days.
        for (unsigned gap = 1; wraps && (window.days & (window.days * 0x81 >> gap)) == 0; ++gap) {
            next += day;
        }
        if (window.times[place - 1] + window.length > next) {
            throw UsageError{"for: the window would still be open when it opens again"};
        }
    }
    return window;
}

bool Window::owns(const Facts& facts) const {
    const auto agrees = [&](std::string Facts::*field) {
        return (owner.*field).empty() || equal_ignoring_case(owner.*field, facts.*field);
    };
    return (owner.user.empty() || owner.user == facts.user) && agrees(&Facts::account) &&
           agrees(&Facts::qos) && agrees(&Facts::partition);
}

std::vector<Time> Window::openings(Time from, Time until) const {
    std::tm first{};
    const std::time_t earliest = from - length;
    in_utc ? ::gmtime_r(&earliest, &first) : ::localtime_r(&earliest, &first);
    std::vector<Time> starts;
    for (int passed = 0; earliest + (passed - 2) * day < until; ++passed) {
        for (const Time time : times) {
            std::tm date{.tm_sec = static_cast<int>(time % minute),
                         .tm_min = static_cast<int>(time / minute % 60),
                         .tm_hour = static_cast<int>(time / hour),
                         .tm_mday = first.tm_mday + passed,
                         .tm_mon = first.tm_mon,
                         .tm_year = first.tm_year,
                         .tm_isdst = -1};
            const Time start = in_utc ? ::timegm(&date) : std::mktime(&date);
            if ((days >> date.tm_wday & 1) != 0 && start > earliest && start < until) {
                starts.push_back(start);
            }
        }
    }
    // A change of the clocks can make two times one.
    std::sort(starts.begin(), starts.end());
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
    return starts;
}

int window_of(const std::vector<Window>& windows, const Facts& facts) {
    const auto found = std::find_if(windows.begin(), windows.end(),
                                    [&](const Window& window) { return window.owns(facts); });
    return found == windows.end() ? -1 : static_cast<int>(found - windows.begin());
}

}  // namespace cairn::schedule
