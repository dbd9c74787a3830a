// SPDX-License-Identifier: GPL-2.0-or-later
// Compares the node's files with the rules. It works out the final state of each path, and writes
// nothing.
#pragma once

#include <set>

#include "sync/config/desired.hpp"
#include "sync/files/tree.hpp"

namespace cairn::sync {

struct Edit {
    /// It is not reported if its kind is empty.
    Change change;
    std::string path;
    Item before;
    Item after;
    /// Only owner and mode change, and the items have no content.
    bool in_place = false;
    /// The configuration has changed too, since the version that was edited.
    bool is_stale = false;
};

struct FilePlan {
    std::vector<Edit> edits;
    /// Of users and groups; the edits of the account files make them.
    std::vector<Change> account_changes;
    /// Of the files whose text is right already.
    std::vector<std::pair<const std::string*, Baseline>> settled;
    Words problems;
    Words warnings;
};

struct PathFilter {
    /// Empty for all. A folder stands for what is in it too.
    Words only;
    std::set<std::string> except;

    [[nodiscard]] bool admits(const std::string& path) const;
};

/// Throws a UsageError for a path at or below which nothing is managed.
void require_managed(const Desired& desired, const Words& paths);

FilePlan plan_files(const Desired& desired, Tree& tree, const Baselines& baselines,
                    const PathFilter& filter, Reporter& report);

/// Whether the content must stay out of diffs.
bool is_secret(const std::string& path, const PathRule& rule, const Item& before,
               const Item& after);

}  // namespace cairn::sync
