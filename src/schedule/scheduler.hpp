// SPDX-License-Identifier: GPL-2.0-or-later
// One pass over the queue, the same in the simulator and in slurmctld. It has no clock, thread or
// file. Between passes it keeps the guarantees that it has given.
#pragma once

#include <array>
#include <climits>
#include <map>
#include <optional>
#include <unordered_map>

#include "schedule/plan.hpp"
#include "schedule/policy.hpp"
#include "schedule/window.hpp"

namespace cairn::schedule {

/// Has the last word on each start.
class Starter {
  public:
    struct Result {
        enum class Kind {
            started,
            /// The nodes that are free do not suit it.
            no_room,
            /// Something else is in its way, so no nodes are to be kept for it.
            barred,
            /// Other jobs have been told to end for it.
            preempting,
        };
        Kind kind;
        /// What it has taken.
        std::vector<Use> uses;
    };

    virtual ~Starter() = default;

    /// Starts the job on no more than the plan has spare from now to `until`.
    virtual Result start(const Job& job, const Plan& plan, Time until) = 0;

    /// Whether any job can make another end.
    [[nodiscard]] virtual bool can_preempt() const { return false; }

    /// As `start` for the job's whole limit, but it may also take the nodes of jobs that it can
    /// end.
    virtual Result preempt_for(const Job&, const Plan&) { return {Result::Kind::no_room}; }
};

class Scheduler {
  public:
    explicit Scheduler(std::vector<Window> windows = {}) { set_windows(std::move(windows)); }

    void set_windows(std::vector<Window> windows);

    /// Starts what can start, and sets each job's `state` and `start`. A job with `copies` is
    /// `started` when all have; until then they are counted down.
    void pass(Time now, const Machine& machine, std::span<Job> jobs, Policy& policy,
              Starter& starter);

    /// After a pass: sets `start` for the jobs without a guarantee, as if all ran to their limits.
    /// Returns them in their order. The plan then holds them too.
    std::span<Job* const> estimate(std::span<Job> jobs);

    [[nodiscard]] const Plan& plan() const { return plan_; }

    /// Whether the job is so wide and so long that it would always run into a window.
    [[nodiscard]] bool is_shut_out(const Job& job);

    /// The next time at which a pass could start a job, though none has come or ended.
    [[nodiscard]] Time next_event() const;

    /// Whether the job has a guarantee of all the nodes that it can use, since fewer did not do.
    [[nodiscard]] bool drains_for(JobId id) const;

    [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }

    /// The order in which jobs get guarantees.
    static bool goes_before(const Job& a, const Job& b);

  private:
    /// How long a refusal may be a passing one, before more nodes are drained for the job.
    static constexpr Time grace = 10;

    struct Guarantee {
        JobId id;
        Time start;
        std::vector<Use> uses;
        bool drains = false;
        /// Since when enough nodes have been free for it, without its starting.
        Time refused_since = never;
        /// During a pass.
        Job* job = nullptr;
    };

    /// A window's openings that the plan knows of.
    struct Calendar {
        std::vector<Time> openings;
        Time made_at = -never;
        Time last_used = -never;
        /// What its own jobs hold, and what is held beyond that.
        std::vector<Use> own;
        std::vector<Use> held;
    };

    /// The last start that was planned for such a job.
    struct Shape {
        const Demand* demand = nullptr;
        int nodes = 0;
        Time limit = 0;
        Time start = 0;
    };

    [[nodiscard]] Demand demand_of_window(std::size_t window) const;
    [[nodiscard]] bool fits_window(const Job& job) const;
    void hold_window(std::size_t window);
    void hold_windows(std::span<Job> jobs);
    void start_in_windows(std::span<Job> jobs);
    void find_guaranteed(std::span<Job> jobs);
    void enter_guaranteed();
    bool keep_in_place(Guarantee& guarantee);
    bool place(Guarantee& guarantee, Time from);
    void advance_guaranteed();
    void give_guarantees(std::span<Job> jobs, const Rules& rules);
    void backfill(std::span<Job> jobs);
    void preempt(std::span<Job> jobs);
    void plan_all(std::span<Job> jobs);
    void put_in_order(std::span<Job> jobs, bool of_all_tiers);
    void find_start(Job& job);
    void pencil_in(const Job& job, bool roughly);
    [[nodiscard]] bool may_fit_now(const Job& job) const;
    [[nodiscard]] bool is_open_to_start(const Job& job) const;
    bool try_to_start(Job& job, Time until, int most = INT_MAX);
    bool accept(Job& job, Starter::Result result);
    bool guarantee(Job& job, Guarantee wanted);
    [[nodiscard]] int nodes_for(const Guarantee& guarantee) const;

    std::vector<Window> windows_;
    std::vector<Calendar> calendars_;
    std::vector<Guarantee> guarantees_;
    /// Jobs that did not start even when all their nodes were free, and when that was.
    std::map<JobId, Time> hopeless_;
    Plan plan_;
    int generation_ = 0;
    std::size_t known_pools_ = 0;

    // During a pass.
    Time now_ = 0;
    const Machine* machine_ = nullptr;
    Starter* starter_ = nullptr;
    /// Those of the jobs, from the highest down, and the one whose turn it is.
    std::vector<int> tiers_;
    int tier_ = 0;
    /// An idle machine with its windows. Made on demand.
    std::optional<Plan> only_windows_;
    std::vector<Job*> order_;
    std::array<Shape, 1021> shapes_;
};

}  // namespace cairn::schedule
