// SPDX-License-Identifier: GPL-2.0-or-later
// config.machines: which cluster and node type a host belongs to.
#pragma once

#include <string>
#include <vector>

#include "sync/config/losf_ini.hpp"

namespace cairn::sync {

struct Identity {
    /// Without the domain.
    std::string host;
    std::string cluster;
    std::string type;
    /// All of the cluster's.
    std::vector<std::string> types;
    /// The folder of config.machines and the hook.
    std::string top;
    /// The folder of all else.
    std::string directory;
    std::string package_cache;
    std::string package_store;
};

struct HostQuery {
    /// With its domain, if it has one.
    std::string name;
    /// In place of the one that the patterns give.
    std::string type;
    /// Whether config_dir in config.machines counts.
    bool follows_config_dir = true;
    /// For messages.
    std::string type_origin = "--type";
};

/// Throws a ConfigError unless exactly one type of one cluster fits.
Identity identify(const LosfFile& machines, const HostQuery& query);

/// Reads TOP/config.machines, and TOP/config.types if it is there.
Identity identify(const std::string& top, const HostQuery& query);

/// Whether the text can be a cluster's or a type's name, and so a part of a file's.
bool is_plain_name(std::string_view name);

}  // namespace cairn::sync
