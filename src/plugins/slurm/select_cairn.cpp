// SPDX-License-Identifier: GPL-2.0-or-later
// select/cairn and select/cairn_cons_tres: select/linear or select/cons_tres, with compact
// placement.
#include "plugins/slurm/select_forward.hpp"

// The ids travel in messages and state files. Slurm uses neither.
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

// slurmctld calls this and select_p_job_init only on its SelectType, so the companion is open.
int cairn::slurm::job_test(bitstr_t* nodes, const JobTest& test) {
    return placement_hooks->job_test(inner.basics, nodes, test);
}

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
    return inner.close();
}

int select_p_job_init(list_t* jobs) {
    placement_hooks->configured();
    return inner.job_init(jobs);
}

JOB_HOOKS(CAIRN_HOOK_FORWARD)

}  // extern "C"
