// SPDX-License-Identifier: GPL-2.0-or-later
// The work of topology/cairn, and the placement in the select plugins, lives in cairn_placement.so,
// which only slurmctld opens.
#pragma once

#include "plugins/companion.hpp"
#include "plugins/slurm/slurm.hpp"

// libslurm exports it under no other name.
extern "C" void slurm_error(const char* format, ...) __attribute__((format(printf, 1, 2)));

namespace cairn::slurm {

/// The arguments of select_p_job_test, but for the nodes.
struct JobTest {
    job_record_t* job;
    uint32_t min_nodes;
    uint32_t max_nodes;
    uint32_t wanted_nodes;
    uint16_t mode;
    list_t* preemptable;
    list_t** to_preempt;
    /// What reservations keep from the job. Its type goes by the version.
    void* reserved;
    /// Slurm 22.05 has no such argument.
    void* will_run = nullptr;
};

/// What the placement needs of the select plugin inside.
struct InnerSelect {
    const uint32_t* plugin_id;
    int (*hook)(job_record_t*, bitstr_t*, uint32_t, uint32_t, uint32_t, uint16_t, list_t*, list_t**,
                void*
#if CAIRN_SLURM_24
                ,
                void*
#endif
    );

    int job_test(bitstr_t* nodes, const JobTest& test) const {
        return hook(test.job, nodes, test.min_nodes, test.max_nodes, test.wanted_nodes, test.mode,
                    test.preemptable, test.to_preempt, test.reserved
#if CAIRN_SLURM_24
                    ,
                    test.will_run
#endif
        );
    }
};

class PlacementHooks {
  public:
    virtual ~PlacementHooks() = default;
    /// Sets every node's rank, unless they are to be sorted by name.
    virtual bool rank_nodes() noexcept = 0;
    /// slurm.conf has been read, at a start, a takeover or a reconfiguration. A fault in the
    /// placement's settings is logged, and the last good ones stay.
    virtual void configured() noexcept = 0;
    /// Whether to be offered all of a job's candidates at once, and not one NodeName line after
    /// another until they suffice. Slurm asks once.
    virtual bool wants_all_candidates() noexcept = 0;
    /// Succeeds whenever `inner` alone would.
    virtual int job_test(const InnerSelect& inner, bitstr_t* nodes,
                         const JobTest& test) noexcept = 0;
};

}  // namespace cairn::slurm

/// The one object, which lasts as long as the process.
extern "C" cairn::slurm::PlacementHooks* cairn_placement_hooks();

namespace cairn::slurm {

/// Null, with a message in the log, if the library is missing.
inline PlacementHooks* open_placement_hooks() {
    void* const entry = companion_symbol("cairn_placement.so", "cairn_placement_hooks");
    if (entry == nullptr) {
        slurm_error("cairn: %s", dlerror());
        return nullptr;
    }
    return reinterpret_cast<decltype(&cairn_placement_hooks)>(entry)();
}

}  // namespace cairn::slurm
