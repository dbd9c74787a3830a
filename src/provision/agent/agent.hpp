// SPDX-License-Identifier: GPL-2.0-or-later
// What a node does for itself after a network boot, and what it reports.
#pragma once

#include <functional>
#include <string>

#include "common/config.hpp"
#include "inventory/life.hpp"
#include "provision/agent/head.hpp"

namespace cairn::provision {

/// `given`, else cairn.server= of the kernel's command line, else the one that set_up_node() was
/// last given. Throws a UsageError.
std::string find_server(const std::string& given, const std::string& root);

struct SetUp {
    std::string server;
    std::string root = "/";
    bool syncs = true;
    bool dry_run = false;
    /// Gets the output, as does the head.
    std::function<void(std::string_view)> on_output;
};

/// Takes the node's name, applies its add-ons, and syncs if cairn.conf then has [sync]. Tells the
/// head of a failure, and throws an Error.
void set_up_node(Head& head, const NodeIdentity& node, const SetUp& request);

/// Its hardware, its health if cairn.conf has [check], and its drift if that has [sync]. Changes
/// nothing.
inventory::Report examine_node(const NodeIdentity& node, const Config& config);

}  // namespace cairn::provision
