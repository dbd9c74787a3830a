// SPDX-License-Identifier: GPL-2.0-or-later
// What a job's record asks for, and what Slurm's rules allow it. All of it needs slurmctld's locks.
#pragma once

#include <functional>
#include <string>

#include "plugins/slurm/sched_slurm.hpp"

namespace cairn::slurm {

/// All that decides whether one node suits the job.
void add_shape_to_key(std::string& key, const job_record_t& job);

/// Whether the node has each kind of generic resource that the job needs on every node.
bool has_gres_for(const job_record_t& job, const node_record_t& node);

bool can_share(const job_record_t& job);

/// A job may name partitions that are closed to its account or QOS.
bool is_welcome(job_record_t& job);

bool has_open_reservation(job_record_t& job, time_t now);

/// In minutes, as select_nodes will set it, but within the job's deadline.
uint32_t time_limit_of(const job_record_t& job, time_t now);

/// Reservations come first, as in Slurm's own order, and jobs that can preempt come before others.
int tier_of(const job_record_t& job);

/// Equal for jobs that differ in nothing but their time limit, as far as nodes go.
std::size_t request_of(const job_record_t& job);

/// What is left for others on a node where the job has `cpus`, given what was left before.
int spare_cpus_after(const job_record_t& job, int node, int before, int cpus);

/// Visits each node of a running job, with the CPUs that it has there.
void for_each_allocated(const job_record_t& job,
                        const std::function<void(int node, int cpus)>& visit);

}  // namespace cairn::slurm
