// SPDX-License-Identifier: GPL-2.0-or-later
// What only the scheduler needs of slurmctld.
#pragma once

#include "plugins/slurm/locks.hpp"
#include "plugins/slurm/versions.hpp"
#include "schedule/explanation.hpp"

extern "C" {
#if CAIRN_SLURM_24
#include <src/interfaces/accounting_storage.h>
#include <src/interfaces/burst_buffer.h>
#include <src/interfaces/preempt.h>
#else
#include <src/common/power.h>
#include <src/common/slurm_accounting_storage.h>
#include <src/slurmctld/burst_buffer.h>
#include <src/slurmctld/preempt.h>
#endif
#include <src/common/assoc_mgr.h>
#include <src/slurmctld/acct_policy.h>
#include <src/slurmctld/fed_mgr.h>
#include <src/slurmctld/front_end.h>
#include <src/slurmctld/licenses.h>
#include <src/slurmctld/node_scheduler.h>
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

// One face for what differs between the versions.
#if CAIRN_SLURM_24

inline bool partition_allows_qos(job_record_t& job) {
    return part_policy_valid_qos(job.part_ptr, job.qos_ptr, job.user_id, &job) == SLURM_SUCCESS;
}

inline int test_reservation(job_record_t& job, time_t& when, bitstr_t** nodes, bool& overlaps) {
    resv_exc_t excluded{};
    const int result = job_test_resv(&job, &when, true, nodes, &excluded, &overlaps, false);
    reservation_delete_resv_exc_parts(&excluded);
    return result;
}

inline int test_if_idle(job_record_t& job, bitstr_t* nodes, uint32_t fewest, uint32_t most) {
    resv_exc_t none{};
    return select_g_job_test(&job, nodes, fewest, most, fewest, SELECT_MODE_TEST_ONLY, nullptr,
                             nullptr, &none, nullptr);
}

inline int give_nodes(job_record_t& job) {
    job_node_select_t request{.job_ptr = &job};
    return select_nodes(&request, false, false, SLURMDB_JOB_FLAG_BACKFILL);
}

inline void tell_power_plugin(job_record_t& /*job*/) {}

inline void record_new_limit(job_record_t& job) {
    jobacct_storage_g_job_start(acct_db_conn, &job);
}

inline bool has_several_priorities(const job_record_t& job) {
    return job.part_prio != nullptr && job.part_prio->priority_array != nullptr;
}

/// The QOSs that a job may choose among; null if it has one.
inline list_t* qos_choices(const job_record_t& job) {
    return job.qos_list;
}

inline const char* extra_constraint(const job_record_t& job) {
    return job.extra;
}

inline void take_qos(job_record_t& job, const job_queue_rec_t& record) {
    job.qos_ptr = record.qos_ptr;
}

#else

inline bool partition_allows_qos(job_record_t& job) {
    return part_policy_valid_qos(job.part_ptr, job.qos_ptr, &job) == SLURM_SUCCESS;
}

inline int test_reservation(job_record_t& job, time_t& when, bitstr_t** nodes, bool& overlaps) {
    return job_test_resv(&job, &when, true, nodes, nullptr, &overlaps, false);
}

inline int test_if_idle(job_record_t& job, bitstr_t* nodes, uint32_t fewest, uint32_t most) {
    return select_g_job_test(&job, nodes, fewest, most, fewest, SELECT_MODE_TEST_ONLY, nullptr,
                             nullptr, nullptr);
}

inline int give_nodes(job_record_t& job) {
    return select_nodes(&job, false, nullptr, nullptr, false, SLURMDB_JOB_FLAG_BACKFILL);
}

inline void tell_power_plugin(job_record_t& job) {
    power_g_job_start(&job);
}

inline void record_new_limit(job_record_t& job) {
    jobacct_storage_job_start_direct(acct_db_conn, &job);
}

inline bool has_several_priorities(const job_record_t& job) {
    return job.priority_array != nullptr;
}

inline list_t* qos_choices(const job_record_t& /*job*/) {
    return nullptr;
}

inline const char* extra_constraint(const job_record_t& /*job*/) {
    return nullptr;
}

inline void take_qos(job_record_t& /*job*/, const job_queue_rec_t& /*record*/) {}

#endif

}  // namespace cairn::slurm
