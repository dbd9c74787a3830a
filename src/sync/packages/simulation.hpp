// SPDX-License-Identifier: GPL-2.0-or-later
// What apt-get and dnf say that they would do.
#pragma once

#include "sync/config/package_lists.hpp"

namespace cairn::sync {

/// From apt-get's lines such as "Inst bash [5.1-2] (5.2-1 Debian:12/stable [amd64])".
std::vector<Package> simulated_installs(std::string_view output);

/// The names in apt-get's lines such as "Remv bash:amd64 [5.1-2]".
std::vector<std::string> simulated_removals(std::string_view output);

/// From dnf's lines such as "---> Package bash.x86_64 5.1-2 will be an upgrade".
std::vector<Package> simulated_upgrades(std::string_view output);

}  // namespace cairn::sync
