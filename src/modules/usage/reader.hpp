// SPDX-License-Identifier: GPL-2.0-or-later
// Reads usage back from a spool and from syslog's files.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "modules/usage/entry.hpp"

namespace cairn::modules {

struct UsageHandlers {
    std::function<void(const UsageEntry&)> on_entry;
    /// A line or a file that was skipped, as "FILE:LINE: cause". Reading goes on.
    std::function<void(const std::string&)> on_fault;
};

/// Each entry's user is the owner of its file, whatever it says itself. Files last written before
/// `since` are not opened. Throws an Error if the folder cannot be listed.
void read_spool(const std::string& folder, std::int64_t since, const UsageHandlers& handlers);

/// Plain or compressed by gzip; "-" is standard input. Throws an Error if it cannot be opened.
void read_log(const std::string& path, const UsageHandlers& handlers);

}  // namespace cairn::modules
