// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the module command for a job, in a process of its own: modulefiles are the user's code.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modules/job/request.hpp"

namespace cairn::modules {

using Variables = std::map<std::string, std::string>;
/// No value stands for a variable that is to be unset.
using VariableChanges = std::map<std::string, std::optional<std::string>>;

/// From a null-terminated array of NAME=VALUE.
Variables variables_of(char* const* entries);

/// The format of `lmod env0`: NAME=VALUE or NAME, each ended by a NUL byte.
std::string encode_changes(const VariableChanges& changes);
/// Throws an Error for anything else.
VariableChanges decode_changes(std::string_view records);

/// The installed module command.
std::string lmod_command();

struct LoadResult {
    VariableChanges changes;
    /// What the modulefiles and the command had to tell the user.
    std::string messages;
};

/// Finds out how the request changes `variables`, and records no usage. `launcher` is put before
/// the command. Throws an Error with the command's own message if it fails.
LoadResult load_request(const JobRequest& request, Variables variables,
                        std::chrono::milliseconds timeout,
                        const std::vector<std::string>& launcher = {});

/// MODULEPATH without the folders that the loaded modules have added to it.
std::string own_search_path(Variables variables, std::chrono::milliseconds timeout);

/// Records the modules that are loaded in `variables` as a job's, as `config_file` asks.
void record_job_usage(Variables variables, const std::string& config_file);

}  // namespace cairn::modules
