// SPDX-License-Identifier: GPL-2.0-or-later
// What the subcommands of `cairn node` share.
#pragma once

#include <functional>
#include <string>

#include "cli/node_selection.hpp"

namespace cairn::cli {

struct NodeContext {
    NodeSelection selection;
    /// The values of the options that are named after fields.
    inventory::Fields values;
    inventory::Words addresses;
    inventory::Words attributes;
    inventory::Words unset;
    bool dry_run = false;
    bool json = false;

    void declare_output(Command& command, bool changes_something);
    /// --appliance, --membership, --boot and --attr
    void declare_role(Command& command);
    [[nodiscard]] inventory::Fields fields() const;

    [[nodiscard]] inventory::Inventory open_to_change() const;
    /// Updates the generated files, and prints what went wrong with that. False if anything did.
    static bool publish(inventory::Inventory& inventory);
};

void declare_edit_commands(Command& node, NodeContext& context);
void declare_boot_commands(Command& node, NodeContext& context);

}  // namespace cairn::cli
