// SPDX-License-Identifier: GPL-2.0-or-later
// Copies slurmctld's queue and nodes into the scheduler's types.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>

#include "plugins/slurm/sched_job.hpp"
#include "schedule/nodes.hpp"
#include "schedule/window.hpp"

namespace cairn::slurm {

/// Where the jobs that ask the same of a node can run.
struct Shape {
    schedule::NodeSet suitable;
    std::vector<int> required;
    std::vector<schedule::Use> licences;
    int fewest_cpus = 1;
    int most_cpus = 1;
    /// Made anew when pools split.
    schedule::Demand demand;
    std::size_t pools_known = 0;
    bool is_used = false;
};

/// A job in one of its partitions and reservations.
struct Entry : schedule::Facts {
    uint32_t job_id = 0;
    std::string reservation;
    bool is_magnetic = false;
    schedule::Wants wants;
    /// See request_of.
    std::size_t request = 0;
    /// In minutes. The job is planned for its --time-min, and may get up to this.
    uint32_t longest = 0;
    /// Its record's time_limit, by which a change shows.
    uint32_t asked_limit = 0;
};

/// The one whose nodes the window holds, or null. Needs a lock.
const part_record_t* partition_of(const schedule::Window& window);

class Queue {
  public:
    /// Needs slurmctld's write locks.
    void copy(time_t now, const std::vector<schedule::Window>& windows);

    /// Makes `machine` and `jobs` whole. Needs no lock.
    void prepare();

    /// Whether the nodes still have the places that they had. Needs a lock.
    [[nodiscard]] bool is_current() const;

    /// The next copy takes nothing over from this one.
    void forget() { node_table_ = nullptr; }

    static const Entry& entry_of(const schedule::Job& job) {
        return static_cast<const Entry&>(*job.facts);
    }

    schedule::NodeMap nodes;
    schedule::Machine machine;
    std::vector<schedule::Job> jobs;
    /// Whether more may be possible very soon.
    bool is_in_flux = false;
    /// Whether any job can make another end.
    bool preempts = false;
    /// The jobs that wait, and those that still have an explanation.
    std::vector<uint32_t> to_tell;
    /// For each request, when Slurm last found that the nodes on offer could never run it.
    std::unordered_map<std::size_t, time_t> unsuited_at;

  private:
    struct Block {
        schedule::NodeSet nodes;
        time_t from;
        time_t until;
    };

    void copy_nodes(time_t now, const std::vector<schedule::Window>& windows);
    void copy_reservations(time_t now);
    void copy_job(const job_queue_rec_t& record, time_t now,
                  const std::vector<schedule::Window>& windows);
    Shape* shape_of(job_record_t& job);
    std::vector<schedule::Use> licences_in(list_t* list, time_t from, time_t until);
    schedule::Facts facts_of(const job_record_t& job);
    void make_demands();

    const void* node_table_ = nullptr;
    time_t configured_at_ = 0;
    time_t reset_at_ = 0;
    time_t shapes_made_at_ = 0;
    std::chrono::steady_clock::duration shape_time_{};
    std::unordered_map<std::string, Shape> shapes_;
    std::map<std::string, int> licence_pools_;
    std::map<int, int> licence_totals_;
    std::unordered_map<uint32_t, std::string> user_names_;
    std::deque<Entry> entries_;
    std::vector<Block> blocks_;
    std::vector<schedule::NodeSet> window_nodes_;
    std::string key_;
};

}  // namespace cairn::slurm
