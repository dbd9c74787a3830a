// SPDX-License-Identifier: GPL-2.0-or-later
// In sbatch, salloc and srun: tries the list with the user's own rights, where the job will run.
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <set>

#include "chos/trial.hpp"
#include "common/text.hpp"
#include "modules/usage/settings.hpp"
#include "plugins/spank/chos.hpp"
#include "plugins/spank/modules.hpp"

namespace cairn::spank {
namespace {

using modules::JobRequest;

/// sbatch and salloc put this before the name of each variable of Slurm's job control.
constexpr std::string_view control_prefix = "SLURM_SPANK_";
/// Slurm's copy of --modules, which a nested client would take for its own option.
constexpr const char* option_copy = "SLURM_SPANK__SLURM_SPANK_OPTION_modules_modules";

/// Where a job's tasks may come to run.
struct Places {
    std::optional<chos::Site> site;
    /// Names for the chos command; "" is where this process runs.
    std::set<std::string> names;
};

/// A plugin is not told the partition, so each one's default counts while the choice is open.
Places possible_places(const Config& config) {
    const char* const encoded = std::getenv(choice_variable);
    Places places;
    places.site = encoded == nullptr ? std::nullopt : chos::load_site(config);
    if (!places.site) {
        places.names.emplace();
        return places;
    }
    const chos::Choice choice = chos::Choice::decode(encoded);
    const auto add = [&](std::string_view partition) {
        const chos::Choice closed = chos::with_defaults(*places.site, choice, partition);
        if (chos::is_in(*places.site, closed, chos::own_wishes().inside)) {
            places.names.emplace();
        } else {
            places.names.emplace(closed.name.empty() ? chos::host_name : closed.name);
        }
    };
    add("");
    for (const auto& [partition, environment] : places.site->partition_defaults) {
        if (places.site->environments.has(environment)) {
            add(partition);
        }
    }
    return places;
}

/// Throws an Error if the request fails in every place.
void try_request(const JobRequest& request, const Places& places,
                 std::chrono::milliseconds timeout) {
    std::optional<std::string> first_failure;
    for (const std::string& name : places.names) {
        std::vector<std::string> launcher;
        if (!name.empty()) {
            launcher = {chos::chos_command(), name, "--"};
        }
        try {
            modules::load_request(request, modules::variables_of(environ), timeout, launcher);
            return;
        } catch (const Error& error) {
            if (const auto cause =
                    name.empty() ? std::nullopt : chos::try_environment(*places.site, name)) {
                slurm_info("modules: the list is left to the nodes, as %s cannot be tried here: %s",
                           name.c_str(), cause->c_str());
                return;
            }
            first_failure = first_failure.value_or(
                name.empty() ? error.what() : fmt::format("in {}, {}", name, error.what()));
        }
    }
    throw Error{*first_failure};
}

/// salloc runs its command itself, where no hook could load for it.
void load_into_salloc(const JobRequest& request, std::chrono::milliseconds timeout) {
    const auto loaded = modules::load_request(request, modules::variables_of(environ), timeout);
    fmt::print(stderr, "{}", loaded.messages);
    for (const auto& [name, value] : loaded.changes) {
        check_system(value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str()),
                     "cannot set", name);
    }
    ::setenv(loaded_variable, request.text().c_str(), 1);
}

/// Through job control too, since --export-file drops the client's own variables.
void send_to_job(spank_t spank, const char* name, const std::string& value) {
    ::setenv(name, value.c_str(), 1);
    spank_job_control_setenv(spank, name + control_prefix.size(), value.c_str(), 1);
}

void forget_enclosing_job() {
    for (const char* name : {request_variable, search_path_variable, loaded_variable}) {
        ::unsetenv(name);
    }
}

void accept(spank_t spank, const JobRequest& request, const std::string& config_file) {
    require_chos_first();
    const Config config = Config::load(config_file);
    const auto settings = modules::site_settings(config);
    const Places places = possible_places(config);
    forget_enclosing_job();
    send_to_job(spank, request_variable, request.text());
    send_to_job(spank, search_path_variable,
                modules::own_search_path(modules::variables_of(environ), settings.timeout));
    const bool is_salloc = std::string_view{program_invocation_short_name}.starts_with("salloc");
    if (settings.trial && is_salloc && places.names == std::set<std::string>{""}) {
        load_into_salloc(request, settings.timeout);
        return;
    }
    if (settings.trial) {
        try_request(request, places, settings.timeout);
    }
    if (is_salloc) {
        slurm_info("modules: only the tasks of srun will have them, and not salloc's own command");
    }
}

}  // namespace

void forget_inherited_request() {
    ::unsetenv(option_copy);
    ::unsetenv(option_copy + control_prefix.size());
}

void submit_request(spank_t spank, const std::optional<JobRequest>& request,
                    const std::string& config_file) {
    // Slurm calls this for each part of a heterogeneous job, and keeps one option for them all.
    static std::optional<std::string> first_list;
    const std::string list = request ? request->text() : "";
    if (first_list) {
        if (*first_list != list) {
            throw UsageError{
                "all parts of a heterogeneous job share their modules; give --modules once, in "
                "the first"};
        }
        return;
    }
    first_list = list;
    const bool is_step = spank_context() == S_CTX_LOCAL && std::getenv("SLURM_JOB_ID") != nullptr;
    if (request) {
        accept(spank, *request, config_file);
    } else if (!is_step) {
        forget_enclosing_job();
    }
}

}  // namespace cairn::spank
