// SPDX-License-Identifier: GPL-2.0-or-later
// The file has the boot's id on its first line, then "COUNTER VALUE SEEN_AT [TIME RISE]..." lines.
#include "health/hardware/growth.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "common/arithmetic.hpp"
#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "health/checks/values.hpp"
#include "health/hardware/support.hpp"

namespace cairn::health::hardware {
namespace {

constexpr const char* format_name = "cairn-counters 1 ";

std::uint64_t add_capped(std::uint64_t left, std::uint64_t right) {
    return left + std::min(right, UINT64_MAX - left);
}

std::optional<CounterHistory> parse_history(const std::vector<std::string_view>& words) {
    std::vector<std::uint64_t> numbers;
    for (std::size_t at = 1; at < words.size(); ++at) {
        const auto number = parse_integer<std::uint64_t>(words[at]);
        if (!number) {
            return std::nullopt;
        }
        numbers.push_back(*number);
    }
    if (numbers.empty() || numbers.size() % 2 != 0) {
        return std::nullopt;
    }
    CounterHistory history{numbers[0], numbers[1]};
    for (std::size_t at = 2; at < numbers.size(); at += 2) {
        history.rises[numbers[at]] = numbers[at + 1];
    }
    return history;
}

}  // namespace

std::uint64_t CounterHistory::advance(std::uint64_t reading, std::uint64_t now,
                                      std::uint64_t window) {
    if (reading < value) {
        // Somebody has reset it, as one does after a repair.
        rises.clear();
        value = 0;
    }
    if (reading > value) {
        // Rises that are close together share an entry, which bounds the file.
        constexpr std::uint64_t most_entries = 60;
        const std::uint64_t slot = divide_up(window, most_entries);
        const std::uint64_t windows = now > seen_at ? divide_up(now - seen_at, window) : 1;
        std::uint64_t& rise = rises[now - now % slot];
        rise = add_capped(rise, divide_up(reading - value, windows));
    }
    value = reading;
    seen_at = now;
    std::erase_if(rises, [&](const auto& rise) { return add_capped(rise.first, window) <= now; });
    std::uint64_t sum = 0;
    for (const auto& [time, rise] : rises) {
        sum = add_capped(sum, rise);
    }
    return sum;
}

Counters parse_counters(std::string_view text, const std::string& boot) {
    Counters counters;
    const auto lines = split(text, '\n');
    for (std::size_t at = 1; lines.front() == format_name + boot && at < lines.size(); ++at) {
        const auto words = split_words(lines[at]);
        if (auto history = parse_history(words)) {
            counters.emplace(words.front(), std::move(*history));
        }
    }
    return counters;
}

Growth::Growth(const Node& node, std::string_view check, std::chrono::milliseconds window)
    : may_save_{node.surroundings().may_repair},
      window_{static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::seconds>(window).count())},
      boot_{read_attribute(node.surroundings().proc + "/sys/kernel/random/boot_id").value_or("")} {
    const std::string folder = node.variable("COUNTER_DIR", "/run/cairn/counters");
    file_ = fmt::format("{}/{}.{}", checks::absolute_path(folder), check, window_);
    const std::string text = read_file_if_present(file_).value_or("");
    now_ = static_cast<std::uint64_t>(uptime(node).count());
    counters_ = parse_counters(text, boot_);
}

bool Growth::knows(const std::string& counter) const {
    return counters_.contains(counter);
}

std::uint64_t Growth::measure(const std::string& counter, std::uint64_t reading) {
    return counters_[counter].advance(reading, now_, window_);
}

void Growth::start(const std::string& counter, std::uint64_t reading) {
    counters_[counter] = {reading, now_};
}

std::optional<std::string> Growth::save() const {
    if (!may_save_) {
        return std::nullopt;
    }
    std::string text = format_name + boot_ + "\n";
    for (const auto& [name, history] : counters_) {
        text += fmt::format("{} {} {}", name, history.value, history.seen_at);
        for (const auto& [time, rise] : history.rises) {
            text += fmt::format(" {} {}", time, rise);
        }
        text += '\n';
    }
    try {
        make_folders(parent_folder(file_));
        write_file_atomically(file_, text);
    } catch (const Error& error) {
        return fmt::format("cannot keep the counters for the next run: {}", error.what());
    }
    return std::nullopt;
}

}  // namespace cairn::health::hardware
