// SPDX-License-Identifier: GPL-2.0-or-later
// How much error counters have grown of late. A total since the boot would keep a node drained long
// after its fault has passed, so each run leaves what it saw for the next.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>

#include "health/node.hpp"

namespace cairn::health::hardware {

/// Of one counter. Times are seconds since the boot.
struct CounterHistory {
    std::uint64_t value = 0;
    std::uint64_t seen_at = 0;
    /// By the time at which each was noticed.
    std::map<std::uint64_t, std::uint64_t> rises;

    /// Takes a new reading, and returns the growth in the last `window` seconds. After a pause of
    /// several windows, it counts only the share that one of them must have had.
    std::uint64_t advance(std::uint64_t reading, std::uint64_t now, std::uint64_t window);
};

using Counters = std::map<std::string, CounterHistory>;

/// Leaves out a damaged line, and all that is from another boot.
Counters parse_counters(std::string_view text, const std::string& boot);

/// Make it before reading any counter, lest a run beside this one makes a reading look like a
/// reset.
class Growth {
  public:
    /// The name of its file starts with `check`.
    Growth(const Node& node, std::string_view check, std::chrono::milliseconds window);

    /// Whether an earlier run has seen the counter, whose name has no white space.
    [[nodiscard]] bool knows(const std::string& counter) const;

    /// A counter that is not known is taken to have been 0 at the boot.
    std::uint64_t measure(const std::string& counter, std::uint64_t reading);

    /// Counts from this reading on.
    void start(const std::string& counter, std::uint64_t reading);

    /// Returns why it could not. A dry run saves nothing.
    [[nodiscard]] std::optional<std::string> save() const;

  private:
    bool may_save_;
    std::uint64_t window_;
    std::string file_;
    std::string boot_;
    std::uint64_t now_ = 0;
    Counters counters_;
};

}  // namespace cairn::health::hardware
