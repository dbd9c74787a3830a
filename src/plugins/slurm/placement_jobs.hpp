// SPDX-License-Identifier: GPL-2.0-or-later
// Puts a chooser's nodes in place of those that one of Slurm's select plugins would give a job.
#pragma once

#include <memory>
#include <vector>

#include "placement/chooser.hpp"
#include "plugins/slurm/placement_hooks.hpp"

namespace cairn::slurm {

constexpr const char* placement_name = "cairn placement";

struct Placer {
    std::unique_ptr<placement::Chooser> chooser;
    /// For each of the chooser's places, the node's index in Slurm's table.
    std::vector<int> indices;
    /// The nodes of each leaf switch, where the plugin inside does not heed --switches.
    std::vector<Bitmap> leaves;
};

/// As select_p_job_test. `by_weight` offers `inner` the lightest nodes first, as slurmctld does for
/// a plugin that does not get all candidates at once. Without a placer, Slurm's choice stands.
int test_job(const InnerSelect& inner, bitstr_t* nodes, const JobTest& test, bool by_weight,
             const Placer* placer) noexcept;

}  // namespace cairn::slurm
