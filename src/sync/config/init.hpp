// SPDX-License-Identifier: GPL-2.0-or-later
// A first configuration, which fits this host and changes nothing yet.
#pragma once

#include <string>
#include <vector>

namespace cairn::sync {

/// Returns the files written. `cluster` may be empty. Throws an Error if `top` has a configuration.
std::vector<std::string> start_configuration(const std::string& top, std::string cluster,
                                             const std::string& host_name);

}  // namespace cairn::sync
