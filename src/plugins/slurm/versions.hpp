// SPDX-License-Identifier: GPL-2.0-or-later
// One face for the functions of slurmctld that differ between Slurm's versions. The plugins' own
// entry points, which differ too, are with each plugin.
#pragma once
#include "plugins/slurm/slurm.hpp"

namespace cairn::slurm {

inline void set_configuring(job_record_t& job, bool configuring) {
#if CAIRN_SLURM_24
    configuring ? job_state_set_flag(&job, JOB_CONFIGURING)
                : job_state_unset_flag(&job, JOB_CONFIGURING);
#else
    job.job_state =
        configuring ? job.job_state | JOB_CONFIGURING : job.job_state & ~JOB_CONFIGURING;
#endif
}

inline bool takes_whole_nodes(const job_details_t& details) {
#if CAIRN_SLURM_24
    return (details.whole_node & WHOLE_NODE_REQUIRED) != 0;
#else
    return details.whole_node == WHOLE_NODE_REQUIRED;
#endif
}

/// Whether this slurmctld only checks its configuration, and will serve nobody.
inline bool is_dry_run() {
#if CAIRN_SLURM_24
    return false;
#else
    return test_config;
#endif
}

/// Whether the select plugin is select/linear, or has that inside.
inline bool selects_whole_nodes() {
    uint32_t finer = 0;
    select_g_get_info_from_plugin(SELECT_CR_PLUGIN, nullptr, &finer);
    return finer == 0;
}

}  // namespace cairn::slurm
