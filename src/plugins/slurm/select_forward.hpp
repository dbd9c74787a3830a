// SPDX-License-Identifier: GPL-2.0-or-later
// What Cairn's select plugins share: one of Slurm's own inside, and the hooks that only forward to
// it. This defines those hooks, so exactly one file of each plugin includes it.
//
// Nearly every Slurm program loads every select plugin, whether it is the SelectType or not, and so
// does every program that links libslurm. So they use only what libslurm exports, and no C++
// runtime. Outside a slurmctld that uses them, they only forward.
#pragma once
#include "plugins/slurm/inner_plugin.hpp"
#include "plugins/slurm/placement_hooks.hpp"

// clang-format off
#if CAIRN_SLURM_24
#define HOOKS_OF_THE_VERSION(HOOK)
#else
#define HOOKS_OF_THE_VERSION(HOOK) \
    HOOK(int, job_signal, (job_record_t* job, int signal), (job, signal)) \
    HOOK(char*, select_jobinfo_sprint, \
         (select_jobinfo_t* data, char* text, size_t size, int mode), (data, text, size, mode)) \
    HOOK(char*, select_jobinfo_xstrdup, (select_jobinfo_t* data, int mode), (data, mode)) \
    HOOK(int, update_node_config, (int index), (index)) \
    HOOK(bitstr_t*, resv_test, \
         (resv_desc_msg_t* request, uint32_t count, bitstr_t* nodes, bitstr_t** cores), \
         (request, count, nodes, cores))
#endif

#define FORWARDED_HOOKS(HOOK) \
    HOOKS_OF_THE_VERSION(HOOK) \
    HOOK(int, state_restore, (char* folder), (folder)) \
    HOOK(int, node_init, (), ()) \
    HOOK(int, job_ready, (job_record_t* job), (job)) \
    HOOK(int, job_resume, (job_record_t* job, bool indefinite), (job, indefinite)) \
    HOOK(bitstr_t*, step_pick_nodes, \
         (job_record_t* job, select_jobinfo_t* data, uint32_t count, bitstr_t** nodes), \
         (job, data, count, nodes)) \
    HOOK(int, step_start, (step_record_t* step), (step)) \
    HOOK(int, select_nodeinfo_pack, \
         (select_nodeinfo_t* data, buf_t* buffer, uint16_t version), (data, buffer, version)) \
    HOOK(int, select_nodeinfo_unpack, \
         (select_nodeinfo_t** data, buf_t* buffer, uint16_t version), (data, buffer, version)) \
    HOOK(select_nodeinfo_t*, select_nodeinfo_alloc, (), ()) \
    HOOK(int, select_nodeinfo_free, (select_nodeinfo_t* data), (data)) \
    HOOK(int, select_nodeinfo_set, (job_record_t* job), (job)) \
    HOOK(int, select_nodeinfo_get, \
         (select_nodeinfo_t* data, select_nodedata_type type, node_states state, void* value), \
         (data, type, state, value)) \
    HOOK(select_jobinfo_t*, select_jobinfo_alloc, (), ()) \
    HOOK(int, select_jobinfo_free, (select_jobinfo_t* data), (data)) \
    HOOK(int, select_jobinfo_set, \
         (select_jobinfo_t* data, select_jobdata_type type, void* value), (data, type, value)) \
    HOOK(int, select_jobinfo_get, \
         (select_jobinfo_t* data, select_jobdata_type type, void* value), (data, type, value)) \
    HOOK(select_jobinfo_t*, select_jobinfo_copy, (select_jobinfo_t* data), (data)) \
    HOOK(int, select_jobinfo_pack, \
         (select_jobinfo_t* data, buf_t* buffer, uint16_t version), (data, buffer, version)) \
    HOOK(int, select_jobinfo_unpack, \
         (select_jobinfo_t** data, buf_t* buffer, uint16_t version), (data, buffer, version))

/// select/cray has its own of these.
#define JOB_HOOKS(HOOK) \
    HOOK(int, state_save, (char* folder), (folder)) \
    HOOK(int, reconfigure, (), ()) \
    HOOK(int, select_nodeinfo_set_all, (), ()) \
    HOOK(int, job_begin, (job_record_t* job), (job)) \
    HOOK(int, job_resized, (job_record_t* job, node_record_t* node), (job, node)) \
    HOOK(int, job_fini, (job_record_t* job), (job)) \
    HOOK(int, job_expand, (job_record_t* from, job_record_t* to), (from, to)) \
    HOOK(int, job_suspend, (job_record_t* job, bool indefinite), (job, indefinite))

#define OTHER_HOOKS(HOOK) \
    HOOK(int, job_init, (list_t* jobs), ()) \
    HOOK(int, step_finish, (step_record_t* step, bool killing), ()) \
    HOOK(int, get_info_from_plugin, (select_plugindata_info, job_record_t*, void*), ())
// clang-format on

#define CAIRN_HOOK_OF(name) select_p_##name

namespace cairn::slurm {

struct SelectHooks {
    InnerSelect basics;
    FORWARDED_HOOKS(CAIRN_HOOK_POINTER)
    JOB_HOOKS(CAIRN_HOOK_POINTER)
    OTHER_HOOKS(CAIRN_HOOK_POINTER)
};

inline InnerPlugin<SelectHooks> inner;
/// Set only in a slurmctld whose SelectType this plugin is.
inline PlacementHooks* placement_hooks = nullptr;

inline int open_inner(const char* own_type, const char* inner_type) {
    if (!inner.open(inner_type, {"plugin_id", "select_p_job_test",
                                 FORWARDED_HOOKS(CAIRN_HOOK_SYMBOL) JOB_HOOKS(CAIRN_HOOK_SYMBOL)
                                     OTHER_HOOKS(CAIRN_HOOK_SYMBOL)})) {
        return SLURM_ERROR;
    }
    if (slurm_running_in_slurmctld() && text_of(slurm_conf.select_type) == own_type) {
        placement_hooks = open_placement_hooks();
        return placement_hooks == nullptr ? SLURM_ERROR : SLURM_SUCCESS;
    }
    return SLURM_SUCCESS;
}

/// select_p_job_test. Each plugin defines it.
int job_test(bitstr_t* nodes, const JobTest& test);

}  // namespace cairn::slurm

extern "C" {

FORWARDED_HOOKS(CAIRN_HOOK_FORWARD)

int select_p_get_info_from_plugin(select_plugindata_info type, job_record_t* job, void* value) {
#if !CAIRN_SLURM_24
    using cairn::slurm::placement_hooks;
    if (type == SELECT_SINGLE_JOB_TEST && placement_hooks != nullptr &&
        placement_hooks->wants_all_candidates()) {
        *static_cast<uint32_t*>(value) = 1;
        return SLURM_SUCCESS;
    }
#endif
    return cairn::slurm::inner.get_info_from_plugin(type, job, value);
}

int select_p_step_finish(step_record_t* step, bool killing) {
    // On a front end, a batch step has no nodes and no bitmap of them. slurmctld reads that next,
    // and crashes, if it ends the step itself: when the front end is down, for one.
    const job_resources_t* const resources = step->job_ptr->job_resrcs;
    if (step->step_node_bitmap == nullptr && step->step_id.step_id == SLURM_BATCH_SCRIPT &&
        resources != nullptr && resources->node_bitmap != nullptr) {
        step->step_node_bitmap = bit_alloc(bit_size(resources->node_bitmap));
    }
    return cairn::slurm::inner.step_finish(step, killing);
}

int select_p_job_test(job_record_t* job, bitstr_t* nodes, uint32_t min_nodes, uint32_t max_nodes,
                      uint32_t wanted_nodes, uint16_t mode, list_t* preemptable,
                      list_t** to_preempt, void* reserved
#if CAIRN_SLURM_24
                      ,
                      will_run_data_t* will_run
#endif
) {
    cairn::slurm::JobTest test{job,  min_nodes,   max_nodes,  wanted_nodes,
                               mode, preemptable, to_preempt, reserved};
#if CAIRN_SLURM_24
    test.will_run = will_run;
#endif
    return cairn::slurm::job_test(nodes, test);
}

}  // extern "C"
