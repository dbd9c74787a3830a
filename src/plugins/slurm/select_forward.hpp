// SPDX-License-Identifier: GPL-2.0-or-later
// What Cairn's select plugins share: one of Slurm's own inside, and the hooks that only forward to
// it. This defines those hooks, so exactly one file of each plugin includes it.
//
// Nearly every Slurm program loads every select plugin, whether it is the SelectType or not, and so
// does every program that links libslurm. So they use only what libslurm exports, and no C++
// runtime. Outside a slurmctld that uses them, they only forward.
#pragma once

#include <array>

#include "plugins/slurm/placement_hooks.hpp"

// libslurm exports these under no other names.
extern "C" bool slurm_running_in_slurmctld();
extern "C" void slurm_info(const char* format, ...) __attribute__((format(printf, 1, 2)));

namespace cairn::slurm {

inline slurm_select_ops_t inner;
inline plugin_context_t* inner_context = nullptr;
/// Set only in a slurmctld whose SelectType this plugin is.
inline PlacementHooks* placement_hooks = nullptr;

using Symbols = std::array<const char*, sizeof inner / sizeof(void*)>;

/// The symbol for each member of `inner`. libslurm hides Slurm's own table of them.
inline Symbols inner_symbols() {
    Symbols symbols{"plugin_id"};
#define PLACE(member) symbols[offsetof(slurm_select_ops_t, member) / sizeof(void*)]
#define HOOK(member) PLACE(member) = "select_p_" #member
#define DATA_HOOK(member) PLACE(member) = "select_p_select_" #member
    HOOK(state_save), HOOK(state_restore), HOOK(reconfigure), HOOK(get_info_from_plugin);
    HOOK(node_init), HOOK(update_node_config), HOOK(resv_test);
    HOOK(job_init), HOOK(job_test), HOOK(job_begin), HOOK(job_ready), HOOK(job_expand);
    HOOK(job_resized), HOOK(job_signal), HOOK(job_fini), HOOK(job_suspend), HOOK(job_resume);
    HOOK(step_pick_nodes), HOOK(step_start), HOOK(step_finish);
    DATA_HOOK(nodeinfo_alloc), DATA_HOOK(nodeinfo_free), DATA_HOOK(nodeinfo_pack);
    DATA_HOOK(nodeinfo_unpack), DATA_HOOK(nodeinfo_get), DATA_HOOK(nodeinfo_set);
    DATA_HOOK(nodeinfo_set_all);
    DATA_HOOK(jobinfo_alloc), DATA_HOOK(jobinfo_free), DATA_HOOK(jobinfo_pack);
    DATA_HOOK(jobinfo_unpack), DATA_HOOK(jobinfo_get), DATA_HOOK(jobinfo_set);
    DATA_HOOK(jobinfo_copy), DATA_HOOK(jobinfo_sprint), DATA_HOOK(jobinfo_xstrdup);
    static_assert(symbols.size() == 37, "this Slurm has other hooks than those above");
    return symbols;
}

inline int open_inner(const char* own_type, const char* inner_type) {
    Symbols symbols = inner_symbols();
    inner_context = plugin_context_create("select", inner_type, reinterpret_cast<void**>(&inner),
                                          symbols.data(), sizeof symbols);
    if (inner_context == nullptr) {
        return SLURM_ERROR;
    }
    if (slurm_running_in_slurmctld() && text_of(slurm_conf.select_type) == own_type) {
        placement_hooks = open_placement_hooks();
        return placement_hooks == nullptr ? SLURM_ERROR : SLURM_SUCCESS;
    }
    return SLURM_SUCCESS;
}

inline int close_inner() {
    const int status = plugin_context_destroy(inner_context);
    inner_context = nullptr;
    return status;
}

}  // namespace cairn::slurm

extern "C" {

int select_p_get_info_from_plugin(select_plugindata_info type, job_record_t* job, void* value) {
    using cairn::slurm::placement_hooks;
    if (type == SELECT_SINGLE_JOB_TEST && placement_hooks != nullptr &&
        placement_hooks->wants_all_candidates()) {
        *static_cast<uint32_t*>(value) = 1;
        return SLURM_SUCCESS;
    }
    return cairn::slurm::inner.get_info_from_plugin(type, job, value);
}

#define FORWARD(hook, member, parameters, arguments)                                  \
    auto select_p_##hook parameters->decltype(cairn::slurm::inner.member arguments) { \
        return cairn::slurm::inner.member arguments;                                  \
    }

// clang-format off
FORWARD(state_restore, state_restore, (char* folder), (folder))
FORWARD(node_init, node_init, (), ())
FORWARD(job_ready, job_ready, (job_record_t* job), (job))
FORWARD(job_signal, job_signal, (job_record_t* job, int signal), (job, signal))
FORWARD(job_resume, job_resume, (job_record_t* job, bool indefinite), (job, indefinite))
FORWARD(step_pick_nodes, step_pick_nodes,
        (job_record_t* job, select_jobinfo_t* data, uint32_t count, bitstr_t** nodes),
        (job, data, count, nodes))
FORWARD(step_start, step_start, (step_record_t* step), (step))
FORWARD(step_finish, step_finish, (step_record_t* step, bool killing), (step, killing))
FORWARD(select_nodeinfo_pack, nodeinfo_pack,
        (select_nodeinfo_t* data, buf_t* buffer, uint16_t version), (data, buffer, version))
FORWARD(select_nodeinfo_unpack, nodeinfo_unpack,
        (select_nodeinfo_t** data, buf_t* buffer, uint16_t version), (data, buffer, version))
FORWARD(select_nodeinfo_alloc, nodeinfo_alloc, (), ())
FORWARD(select_nodeinfo_free, nodeinfo_free, (select_nodeinfo_t* data), (data))
FORWARD(select_nodeinfo_set_all, nodeinfo_set_all, (), ())
FORWARD(select_nodeinfo_set, nodeinfo_set, (job_record_t* job), (job))
FORWARD(select_nodeinfo_get, nodeinfo_get,
        (select_nodeinfo_t* data, select_nodedata_type type, node_states state, void* value),
        (data, type, state, value))
FORWARD(select_jobinfo_alloc, jobinfo_alloc, (), ())
FORWARD(select_jobinfo_free, jobinfo_free, (select_jobinfo_t* data), (data))
FORWARD(select_jobinfo_set, jobinfo_set,
        (select_jobinfo_t* data, select_jobdata_type type, void* value), (data, type, value))
FORWARD(select_jobinfo_get, jobinfo_get,
        (select_jobinfo_t* data, select_jobdata_type type, void* value), (data, type, value))
FORWARD(select_jobinfo_copy, jobinfo_copy, (select_jobinfo_t* data), (data))
FORWARD(select_jobinfo_pack, jobinfo_pack,
        (select_jobinfo_t* data, buf_t* buffer, uint16_t version), (data, buffer, version))
FORWARD(select_jobinfo_unpack, jobinfo_unpack,
        (select_jobinfo_t** data, buf_t* buffer, uint16_t version), (data, buffer, version))
FORWARD(select_jobinfo_sprint, jobinfo_sprint,
        (select_jobinfo_t* data, char* text, size_t size, int mode), (data, text, size, mode))
FORWARD(select_jobinfo_xstrdup, jobinfo_xstrdup, (select_jobinfo_t* data, int mode), (data, mode))
FORWARD(update_node_config, update_node_config, (int index), (index))
FORWARD(resv_test, resv_test,
        (resv_desc_msg_t* request, uint32_t count, bitstr_t* nodes, bitstr_t** cores),
        (request, count, nodes, cores))
// clang-format on

}  // extern "C"
