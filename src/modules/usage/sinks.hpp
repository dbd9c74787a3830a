// SPDX-License-Identifier: GPL-2.0-or-later
// The places to which usage is written. Both can wait for ever, and throw an Error on failure.
#pragma once

#include <string>
#include <vector>

#include "modules/usage/entry.hpp"

namespace cairn::modules {

/// The end of the name of each file in the spool.
inline constexpr std::string_view spool_suffix = ".usage";

/// Appends to a file that is the caller's own, one for each month and host. The owner tells a
/// reader whose entries these are, and no two hosts append to one file, which NFS would garble.
void append_to_spool(const std::string& folder, const std::vector<UsageEntry>& entries);

/// One message for each entry, as user.info with the tag cairn-modules.
void send_to_syslog(const std::string& socket_path, const std::vector<UsageEntry>& entries);

}  // namespace cairn::modules
