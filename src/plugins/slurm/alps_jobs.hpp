// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's job records as select/cray reads and changes them. All need the job write lock.
#pragma once

#include "cray/ledger.hpp"
#include "plugins/slurm/slurm.hpp"

namespace cairn::slurm {

/// Its `nids` are empty if the job has no Cray node.
cray::Job describe_job(job_record_t& job, bool whole_nodes);

/// Stores the reservation with the job, whose environment gets it. 0 and "" clear it.
void set_reservation(job_record_t& job, basil::ReservationId id, std::string_view dialect);
/// 0 if it has none.
basil::ReservationId reservation_of(const job_record_t& job);

/// Keeps the job CONFIGURING, as a PrologSlurmctld would, until allow_launch.
void delay_launch(job_record_t& job);
/// Takes that back without launching the job.
void undo_delay(job_record_t& job);

/// If a job ends while its front end is down, Slurm leaves its nodes allocated for good.
void free_nodes_of_lost_front_end(job_record_t& job);
/// `again`: it was allowed before a restart, later than Slurm last saved the job.
/// False if its script is therefore not launched now.
bool allow_launch(job_record_t& job, bool again);

/// Requeues the job, or ends it if it cannot be requeued, and tells the user why.
void send_back(job_record_t& job, const cray::Verdict& verdict);

}  // namespace cairn::slurm
