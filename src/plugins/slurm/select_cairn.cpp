// SPDX-License-Identifier: GPL-2.0-or-later
// select/cairn and select/cairn_cons_tres: select/linear or select/cons_tres, with compact
// placement.
#include "plugins/slurm/select_forward.hpp"

// The ids travel in messages and state files. Slurm 22.05 uses neither.
#ifdef CAIRN_CONS_TRES
// Slurm allows GPU options and dynamic nodes if the SelectType has "cons_tres" in its name.
CAIRN_SLURM_PLUGIN("select/cairn_cons_tres", "Cairn: cons_tres, with whole nodes placed compactly");
extern "C" const uint32_t plugin_id = 111;
constexpr const char* inner_type = "select/cons_tres";
constexpr int refused_parameters = 0;
#else
CAIRN_SLURM_PLUGIN("select/cairn", "Cairn: whole nodes, placed compactly");
extern "C" const uint32_t plugin_id = 105;
constexpr const char* inner_type = "select/linear";
// Slurm makes this check only for the plugins that it knows to be linear.
constexpr int refused_parameters = CR_CPU | CR_CORE | CR_SOCKET;
#endif

using cairn::slurm::inner;
using cairn::slurm::placement_hooks;

extern "C" {

int init() {
    const int status = cairn::slurm::open_inner(plugin_type, inner_type);
    if (placement_hooks != nullptr && (slurm_conf.select_type_param & refused_parameters) != 0) {
        slurm_error("%s: CR_CPU, CR_Core and CR_Socket need select/cairn_cons_tres", plugin_type);
        return SLURM_ERROR;
    }
    return status;
}

int fini() {
    return cairn::slurm::close_inner();
}

// slurmctld calls these two only on its SelectType, so the companion is open.

int select_p_job_init(List jobs) {
    placement_hooks->configured();
    return inner.job_init(jobs);
}

int select_p_job_test(job_record_t* job, bitstr_t* nodes, uint32_t min_nodes, uint32_t max_nodes,
                      uint32_t wanted_nodes, uint16_t mode, List preemptable, List* to_preempt,
                      bitstr_t* excluded_cores) {
    return placement_hooks->job_test(
        inner, nodes,
        {job, min_nodes, max_nodes, wanted_nodes, mode, preemptable, to_preempt, excluded_cores});
}

// clang-format off
FORWARD(state_save, state_save, (char* folder), (folder))
FORWARD(reconfigure, reconfigure, (), ())
FORWARD(job_begin, job_begin, (job_record_t* job), (job))
FORWARD(job_resized, job_resized, (job_record_t* job, node_record_t* node), (job, node))
FORWARD(job_fini, job_fini, (job_record_t* job), (job))
FORWARD(job_expand, job_expand, (job_record_t* from, job_record_t* to), (from, to))
FORWARD(job_suspend, job_suspend, (job_record_t* job, bool indefinite), (job, indefinite))
// clang-format on

}  // extern "C"
