// SPDX-License-Identifier: GPL-2.0-or-later
// An application as a step of the Slurm job that this process is a part of.
#pragma once

#include "aprun/child.hpp"
#include "aprun/srun.hpp"

namespace cairn::aprun {

/// From the environment and Slurm's commands. Nothing outside a job.
std::optional<Job> current_job(const Options& options);

/// The id of the step that process `srun` of `host` runs, in `scontrol --oneliner show step`.
std::optional<std::string> step_of_srun(std::string_view steps, std::string_view host, pid_t srun);

/// Runs the srun command, passes signals on to its tasks, and returns its status.
int run_step(const std::vector<std::string>& command, const Job& job, const Edge& edge);

/// Turns a task of that srun into its PE. `words` are aprun's arguments there.
[[noreturn]] void become_task(const std::vector<std::string>& words);

}  // namespace cairn::aprun
