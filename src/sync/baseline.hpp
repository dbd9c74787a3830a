// SPDX-License-Identifier: GPL-2.0-or-later
// What a run remembers of a file that it found right, so that the next need not read it again.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>

namespace cairn::sync {

/// After this, a file has a stamp. Most file systems go by the kernel's tick, of at most 10 ms.
constexpr std::chrono::milliseconds time_grain{20};

struct Baseline {
    /// The fingerprint of the managed text, which tells a local edit from an old version.
    std::uint64_t text = 0;
    /// The stamps of the reference copy, with all that its expansion depends on, and of the file.
    std::uint64_t source = 0;
    std::uint64_t node = 0;

    bool operator==(const Baseline&) const = default;
};
using Baselines = std::unordered_map<std::string, Baseline>;

/// Changes with every write to the file: it takes in the inode's change time, which no call can
/// set. It is 0, which must match nothing, for a file so new that the next write might get the
/// same time. Take the status before reading the content.
std::uint64_t stamp_of(const struct stat& status, std::uint64_t seed = 0);

}  // namespace cairn::sync
