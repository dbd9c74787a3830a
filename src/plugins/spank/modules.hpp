// SPDX-License-Identifier: GPL-2.0-or-later
// What the two sides of spank_modules.so share: the clients' (modules_client.cpp) and the nodes'
// (modules_task.cpp).
#pragma once

#include <optional>
#include <string>

#include "modules/job/loader.hpp"
#include "plugins/spank/hook.hpp"

namespace cairn::spank {

/// The list of --modules, for the nodes and a job's later steps. Its name makes it survive
/// --export=NONE, and so do those of the next two.
inline constexpr const char* request_variable = "SLURM_SPANK_MODULES";
/// The submitter's MODULEPATH, for a job that does not inherit it.
inline constexpr const char* search_path_variable = "SLURM_SPANK_MODULES_PATH";
/// The job and the list whose usage has been recorded.
inline constexpr const char* recorded_variable = "SLURM_MODULES_RECORDED";
/// Set beside the modules' variables, and lost with them under --export=NONE. So a step loads only
/// if it has not inherited them.
inline constexpr const char* loaded_variable = "__CAIRN_JOB_MODULES";

/// Throws a UsageError if plugstack.conf has spank_chos.so after this plugin.
void require_chos_first();

/// In sbatch, salloc and srun: before and after the options are read.
void forget_inherited_request();
void submit_request(spank_t spank, const std::optional<modules::JobRequest>& request,
                    const std::string& config_file);

}  // namespace cairn::spank
