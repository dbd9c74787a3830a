// SPDX-License-Identifier: GPL-2.0-or-later
// Brings the installed packages to what the lists say, in one transaction.
#pragma once

#include <functional>

#include "sync/target.hpp"

namespace cairn::sync {

/// `may_change` is asked once there is something to do; if it says no, the changes are reported as
/// deferred. Returns whether the packages are now as wished.
bool sync_packages(Target& target, const PackageWishes& wishes,
                   const std::function<bool()>& may_change);

/// The lists that take back a run's changes of packages. `today` gives the sources.
PackageWishes wishes_before(const Run& run, PackageWishes today);

}  // namespace cairn::sync
