// SPDX-License-Identifier: GPL-2.0-or-later
// The part of select/cray that talks to ALPS lives in cairn_alps.so, which only slurmctld opens:
// Slurm loads every select plugin into nearly all of its programs.
#pragma once

#include "plugins/slurm/slurm.hpp"

namespace cairn::slurm {

/// slurmctld holds its job and node write locks in each of these but `shutting_down`.
class AlpsHooks {
  public:
    virtual ~AlpsHooks() = default;
    /// slurm.conf has been read, at a start, a takeover or a reconfiguration.
    virtual int configured() noexcept = 0;
    /// Jobs and nodes are in step again after that.
    virtual int synchronized() noexcept = 0;
    virtual void shutting_down() noexcept = 0;
    /// slurmctld holds its write locks, and may have taken up its work again after a shutdown.
    virtual void serving() noexcept = 0;
    /// Clears the bits of nodes that ALPS would not give out now.
    virtual int hide_blocked_nodes(bitstr_t* candidates) noexcept = 0;
    virtual int job_began(job_record_t& job) noexcept = 0;
    virtual int job_shrank(job_record_t& job, node_record_t& node) noexcept = 0;
    virtual int job_ended(job_record_t& job) noexcept = 0;
};

}  // namespace cairn::slurm

/// The one object, which lasts as long as the process.
extern "C" cairn::slurm::AlpsHooks* cairn_alps_hooks();
