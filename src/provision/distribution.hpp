// SPDX-License-Identifier: GPL-2.0-or-later
// One repository from several folders of RPMs, with the newest of each.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "inventory/values.hpp"

namespace cairn::provision {

struct Rpm {
    std::string name;
    std::string epoch;
    std::string version;
    std::string release;
    std::string arch;
    std::string path;

    /// "1:2.4-7"
    [[nodiscard]] std::string full_version() const;
};

struct Distribution {
    /// By name.
    std::vector<Rpm> packages;
    std::size_t superseded = 0;
    /// The bases' files of package groups, one for each of their repositories.
    inventory::Attributes groups;
    /// The first base's folder `images`, if it has one.
    std::string installer;
    inventory::Words warnings;
};

/// Of equal versions, the later source's wins. Throws an Error that names a file which is no RPM.
Distribution plan_distribution(const inventory::Words& bases, const inventory::Words& further,
                               const std::function<void(std::size_t, std::size_t)>& on_progress);

/// Throws a UsageError unless `output` is absent, empty or an earlier result.
void check_output(const std::string& output);

/// Builds it aside with createrepo_c, and swaps it in.
void write_distribution(const Distribution& distribution, const std::string& output);

}  // namespace cairn::provision
