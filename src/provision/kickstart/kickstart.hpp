// SPDX-License-Identifier: GPL-2.0-or-later
// An appliance's kickstart, from the graph of its rolls.
#pragma once

#include <string>

#include "inventory/inventory.hpp"
#include "provision/kickstart/expander.hpp"

namespace cairn::provision {

struct KickstartRequest {
    ExpandOptions expand;
    /// Read only what gives packages, and make no text.
    bool packages_only = false;
    /// Before and after all nodes. The attribute `snippets` names more for the end.
    Words first_snippets;
    Words last_snippets;
};

struct Kickstart {
    /// In the order of output.
    Words nodes;
    /// Those to install, sorted.
    Words packages;
    std::string text;
    Words warnings;
};

/// `given` over those that are built in. It must have `appliance`.
Attributes with_built_ins(Attributes given);

/// All of a node's, with those that come from the inventory and its network.
Attributes attributes_of(const inventory::Settings& settings, const inventory::Inheritance& shared,
                         const inventory::Node& node);

/// Only `nodes` and `warnings`. Throws a ConfigError for a node that has no file.
Kickstart list_nodes(Rolls& rolls, const Attributes& attributes);

Kickstart make_kickstart(Rolls& rolls, const KickstartRequest& request);

}  // namespace cairn::provision
