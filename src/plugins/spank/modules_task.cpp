// SPDX-License-Identifier: GPL-2.0-or-later
// On a node: loads the modules in each task, which by then is the user's and inside its OS
// environment. No hook fails in slurmstepd itself, because Slurm would drain the node for it.
#include <fmt/core.h>
#include <pwd.h>
#include <slurm/slurm.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/installation.hpp"
#include "common/text.hpp"
#include "modules/job/shared_load.hpp"
#include "modules/usage/settings.hpp"
#include "plugins/spank/modules.hpp"

namespace {

using namespace cairn;
using modules::Variables;

std::optional<modules::SharedLoad> shared_load;

template <typename T>
T item(spank_t spank, spank_item_t which) {
    T value{};
    if (spank_get_item(spank, which, &value) != ESPANK_SUCCESS) {
        throw Error{fmt::format("Slurm does not give its item {}", static_cast<int>(which))};
    }
    return value;
}

Variables job_variables(spank_t spank) {
    return modules::variables_of(item<char**>(spank, S_JOB_ENV));
}

bool job_has(spank_t spank, const char* name) {
    char room = 0;
    return spank_getenv(spank, name, &room, 1) != ESPANK_ENV_NOEXIST;
}

bool must_load(spank_t spank) {
    return job_has(spank, spank::request_variable) && !job_has(spank, spank::loaded_variable);
}

bool is_first_task(spank_t spank) {
    return item<std::uint32_t>(spank, S_TASK_GLOBAL_ID) == 0;
}

void require_job_user(spank_t spank) {
    const auto user = item<uid_t>(spank, S_JOB_UID);
    if (::getuid() != user || ::geteuid() != user) {
        throw Error{"the task does not have its user's rights yet"};
    }
}

/// A fault in cairn.conf is reported at submission, and must not fail the jobs that were waiting.
modules::SiteSettings settings_in(const std::string& config_file) {
    try {
        return modules::site_settings(Config::load(config_file));
    } catch (const Error&) {
        return {};
    }
}

/// What modulefiles and `module` rely on, for a job that --export has left without it.
Variables basics(const Variables& job) {
    Variables defaults{{"PATH", "/usr/local/bin:/usr/bin:/bin"},
                       {"BASH_ENV", installation().data + "/init/bash"}};
    if (const passwd* const account = job.contains("HOME") ? nullptr : ::getpwuid(::getuid())) {
        defaults.insert({{"HOME", account->pw_dir}, {"USER", account->pw_name}});
    }
    std::erase_if(defaults, [&](const auto& entry) { return job.contains(entry.first); });
    return defaults;
}

/// The job's own folders, and then those that the list was tried with.
std::string search_path(Variables& job) {
    std::vector<std::string> folders;
    for (const char* name : {"MODULEPATH", spank::search_path_variable}) {
        for (const std::string_view folder : split(job[name], ':')) {
            if (!folder.empty() && std::count(folders.begin(), folders.end(), folder) == 0) {
                folders.emplace_back(folder);
            }
        }
    }
    return join(folders, ":");
}

modules::LoadResult load_for(Variables job, std::chrono::milliseconds timeout) {
    const auto request = modules::JobRequest::parse(job.at(spank::request_variable));
    Variables added = basics(job);
    // Inherited modules come with their MODULEPATH, and a collection holds its own.
    if (!job.contains("MODULEPATH") ||
        (!job.contains("LOADEDMODULES") && request.collection.empty())) {
        added["MODULEPATH"] = search_path(job);
    }
    for (const auto& [name, value] : added) {
        job[name] = value;
    }
    modules::LoadResult loaded = modules::load_request(request, std::move(job), timeout);
    loaded.changes.insert(added.begin(), added.end());
    loaded.changes[spank::loaded_variable] = request.text();
    return loaded;
}

void load(spank_t spank, const std::string& config_file) {
    require_job_user(spank);
    spank::require_chos_first();
    const auto timeout = settings_in(config_file).timeout;
    const auto own_load = [&] { return load_for(job_variables(spank), timeout); };
    const modules::LoadResult loaded =
        shared_load ? shared_load->get(own_load, timeout + std::chrono::seconds{5}) : own_load();
    for (const auto& [name, value] : loaded.changes) {
        // Slurm logs that a variable is too long, but reports success.
        constexpr std::size_t longest_entry = std::size_t{128} * 1024 - 3;
        if (!value) {
            spank_unsetenv(spank, name.c_str());
        } else if (name.size() + value->size() > longest_entry ||
                   spank_setenv(spank, name.c_str(), value->c_str(), 1) != ESPANK_SUCCESS) {
            throw Error{fmt::format("cannot set {} to {} bytes", quote(name), value->size())};
        }
    }
    if (is_first_task(spank)) {
        fmt::print(stderr, "{}", loaded.messages);
    }
}

/// Once for a job, and again for a step that has a list of its own.
void record(spank_t spank, const std::string& config_file, bool loaded_here) {
    const auto step = item<std::uint32_t>(spank, S_JOB_STEPID);
    const bool opens_job =
        step == 0 || step == SLURM_BATCH_SCRIPT || step == SLURM_INTERACTIVE_STEP;
    if ((!opens_job && !loaded_here) || !is_first_task(spank) || !job_has(spank, "LOADEDMODULES")) {
        return;
    }
    require_job_user(spank);
    Variables job = job_variables(spank);
    const std::string list = job[spank::request_variable];
    const std::string mark = fmt::format("{} {}", job["SLURM_JOB_ID"], list);
    const auto settings = settings_in(config_file);
    if (settings.occasions.contains(modules::Occasion::job) &&
        (settings.all_jobs || !list.empty()) && job[spank::recorded_variable] != mark) {
        spank_setenv(spank, spank::recorded_variable, mark.c_str(), 1);
        modules::record_job_usage(std::move(job), config_file);
    }
}

}  // namespace

// If this fails, each task loads for itself.
extern "C" int slurm_spank_user_init(spank_t spank, int, char**) {
    spank::guarded("modules", [&] {
        if (must_load(spank)) {
            shared_load.emplace();
        }
    });
    return 0;
}

extern "C" int slurm_spank_task_init(spank_t spank, int argc, char** argv) {
    const bool loads = must_load(spank);
    const auto config_file = [&] { return spank::config_path(argc, argv); };
    // Slurm would ignore a returned error if plugstack.conf called the plugin optional.
    if (loads &&
        spank::guarded("modules: the task did not run", [&] { load(spank, config_file()); }) != 0) {
        ::_exit(EXIT_FAILURE);
    }
    spank::guarded("modules: no usage is recorded", [&] { record(spank, config_file(), loads); });
    return 0;
}
