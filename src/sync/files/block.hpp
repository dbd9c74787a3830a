// SPDX-License-Identifier: GPL-2.0-or-later
// The part of a file between the begin-sync-losf and end-sync-losf markers.
#pragma once

#include <optional>
#include <string>

namespace cairn::sync {

/// What the markers enclose, less the warning that starts it; nothing if there are no markers.
/// Throws a ConfigError, which calls the file `name`, if one is missing, doubled or damaged.
std::optional<std::string_view> block_of(std::string_view file, const std::string& name);

/// The file with `body` as its block, which is added at the end if there is none. Also throws if
/// `body`, called `source`, has a marker.
std::string with_block(std::string_view file, const std::string& name, std::string_view body,
                       const std::string& source);

}  // namespace cairn::sync
