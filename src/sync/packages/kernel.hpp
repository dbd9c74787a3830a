// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel that the node is to boot.
#pragma once

#include "sync/target.hpp"

namespace cairn::sync {

/// Makes it GRUB's default: the one that [Packages] names, or else the newest that the lists ask
/// for.
void sync_kernel(Target& target, const PackageWishes& wishes);

/// The release that awaits a reboot, or "".
std::string awaited_kernel(Target& target);

/// Notes which release GRUB will boot; empty if that is not known.
void note_default_kernel(Target& target, const std::string& release);

}  // namespace cairn::sync
