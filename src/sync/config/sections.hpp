// SPDX-License-Identifier: GPL-2.0-or-later
// The sections of config.CLUSTER as one node type sees them.
#pragma once

#include <string>
#include <vector>

#include "sync/config/machines.hpp"

namespace cairn::sync {

class Sections {
  public:
    Sections(const LosfFile& config, const Identity& identity)
        : config_{config}, type_{identity.type} {}

    [[nodiscard]] const std::vector<ConfigEntry>& general(const std::string& name) const {
        return config_.entries(name);
    }
    [[nodiscard]] const std::vector<ConfigEntry>& own(const std::string& name) const {
        return config_.entries(name + "/" + type_);
    }

    /// [NAME], overridden key by key by [NAME/TYPE]. A key may repeat with the same value only.
    [[nodiscard]] std::vector<ConfigEntry> merged(const std::string& name) const;

    /// The same, for a section whose keys are among `keys`, in any letter case.
    [[nodiscard]] ConfigSection settings(const std::string& name,
                                         const std::vector<std::string>& keys) const;

  private:
    const LosfFile& config_;
    std::string type_;
};

/// Throws a ConfigError for an unknown section. Returns warnings of those for unknown node types.
std::vector<std::string> check_section_names(const LosfFile& config, const Identity& identity);

}  // namespace cairn::sync
