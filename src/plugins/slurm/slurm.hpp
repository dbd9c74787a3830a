// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm's internal headers. Only files in this folder may include this one.
//
// Slurm opens plugins lazily, so a function of slurmctld may stay unresolved in other programs,
// but its data may not. A plugin that other programs load must name no data of slurmctld, take the
// address of none of its functions, and never be linked with -z now.
#pragma once

#include <slurm/slurm_version.h>

#include <concepts>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

#include "plugins/slurm/config.h"

/// The two that configure accepts are 22.05 and 24.11.
#define CAIRN_SLURM_24 (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 11, 0))

extern "C" {
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#if CAIRN_SLURM_24
// One of its fields is called "operator".
#define operator slurm_operator
#include <src/common/extra_constraints.h>
#undef operator
#include <src/interfaces/gres.h>
#include <src/interfaces/prep.h>
#include <src/interfaces/select.h>
#include <src/interfaces/topology.h>
#include <src/slurmctld/proc_req.h>
#include <src/stepmgr/srun_comm.h>
#else
#include <src/common/gres.h>
#include <src/common/prep.h>
#include <src/common/select.h>
#include <src/common/slurm_topology.h>
#include <src/slurmctld/srun_comm.h>
#endif
#include <src/common/node_conf.h>
#include <src/common/plugin.h>
#include <src/common/read_config.h>
#include <src/common/run_in_daemon.h>
#include <src/common/uid.h>
#include <src/common/xstring.h>
#include <src/slurmctld/job_scheduler.h>
#include <src/slurmctld/locks.h>
#include <src/slurmctld/reservation.h>
#include <src/slurmctld/slurmctld.h>
#include <src/slurmctld/state_save.h>
}

#if !CAIRN_SLURM_24
using job_details_t = job_details;
using list_t = xlist;
using list_itr_t = listIterator;
#endif

/// `type` is "select/cray" or the like.
#define CAIRN_SLURM_PLUGIN(type, description)          \
    extern "C" const char plugin_name[] = description; \
    extern "C" const char plugin_type[] = type;        \
    extern "C" const uint32_t plugin_version = SLURM_VERSION_NUMBER

namespace cairn::slurm {

/// Lets no exception cross into C: logs it after `plugin` and returns SLURM_ERROR.
int guarded(const char* plugin, std::invocable auto&& body) noexcept {
    try {
        body();
        return SLURM_SUCCESS;
    } catch (const std::exception& failure) {
        error("%s: %s", plugin, failure.what());
    } catch (...) {
        error("%s: unknown exception", plugin);
    }
    return SLURM_ERROR;
}

struct FreeBitmap {
    void operator()(bitstr_t* bitmap) const { bit_free(bitmap); }
};
using Bitmap = std::unique_ptr<bitstr_t, FreeBitmap>;

/// A string of Slurm's, which may be null.
inline std::string_view text_of(const char* text) {
    return text == nullptr ? std::string_view{} : text;
}

/// Replaces a string that Slurm owns.
inline void assign(char*& field, const std::string& text) {
    xfree(field);
    field = xstrdup(text.c_str());
}

/// A number of Slurm's, with 0 for its marks of "not given" and "unlimited".
template <std::unsigned_integral T>
constexpr T given(T value) {
    return value >= static_cast<T>(-2) ? 0 : value;
}

/// The megabytes that pn_min_memory asks for each node and for each CPU. One of them is 0.
struct Memory {
    explicit Memory(uint64_t field)
        : per_node{(field & MEM_PER_CPU) == 0 ? field : 0},
          per_cpu{per_node == 0 ? given(field) & ~MEM_PER_CPU : 0} {}

    uint64_t per_node;
    uint64_t per_cpu;
};

template <typename Item>
void for_each_in(list_t* list, std::invocable<Item&> auto&& visit) {
    if (list == nullptr) {
        return;
    }
    const struct Position {
        list_itr_t* iterator;
        ~Position() { list_iterator_destroy(iterator); }
    } position{list_iterator_create(list)};
    while (auto* const item = static_cast<Item*>(list_next(position.iterator))) {
        visit(*item);
    }
}

void for_each_node(std::invocable<node_record_t&> auto&& visit) {
    node_record_t* node = nullptr;
    for (int index = 0; (node = next_node(&index)) != nullptr; ++index) {
        visit(*node);
    }
}

inline bool on_a_cray() {
    return text_of(slurm_conf.select_type) == "select/cray";
}

}  // namespace cairn::slurm
