// SPDX-License-Identifier: GPL-2.0-or-later
// What only the scheduler needs of slurmctld.
#pragma once

#include "plugins/slurm/locks.hpp"
#include "schedule/explanation.hpp"

extern "C" {
#include <src/common/assoc_mgr.h>
#include <src/common/power.h>
#include <src/common/slurm_accounting_storage.h>
#include <src/common/uid.h>
#include <src/slurmctld/acct_policy.h>
#include <src/slurmctld/burst_buffer.h>
#include <src/slurmctld/fed_mgr.h>
#include <src/slurmctld/front_end.h>
#include <src/slurmctld/licenses.h>
#include <src/slurmctld/node_scheduler.h>
#include <src/slurmctld/preempt.h>
}

namespace cairn::slurm {

/// squeue shows `text` in place of the reason, if there is one.
inline void set_reason(job_record_t& job, job_state_reason reason, std::string_view text = {}) {
    if (job.state_reason != reason || text_of(job.state_desc) != text) {
        job.state_reason = reason;
        xfree(job.state_desc);
        job.state_desc = text.empty() ? nullptr : xstrndup(text.data(), text.size());
        last_job_update = time(nullptr);
    }
}

inline bool has_explanation(const job_record_t& job) {
    return text_of(job.system_comment).find(schedule::comment_mark) != std::string_view::npos;
}

}  // namespace cairn::slurm
