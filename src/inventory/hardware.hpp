// SPDX-License-Identifier: GPL-2.0-or-later
// What slurm.conf has to know of a node.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn::inventory {

struct Hardware {
    std::int64_t sockets = 0;
    /// In all sockets together, as are the threads.
    std::int64_t cores = 0;
    std::int64_t threads = 0;
    std::int64_t memory_mb = 0;

    /// This machine, as hwloc sees it.
    static Hardware probe();
    /// "SOCKETS:CORES:THREADS:MB". Throws a UsageError.
    static Hardware parse(std::string_view text);

    [[nodiscard]] bool is_known() const { return threads > 0; }
    /// The inverse of parse; empty if nothing is known.
    [[nodiscard]] std::string text() const;
    /// RealMemory: 2% less, in whole 256 MB, since another kernel leaves a little more or less.
    [[nodiscard]] std::int64_t promised_mb() const;
    /// The keys of a NodeName line.
    [[nodiscard]] std::string slurm_keys() const;
    /// Whether `now` is another machine, and not just this one under another kernel.
    [[nodiscard]] bool differs_from(const Hardware& now) const;
};

}  // namespace cairn::inventory
