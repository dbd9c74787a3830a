// SPDX-License-Identifier: GPL-2.0-or-later
// select/cray: select/linear with compact placement, and ALPS kept in step.
#include "plugins/slurm/alps_hooks.hpp"
#include "plugins/slurm/select_forward.hpp"

CAIRN_SLURM_PLUGIN("select/cray", "Cairn: whole nodes of a Cray, reserved in ALPS");
// Slurm's own ALPS plugin once had this id. It travels in messages and state files.
extern "C" const uint32_t plugin_id = 104;

namespace {

using cairn::slurm::inner;
using cairn::slurm::placement_hooks;

cairn::slurm::AlpsHooks* alps = nullptr;

int open_alps_hooks() {
    void* const entry = cairn::companion_symbol("cairn_alps.so", "cairn_alps_hooks");
    if (entry == nullptr) {
        slurm_error("%s: %s", plugin_type, dlerror());
        return SLURM_ERROR;
    }
    alps = reinterpret_cast<decltype(&cairn_alps_hooks)>(entry)();
    return SLURM_SUCCESS;
}

int unsupported(const job_record_t* job, const char* what) {
    slurm_info("%s: JobId=%u: %s", plugin_type, job->job_id, what);
    return ESLURM_NOT_SUPPORTED;
}

}  // namespace

extern "C" {

int init() {
    const int status = cairn::slurm::open_inner(plugin_type, "select/linear");
    return placement_hooks != nullptr ? open_alps_hooks() : status;
}

int fini() {
    if (alps != nullptr) {
        alps->shutting_down();
    }
    return inner.close();
}

// slurmctld calls the hooks below only on its SelectType, so both companions are open.

int select_p_state_save(char* folder) {
    alps->shutting_down();
    return inner.state_save(folder);
}

int select_p_job_init(list_t* jobs) {
    placement_hooks->configured();
    const int status = inner.job_init(jobs);
    return status == SLURM_SUCCESS ? alps->configured() : status;
}

int select_p_reconfigure() {
    const int status = inner.reconfigure();
    return status == SLURM_SUCCESS && alps != nullptr ? alps->synchronized() : status;
}

int select_p_select_nodeinfo_set_all() {
    if (alps != nullptr) {
        alps->serving();
    }
    return inner.select_nodeinfo_set_all();
}

int select_p_job_begin(job_record_t* job) {
    int status = inner.job_begin(job);
    if (status == SLURM_SUCCESS) {
        status = alps->job_began(*job);
        if (status != SLURM_SUCCESS) {
            inner.job_fini(job);
        }
    }
    return status;
}

int select_p_job_resized(job_record_t* job, node_record_t* node) {
    alps->job_shrank(*job, *node);
    return inner.job_resized(job, node);
}

int select_p_job_fini(job_record_t* job) {
    alps->job_ended(*job);
    return inner.job_fini(job);
}

int select_p_job_expand(job_record_t* from, job_record_t* /*to*/) {
    return unsupported(from, "an ALPS reservation cannot grow");
}

int select_p_job_suspend(job_record_t* job, bool /*indefinitely*/) {
    return unsupported(job, "a job cannot be suspended, since ALPS would keep its nodes");
}

}  // extern "C"

int cairn::slurm::job_test(bitstr_t* nodes, const JobTest& test) {
    if (test.job->details != nullptr) {
        test.job->details->share_res = 0;  // Even in a partition with OverSubscribe=FORCE.
    }
    if (test.mode == SELECT_MODE_RUN_NOW && alps->hide_blocked_nodes(nodes) != SLURM_SUCCESS) {
        return SLURM_ERROR;
    }
    return placement_hooks->job_test(inner.basics, nodes, test);
}
