// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/ini.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

using Words = std::vector<std::string>;
using Entries = std::vector<ConfigEntry>;

bool is_among(std::string_view name, const Words& names) {
    return std::any_of(names.begin(), names.end(),
                       [&](const std::string& one) { return equal_ignoring_case(name, one); });
}

Entries merge(const Entries& general, const Entries& own, bool lowers_keys) {
    Entries merged;
    std::map<std::string, std::size_t> places;
    for (const Entries* const level : {&general, &own}) {
        std::map<std::string, const ConfigEntry*> seen;
        for (const ConfigEntry& entry : *level) {
            const std::string key = lowers_keys ? to_lower(entry.key) : entry.key;
            require_same_value(*seen.emplace(key, &entry).first->second, entry);
            const std::size_t place = places.emplace(key, merged.size()).first->second;
            merged.resize(places.size());
            merged[place] = {key, entry.value, entry.where};
        }
    }
    return merged;
}

}  // namespace

Entries Sections::merged(const std::string& name) const {
    return merge(general(name), own(name), false);
}

ConfigSection Sections::settings(const std::string& name, const Words& keys) const {
    ConfigSection section{name, {config_.file}, merge(general(name), own(name), true)};
    allow_only(section, keys);
    return section;
}

Words check_section_names(const LosfFile& config, const Identity& identity) {
    const Words typed{"ConfigFiles", "PartialConfigFiles", "SoftLinks", "Services", "Permissions",
                      "VarSub",      "Credentials",        "Owners",    "Users",    "Groups",
                      "Packages",    "Repositories",       "Sync"};
    const Words provisioning{"Network",
                             "Provisioning",
                             "Warewulf",
                             "Kickstarts",
                             "Profiles",
                             "Gateways",
                             "DNS-Enable",
                             "Name-Servers",
                             "Name-Servers-Search",
                             "Kernel-Boot-Options",
                             "Kernel-Boot-Options-Post"};
    Words warnings;
    for (const ConfigSection& section : config.sections) {
        const auto slash = section.name.find('/');
        const std::string base = section.name.substr(0, slash);
        if (is_among(base, provisioning) || equal_ignoring_case(section.name, "VarSub/Controls")) {
            continue;
        }
        if (!is_among(base, typed)) {
            throw ConfigError{section.where, fmt::format("unknown section {}{}", quote(base),
                                                         did_you_mean(base, typed))};
        }
        const std::string type = section.name.substr(slash + 1);
        if (slash != std::string::npos && !is_among(type, identity.types)) {
            warnings.emplace_back(ConfigError{
                section.where, fmt::format("{} has no node type {}{}", identity.cluster,
                                           quote(type), did_you_mean(type, identity.types))}
                                      .what());
        }
    }
    return warnings;
}

}  // namespace cairn::sync
