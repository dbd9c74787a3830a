// SPDX-License-Identifier: GPL-2.0-or-later
// Recurring times at which nodes are kept free for operational work.
#pragma once

#include <string_view>

#include "schedule/job.hpp"

namespace cairn::schedule {

struct Window {
    /// Reads "at=06:00,18:00 for=2h nodes=64 account=met". Throws a UsageError.
    static Window parse(std::string name, std::string_view words);

    std::string name;
    /// Seconds after midnight.
    std::vector<Time> times;
    /// A bit for each day of the week, from Sunday.
    unsigned days = 0x7f;
    bool in_utc = false;
    Time length = 0;
    int nodes = 0;
    /// An open window is given back when it has had no job for this long.
    Time patience = 10 * minute;
    /// Its jobs are those that have each of these that is not empty. Its nodes are the partition's.
    Facts owner;

    [[nodiscard]] bool owns(const Facts& facts) const;

    /// In order, the starts of the openings that end after `from` and start before `until`.
    [[nodiscard]] std::vector<Time> openings(Time from, Time until) const;
};

/// The place of the first window that owns the job, or -1.
int window_of(const std::vector<Window>& windows, const Facts& facts);

}  // namespace cairn::schedule
