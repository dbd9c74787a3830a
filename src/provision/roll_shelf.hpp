// SPDX-License-Identifier: GPL-2.0-or-later
// The rolls that the site has added: copies in the inventory's folder, listed in its database.
#pragma once

#include <string>
#include <vector>

#include "inventory/inventory.hpp"

namespace cairn::provision {

struct ShelvedRoll {
    std::string name;
    bool is_enabled = false;
    std::string folder;
};

/// In the order in which they were first added.
std::vector<ShelvedRoll> shelved_rolls(inventory::Inventory& inventory);
inventory::Words enabled_roll_folders(inventory::Inventory& inventory);

/// Reads all of its XML, and then copies it. A roll of that name is replaced, and keeps its place
/// and its state.
void add_roll(inventory::Inventory& inventory, const std::string& name, const std::string& source,
              bool dry_run);
/// These throw a UsageError, and change nothing, if one is not there.
void enable_rolls(inventory::Inventory& inventory, const inventory::Words& names, bool is_enabled,
                  bool dry_run);
void remove_rolls(inventory::Inventory& inventory, const inventory::Words& names, bool dry_run);

/// The folder of the snippets that come with Cairn.
std::string own_snippets();

}  // namespace cairn::provision
