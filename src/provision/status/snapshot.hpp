// SPDX-License-Identifier: GPL-2.0-or-later
// The cluster at one moment: what the inventory and Slurm say of each node, as one state.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "inventory/life.hpp"
#include "provision/slurm.hpp"

namespace cairn::provision {

struct StateKind {
    std::string_view name;
    /// Stands for it where there is no colour.
    char mark;
    bool is_in_service;
};

constexpr std::array<StateKind, 10> state_kinds{{{"idle", '.', true},
                                                 {"busy", '#', true},
                                                 {"up", 'u', true},
                                                 {"draining", 'd', false},
                                                 {"drained", 'D', false},
                                                 {"down", 'X', false},
                                                 {"failed", '!', false},
                                                 {"booting", 'b', false},
                                                 {"off", 'o', false},
                                                 {"unknown", '?', false}}};

struct NodeView {
    /// Only the name is set for one that Slurm has and the inventory has not.
    inventory::Node node;
    const StateKind* state = nullptr;
    /// Why it is out of service, and since when.
    std::string why;
    inventory::Time since = 0;
};

/// Nodes with the same entries in a table.
struct NodeGroup {
    inventory::Words names;
    inventory::Words cells;
    /// The earliest among them.
    inventory::Time since = 0;
};

struct StatusTable {
    std::string title;
    /// Of the cells.
    inventory::Words headings;
    std::string time_heading;
    std::vector<NodeGroup> groups;
};

struct Snapshot {
    inventory::Time time = 0;
    /// By rack and rank.
    std::vector<NodeView> nodes;
    std::vector<inventory::Event> health_history;
    bool has_slurm = false;
    /// Why Slurm did not answer.
    std::string slurm_fault;

    [[nodiscard]] const NodeView* find(std::string_view name) const;
    [[nodiscard]] std::size_t count(const StateKind& kind) const;
    /// Runs of nodes in one rack.
    [[nodiscard]] std::vector<std::span<const NodeView>> racks() const;
    /// Out of service, booting, set to install, failing checks, and drifted.
    [[nodiscard]] std::vector<StatusTable> tables() const;
};

/// Without an inventory, it has Slurm's nodes alone.
Snapshot take_snapshot(inventory::Inventory* inventory);

/// What is known of one node, as labels and texts.
std::vector<std::pair<std::string, std::string>> facts_of(const NodeView& view);

}  // namespace cairn::provision
