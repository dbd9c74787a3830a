// SPDX-License-Identifier: GPL-2.0-or-later
// Adds entries up: who used what, and what nobody has used.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "modules/usage/entry.hpp"

namespace cairn::modules {

/// A local date (2026-01-31), or so many hours, days or weeks before `now` (12h, 30d, 4w), in
/// seconds since 1970. Throws a UsageError.
std::int64_t parse_since(std::string_view text, std::int64_t now);

/// What is empty stands for all.
struct UsageFilter {
    std::int64_t since = 0;
    std::vector<std::string> users;
    /// A full name, or a folder above it: "gcc" stands for "gcc/12" too.
    std::string name;
    /// Leaves out what another modulefile loaded.
    bool only_direct = false;

    [[nodiscard]] bool admits_name(std::string_view full_name) const;
    [[nodiscard]] bool admits(const UsageEntry& entry) const;
};

/// One user's use of one module.
struct UsageCounts {
    std::uint64_t loads = 0;
    std::uint64_t logouts = 0;
    /// Each counts once, whether it started with the module or loaded it.
    std::set<std::string> jobs;
    std::int64_t last_time = 0;
    /// In a hierarchy, one full name has several.
    std::set<std::string> files;
};

class UsageTally {
  public:
    /// By full name, then user.
    using Rows = std::map<std::pair<std::string, std::string>, UsageCounts>;

    void add(const UsageEntry& entry);

    [[nodiscard]] const Rows& rows() const { return rows_; }

    /// Whether anyone used this very modulefile, by whatever path.
    [[nodiscard]] bool has_seen(const Use& module) const;

  private:
    Rows rows_;
};

}  // namespace cairn::modules
