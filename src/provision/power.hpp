// SPDX-License-Identifier: GPL-2.0-or-later
// A node's BMC, through ipmitool.
#pragma once

#include "inventory/node.hpp"
#include "inventory/settings.hpp"

namespace cairn::provision {

/// Throws an Error that names what is missing.
void require_power_control(const inventory::Settings& settings, const inventory::Node& node);

/// Chooses the network for the next boot, and cycles the power or switches it on. Throws an Error.
void cycle_into_network_boot(const inventory::Settings& settings, const inventory::Node& node,
                             const inventory::Attributes& attributes);

}  // namespace cairn::provision
