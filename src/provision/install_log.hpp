// SPDX-License-Identifier: GPL-2.0-or-later
// What a node prints while it installs or boots, as the head keeps it.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "inventory/inventory.hpp"

namespace cairn::provision {

/// The first text in each window starts a new log, and the last one becomes NAME.log.old. What
/// comes after 16 MiB is dropped.
void append_to_log(inventory::Inventory& inventory, const inventory::Node& node,
                   std::string_view text);

/// Tells each line, free of control characters, and each phase, until the installation or boot that
/// is due or under way has ended. Returns the last phase. Throws an Error at the deadline.
std::string follow_log(inventory::Inventory& inventory, const std::string& name,
                       std::chrono::milliseconds patience,
                       const std::function<void(const std::string&)>& on_line,
                       const std::function<void(const std::string&)>& on_phase);

}  // namespace cairn::provision
