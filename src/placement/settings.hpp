// SPDX-License-Identifier: GPL-2.0-or-later
// The [placement] section of cairn.conf.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "common/config.hpp"

namespace cairn::placement {

struct Ordering {
    enum class Kind { nid, alps, hilbert, curve, file, lua };

    Kind kind = Kind::nid;
    /// For `file` and `lua`.
    std::string path;
};

/// A name, or "file:PATH" or "lua:PATH". Throws a UsageError.
Ordering parse_ordering(std::string_view text);
std::string to_string(const Ordering& ordering);

/// For each axis, whether it is named: "y", "x,z", "none". Throws a UsageError.
std::array<bool, 3> parse_axes(std::string_view text);

struct Settings {
    enum class Choice { compact, consecutive, slurm };

    /// The defaults of these two depend on what is known of the network.
    std::optional<Ordering> order;
    std::optional<Choice> choose;
    /// Empty for [sdb].
    std::string coordinates;
    std::array<bool, 3> mesh{};
    /// What stands before the NID in a node's name.
    std::string prefix = "nid";
};

/// Nothing if there is no such section. Throws a ConfigError.
std::optional<Settings> read_settings(const Config& config);

}  // namespace cairn::placement
