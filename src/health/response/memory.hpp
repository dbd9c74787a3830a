// SPDX-License-Identifier: GPL-2.0-or-later
// What a node remembers from one run to the next. doc/check-slurm.md specifies the stored form.
#pragma once

#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace cairn::health {

struct Memory {
    /// The reason that Cairn last gave this node, while it is drained.
    std::string reason;
    /// The files whose checks have failed since it was drained, with their clean runs after that.
    std::map<std::string, unsigned> clean_runs;
    /// When the brake last held for a check.
    std::map<std::string, std::time_t> braked;
    /// By "CHANNEL FILE": the troubles that the channel was last told of. None stands for health.
    std::map<std::string, std::string> told;
    /// When the prolog last turned a job away.
    std::time_t prolog_failed = 0;

    bool operator==(const Memory&) const = default;

    [[nodiscard]] std::string encode() const;
    /// Throws an Error that names `file` for a later version. A damaged line is dropped.
    static Memory decode(std::string_view text, const std::string& file);
};

/// Applies `change` to the node's file in the spool folder, under a lock and in a child process
/// with a deadline, and returns what the file held before. Nothing is made or written if nothing
/// changes.
Memory update_memory(const std::string& spool, const std::string& node,
                     const std::function<void(Memory&)>& change);

}  // namespace cairn::health
