// SPDX-License-Identifier: GPL-2.0-or-later
// GRUB's menu and its environment block, as text.
#pragma once

#include <optional>
#include <string>

namespace cairn::sync {

/// What saved_entry must be for grub.cfg to boot vmlinuz-RELEASE.
std::optional<std::string> menu_entry_for(std::string_view grub_cfg, const std::string& release);

/// Whether a file in /boot/loader/entries boots that kernel.
bool boots_release(std::string_view loader_entry, const std::string& release);

/// The block with another saved_entry. An empty `block` is a new one. Throws an Error if it is no
/// environment block, or has no room.
std::string with_saved_entry(std::string_view block, const std::string& entry);

}  // namespace cairn::sync
