// SPDX-License-Identifier: GPL-2.0-or-later
// Examines an installation, and changes nothing.
#pragma once

#include <string>
#include <vector>

#include "setup/site.hpp"

namespace cairn::setup {

struct Finding {
    enum class Level { ok, warning, fault };

    /// versions, paths, permissions, munge, configuration or plugins
    std::string area;
    Level level = Level::ok;
    std::string message;
    /// Empty if all is well.
    std::string remedy;
};

/// `built_for` is the version of Slurm that Cairn was compiled against: "22.05.8".
std::vector<Finding> examine(const Site& site, const std::string& built_for);

}  // namespace cairn::setup
