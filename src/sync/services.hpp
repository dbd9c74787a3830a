// SPDX-License-Identifier: GPL-2.0-or-later
// Services, through systemctl.
#pragma once

#include <map>

#include "sync/target.hpp"

namespace cairn::sync {

/// Enables or disables each one whose state differs, and on a running node starts or stops it.
void sync_services(Target& target, const std::map<std::string, bool>& services, bool waits = true);

}  // namespace cairn::sync
