// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the scheduler's decisions back to slurmctld.
#pragma once

#include <set>

#include "plugins/slurm/sched_queue.hpp"
#include "schedule/explanation.hpp"

namespace cairn::slurm {

/// Holds slurmctld's write locks for one short piece of work at a time.
class Turns {
  public:
    /// Does nothing once slurmctld is shutting down. Returns whether it did the work.
    bool take(const std::function<void()>& work);

    /// The time spent waiting, for the locks or to leave them to others.
    std::chrono::steady_clock::duration waited{};

  private:
    std::chrono::steady_clock::duration held_{};
};

class JobStarter : public schedule::Starter {
  public:
    JobStarter(Queue& queue, Turns& turns) : queue_{queue}, turns_{turns} {}

    Result start(const schedule::Job& job, const schedule::Plan& plan,
                 schedule::Time until) override;
    [[nodiscard]] bool can_preempt() const override { return queue_.preempts; }
    Result preempt_for(const schedule::Job& job, const schedule::Plan& plan) override;

    uint32_t tried = 0;
    uint32_t started = 0;

  private:
    /// Needs the locks.
    Result allocate(job_record_t& record, const schedule::Job& job, const schedule::Plan& plan,
                    const std::vector<int>& offer);
    /// Does `action` under the locks, if the job is still as it was copied.
    Result attempt(const schedule::Job& job, const std::function<Result(job_record_t&)>& action);
    std::vector<schedule::Use> occupy(job_record_t& record, const schedule::Job& job,
                                      const schedule::Plan& plan);

    Queue& queue_;
    Turns& turns_;
    /// For each request that found no room: the plan's version then, and its end.
    std::unordered_map<std::size_t, std::pair<std::size_t, schedule::Time>> failures_;
    /// By partition, QOS and reservation, which settle whom a job may preempt.
    std::set<std::string> without_victims_;
};

/// Gives the waiting jobs their expected starts, their reasons, and the comments that
/// `cairn sched why` shows, each ending in `notice`.
void publish(const Queue& queue, const std::vector<schedule::Explanation>& explanations,
             const std::string& notice, Turns& turns);

}  // namespace cairn::slurm
