// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/usage/entry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

constexpr std::string_view format_name = "cairn-usage/";
constexpr std::array<std::string_view, 3> occasion_names{"load", "logout", "job"};
/// The end of the year 9999.
constexpr std::int64_t latest_time = 253'402'300'799;

/// Every byte but those of printable ASCII.
const std::string& unprintable_bytes() {
    static const std::string all = [] {
        std::string bytes;
        for (int byte = 0; byte <= 0xff; ++byte) {
            if (byte < ' ' || byte > '~') {
                bytes += static_cast<char>(byte);
            }
        }
        return bytes;
    }();
    return all;
}

/// With `=` encoded, no value can look like the start of an entry.
std::string encoded(std::string_view text) {
    return percent_encode(text, "= " + unprintable_bytes());
}

/// The last entry of a line, from its version on. One before it was cut short by a full disk.
std::optional<std::string_view> last_entry(std::string_view line) {
    const auto time = line.rfind(" time=");
    const auto name = time == std::string_view::npos ? time : line.rfind(format_name, time);
    if (name == std::string_view::npos) {
        return std::nullopt;
    }
    return line.substr(name + format_name.size());
}

}  // namespace

std::string printable(std::string_view text) {
    return percent_encode(text, unprintable_bytes());
}

std::string_view occasion_name(Occasion occasion) {
    return occasion_names.at(static_cast<std::size_t>(occasion));
}

std::optional<Occasion> occasion_named(std::string_view name) {
    const auto* const found = std::find(occasion_names.begin(), occasion_names.end(), name);
    if (found == occasion_names.end()) {
        return std::nullopt;
    }
    return static_cast<Occasion>(found - occasion_names.begin());
}

std::string format_entry(const UsageEntry& entry) {
    return fmt::format("{}1 time={} event={} user={} host={} job={} module={} file={} direct={}",
                       format_name, entry.time, occasion_name(entry.occasion), encoded(entry.user),
                       encoded(entry.host), encoded(entry.job), encoded(entry.use.full_name),
                       encoded(entry.use.file), entry.use.direct ? "yes" : "no");
}

std::optional<UsageEntry> parse_entry(std::string_view line) {
    const auto text = last_entry(line);
    if (!text) {
        return std::nullopt;
    }
    const auto words = split_words(*text);
    if (words.front() != "1") {
        throw Error{fmt::format("an entry of version {}; only version 1 is known here",
                                quote(words.front()))};
    }
    const auto field = [&](std::string_view key) {
        for (const std::string_view word : words) {
            if (word.starts_with(key) && word.substr(key.size()).starts_with('=')) {
                return percent_decode(word.substr(key.size() + 1));
            }
        }
        throw Error{fmt::format("the entry ends before {}=", key)};
    };
    const auto understood = [&](std::string_view key, auto parse) {
        const std::string value = field(key);
        if (const auto result = parse(value)) {
            return *result;
        }
        throw Error{fmt::format("{} is no value for {}=", quote(value), key)};
    };
    UsageEntry entry;
    entry.time = understood("time", [](std::string_view value) {
        const auto time = parse_integer<std::int64_t>(value);
        return time && *time >= 0 && *time <= latest_time ? time : std::nullopt;
    });
    entry.occasion = understood("event", occasion_named);
    entry.user = field("user");
    entry.host = field("host");
    entry.job = field("job");
    entry.use.full_name = field("module");
    entry.use.file = field("file");
    entry.use.direct = understood("direct", [](std::string_view value) {
        return value == "yes" || value == "no" ? std::optional{value == "yes"} : std::nullopt;
    });
    return entry;
}

}  // namespace cairn::modules
