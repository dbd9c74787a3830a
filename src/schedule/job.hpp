// SPDX-License-Identifier: GPL-2.0-or-later
// What the scheduler knows of jobs and of the machine. It counts nodes by *pool*: a set of nodes
// that no job can tell apart. A kind of licence is a pool too.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cairn::schedule {

/// Seconds since 1970, or a number of seconds.
using Time = std::int64_t;
using JobId = std::uint64_t;

constexpr Time minute = 60;
constexpr Time hour = 60 * minute;
constexpr Time day = 24 * hour;
/// Later than any time, and safe to add to.
constexpr Time never = Time{1} << 60;

/// So many nodes of a pool, from one time until before another.
struct Use {
    int pool = 0;
    int count = 0;
    Time from = 0;
    Time until = 0;
    /// The window whose job this is, or -1.
    int window = -1;
};

/// Where a job can run. Many jobs share one.
struct Demand {
    /// Any nodes of these pools will do. The first are taken first.
    std::vector<int> pools{0};
    /// What it needs besides, by pool and count: licences and named nodes.
    std::vector<Use> extras;
    /// The named nodes come first, and take this many places in `extras`.
    int named_pools = 0;
};

/// What policies and windows go by. Any of it may be empty.
struct Facts {
    std::string name;
    std::string user;
    std::string account;
    std::string partition;
    std::string qos;
    std::uint32_t slurm_priority = 0;
    /// As its user knows it: "1234", or "1234_7" in an array.
    std::string id;
};

/// A job that waits, and that nothing but the machine keeps from starting.
struct Job {
    enum class State : std::uint8_t {
        waiting,
        guaranteed,
        started,
        /// The starter has refused it for another reason than its nodes.
        barred,
    };

    JobId id = 0;
    Time submit = 0;
    /// The time from which it counts as having waited: `submit`, unless Slurm ranks it otherwise.
    Time seniority = 0;
    Time limit = 0;
    /// As many as it is sure to start on, without those among its extras.
    int nodes = 1;
    /// How many more jobs like it stand behind it, as the tasks of an array do.
    int copies = 0;
    const Demand* demand = nullptr;
    const Facts* facts = nullptr;
    /// A higher tier goes first, whatever the policy says.
    int tier = 0;
    /// The window that it belongs to, or -1.
    int window = -1;
    /// It may fit where the count of idle nodes says no: on fewer nodes, or on busy ones.
    bool is_flexible = false;
    /// It runs in one of Slurm's reservations, so those do not keep it out.
    bool has_reservation = false;
    bool may_have_guarantee = true;

    // The scheduler sets these.
    State state = State::waiting;
    /// When it is guaranteed or expected to start.
    Time start = never;

    // The policy sets these.
    /// The highest get the guarantees.
    double priority = 0;
    /// The highest are tried first for the gaps.
    double backfill_priority = 0;
    /// Why it may not start, or null. The text belongs to the policy, until it ranks again.
    const char* held = nullptr;
    /// For a policy that does not rank each job every time.
    Time ranked_at = -never;

    /// With the nodes that it names.
    [[nodiscard]] int size() const {
        int sum = nodes;
        for (int place = 0; demand != nullptr && place < demand->named_pools; ++place) {
            sum += demand->extras[place].count;
        }
        return sum;
    }
};

struct Machine {
    /// The size of each pool, without nodes that are down.
    std::vector<int> capacity;
    /// All nodes, by which a job is large or small.
    int nodes = 0;
    /// What running jobs hold, each until its limit. It is quickest in the order of `until`.
    std::vector<Use> running;
    /// What Slurm's reservations hold.
    std::vector<Use> reserved;
    /// Pools may split between passes. For each pool, the one that it was split off, or itself.
    /// May be empty if none ever splits.
    std::vector<int> parents;
    /// Changes when pools are numbered anew.
    int generation = 0;
    /// For each window, the pools that it may hold. May be empty if there is one pool.
    std::vector<std::vector<int>> window_pools;
};

}  // namespace cairn::schedule
