// SPDX-License-Identifier: GPL-2.0-or-later
// Brings the generated files up to date, and tells dnsmasq and Slurm.
#pragma once

#include "inventory/inventory.hpp"

namespace cairn::inventory {

struct Published {
    /// The files that changed.
    Words written;
    Words warnings;
    /// What could not be done. The next call tries it again.
    Words faults;
};

/// Replaces no file that Cairn did not write.
Published publish(Inventory& inventory, bool dry_run = false);

}  // namespace cairn::inventory
