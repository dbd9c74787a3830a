// SPDX-License-Identifier: GPL-2.0-or-later
// A node, as the inventory has it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "inventory/hardware.hpp"
#include "inventory/values.hpp"

namespace cairn::inventory {

/// Seconds since 1970; 0 for never.
using Time = std::int64_t;

/// What the node has done and said.
struct NodeState {
    /// new, booting, installing, installed, failed or up
    std::string phase;
    Time since = 0;
    /// The end of the time in which it gets its kickstart and its secrets.
    Time window = 0;
    /// bios or uefi, once it has booted from the network.
    std::string firmware;
    Time reported = 0;
    /// healthy, failed, unknown if its checks could not run, or empty if it has none.
    std::string health;
    std::string health_detail;
    /// How many changes a sync would make.
    std::optional<std::int64_t> drift;
    std::string drift_detail;
    /// When Cairn power-cycled it, if Cairn is to resume it in Slurm.
    Time cycled = 0;
};

inline bool is_unwell(std::string_view health) {
    return !health.empty() && health != "healthy";
}

struct Node {
    std::int64_t id = 0;
    std::string name;
    std::optional<std::int64_t> rack;
    std::optional<std::int64_t> rank;
    std::string mac;
    std::string ip;
    std::string appliance;
    std::string membership;
    /// What it does at its next network boot: disk, install or image.
    std::string boot;
    Hardware hardware;
    /// By network: "bmc", "ib", ...
    std::map<std::string, std::string> addresses;
    /// Its own, without those that it inherits.
    Attributes attributes;
    NodeState state;
};

/// The attributes that nodes inherit.
struct Inheritance {
    Attributes site;
    std::map<std::string, Attributes> appliances;

    /// The node's own over its appliance's over the site's.
    [[nodiscard]] Attributes of(const Node& node) const;
    /// One of those; empty if it is not set.
    [[nodiscard]] std::string value(const Node& node, const std::string& name) const;
};

/// The value of `name`, or `otherwise` if it is absent or empty.
std::string attribute_or(const Attributes& attributes, const std::string& name,
                         const std::string& otherwise = "");

/// Texts by the names in field_names(), "ip.NETWORK" and "attr.NAME". An empty one clears the
/// field.
using Fields = std::map<std::string, std::string>;

const Words& field_names();
/// Throws a UsageError for a value that is not valid in itself.
void apply_fields(Node& node, const Fields& fields);
/// The inverse.
Fields fields_of(const Node& node);

}  // namespace cairn::inventory
