// SPDX-License-Identifier: GPL-2.0-or-later
// One use of one module, as a line of the spool or of syslog. doc/modules-slurm.md specifies it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "modules/usage/record.hpp"

namespace cairn::modules {

struct UsageEntry {
    /// Seconds since 1970.
    std::int64_t time = 0;
    Occasion occasion = Occasion::load;
    std::string user;
    std::string host;
    /// Empty outside of a job.
    std::string job;
    Use use;
};

/// An entry's text, which its user chose, made safe for a terminal: %XX for all but printable
/// ASCII.
std::string printable(std::string_view text);

std::string_view occasion_name(Occasion occasion);
std::optional<Occasion> occasion_named(std::string_view name);

/// Printable ASCII, without a line end.
std::string format_entry(const UsageEntry& entry);

/// Skips what syslog has put before and behind the entry. Nothing for a line that holds none.
/// Throws an Error with the cause for a damaged entry, or one of another version.
std::optional<UsageEntry> parse_entry(std::string_view line);

}  // namespace cairn::modules
