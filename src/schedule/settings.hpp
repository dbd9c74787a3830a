// SPDX-License-Identifier: GPL-2.0-or-later
// The section [sched] of cairn.conf.
#pragma once

#include "common/config.hpp"
#include "schedule/window.hpp"

namespace cairn::schedule {

struct Settings {
    /// A Lua file, or empty for the built-in policy.
    std::string policy;
    std::vector<Window> windows;
};

/// Throws a ConfigError.
Settings read_settings(const Config& config);

}  // namespace cairn::schedule
