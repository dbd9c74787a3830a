// SPDX-License-Identifier: GPL-2.0-or-later
// GRUB's menu and its environment block, as text.
#pragma once

#include <optional>
#include <string>

namespace cairn::sync {

/// In rpm's order, in which a number is newer than letters: 348.7.el8 comes after 348.el8.
bool is_newer_release(std::string_view release, std::string_view other);

/// Whether grub.cfg boots what saved_entry names.
bool heeds_saved_entry(std::string_view grub_cfg);

/// What saved_entry must be for grub.cfg to boot vmlinuz-RELEASE.
std::optional<std::string> menu_entry_for(std::string_view grub_cfg, const std::string& release);

/// Whether a file in /boot/loader/entries boots that kernel.
bool boots_release(std::string_view loader_entry, const std::string& release);

/// The block with another saved_entry. An empty `block` is a new one. Throws an Error if it is no
/// environment block, or has no room.
std::string with_saved_entry(std::string_view block, const std::string& entry);

}  // namespace cairn::sync
