// SPDX-License-Identifier: GPL-2.0-or-later
// What the commands of the inventory share: how nodes are chosen, and how one is written as JSON.
#pragma once

#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "common/json.hpp"
#include "inventory/inventory.hpp"

namespace cairn::cli {

inventory::Inventory open_inventory(inventory::Access access);

struct NodeSelection {
    std::string list;
    std::string query;

    /// `list_name` is "nodes" for a positional argument, or "--nodes".
    void declare(Command& command, const std::string& list_name);
    [[nodiscard]] bool is_empty() const { return list.empty() && query.empty(); }
    /// Throws a UsageError unless exactly one of the two is given. Only a query opens the
    /// inventory.
    [[nodiscard]] inventory::Words names() const;
    /// Throws a UsageError for one that the inventory lacks.
    [[nodiscard]] std::vector<inventory::Node> nodes(inventory::Inventory& inventory) const;
};

Json node_json(const inventory::Node& node);
Json object_of(const inventory::Attributes& values);

}  // namespace cairn::cli
