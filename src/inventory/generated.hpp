// SPDX-License-Identifier: GPL-2.0-or-later
// The texts of the files that come from the inventory.
#pragma once

#include <string>
#include <vector>

#include "inventory/inventory.hpp"

namespace cairn::inventory {

/// The first line of each.
constexpr std::string_view generated_mark =
    "# Made by Cairn from its inventory, which undoes any edit.\n";

struct GeneratedFile {
    /// hosts, slurm, types, dhcp or dnsmasq
    std::string kind;
    std::string path;
    std::string text;
};

/// dnsmasq's two come only with a network.
std::vector<GeneratedFile> generate_files(Inventory& inventory);

}  // namespace cairn::inventory
