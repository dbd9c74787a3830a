// SPDX-License-Identifier: GPL-2.0-or-later
// On a node: moves each task into its environment. No hook fails in slurmstepd itself, because
// Slurm would drain the node for it.
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "chos/enter.hpp"
#include "chos/job_notes.hpp"
#include "chos/user_file.hpp"
#include "plugins/spank/chos.hpp"

namespace {

using namespace cairn;

struct State {
    /// Where slurmstepd went on the host.
    std::string working_folder;
    pid_t slurmstepd = 0;
    bool is_contained = false;
    /// Built once for all of the step's tasks, while slurmstepd gets ready.
    std::optional<chos::Root> root;
    /// Nothing if CHOS is off.
    std::optional<chos::Entered> entered;
    /// Why the task must not run. It stands until the switch is known to have worked.
    std::optional<std::string> failure = "the root switch did not run";
} state;

std::optional<std::string> job_variable(spank_t spank, const char* name) {
    constexpr int longest_variable = 128 * 1024;
    const auto value = std::make_unique_for_overwrite<char[]>(longest_variable);
    if (spank_getenv(spank, name, value.get(), longest_variable) != ESPANK_SUCCESS) {
        return std::nullopt;
    }
    return value.get();
}

void set_variable(spank_t spank, const char* name, const std::string& value) {
    if (spank_setenv(spank, name, value.c_str(), 1) != ESPANK_SUCCESS) {
        throw Error{fmt::format("cannot set {}", name)};
    }
}

/// The job's own group comes first.
chos::User job_user(spank_t spank) {
    chos::User user{.groups = {0}};
    gid_t* more = nullptr;
    int count = 0;
    if (spank_get_item(spank, S_JOB_UID, &user.id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, user.groups.data()) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &more, &count) != ESPANK_SUCCESS) {
        throw Error{"Slurm does not say whose job this is"};
    }
    user.groups.insert(user.groups.end(), more, more + count);
    return user;
}

/// srun gives only the older name for the first part of a heterogeneous job.
std::string first_partition(spank_t spank) {
    for (const char* name : {"SLURM_JOB_PARTITION_HET_GROUP_0", "SLURM_JOB_PARTITION_PACK_GROUP_0",
                             "SLURM_JOB_PARTITION"}) {
        if (auto partition = job_variable(spank, name)) {
            return std::move(*partition);
        }
    }
    return "";
}

chos::Wishes job_wishes(spank_t spank) {
    // CHOS may have come through --export, unseen by the client.
    chos::Wishes wishes{.option = spank::chos_option(),
                        .variable = job_variable(spank, "CHOS").value_or("")};
    if (const auto encoded = job_variable(spank, spank::choice_variable)) {
        wishes.job = chos::Choice::decode(*encoded);
    }
    return wishes;
}

/// The job's choice, for a step whose client ran outside of the job and so did not know it.
std::optional<chos::Choice> note_to_follow(spank_t spank, const chos::Site& site, uid_t user) {
    std::uint32_t job = 0;
    // Each part of a heterogeneous job has an id and a note of its own.
    if (spank_get_item(spank, S_JOB_ID, &job) != ESPANK_SUCCESS ||
        job_variable(spank, spank::caller_job_variable) == std::to_string(job) ||
        job_variable(spank, "SLURM_HET_SIZE")) {
        return std::nullopt;
    }
    return chos::JobNotes{site.run_folder, user}.of_job(job);
}

chos::Choice choose(spank_t spank, const chos::Site& site, chos::Wishes wishes,
                    const chos::User& user) {
    if (auto note = note_to_follow(spank, site, user.id)) {
        if (wishes.job && wishes.variable == wishes.job->name) {
            wishes.variable.clear();
        }
        wishes.job = std::move(note);
    }
    // For a job that came through no client with this plugin, such as one from slurmrestd.
    wishes.user_file = [&] {
        return chos::read_user_file(site, chos::home_of(user.id) + "/.chos", user.id,
                                    user.groups.front());
    };
    return chos::with_defaults(site, chos::choose(site, wishes), first_partition(spank));
}

void return_to_working_folder(spank_t spank, const std::string& environment) {
    // Slurm has tried the job's folder on the host and again inside, and gone to /tmp where it was
    // absent. That stands if only the environment has the folder, or if the client meant its path.
    if (state.is_contained || (state.working_folder == "/tmp" && chos::working_folder() != "/") ||
        job_variable(spank, spank::caller_inside_variable) == environment) {
        return;
    }
    if (const auto message = chos::return_to(state.working_folder, true)) {
        set_variable(spank, "PWD", chos::working_folder());
        int task = 0;
        spank_get_item(spank, S_TASK_ID, &task);
        if (task == 0) {
            fmt::print(stderr, "chos: {}\n", *message);
        }
    }
}

void finish_switch(spank_t spank) {
    if (state.failure) {
        throw Error{"the task did not run: " + *state.failure};
    }
    if (!state.entered) {
        return;
    }
    spank_unsetenv(spank, "CHOS");
    spank_unsetenv(spank, spank::inherited_option);
    set_variable(spank, spank::choice_variable, state.entered->choice.encode());
    for (const auto& [name, value] :
         chos::variables_for(*state.entered, job_variable(spank, "PATH"))) {
        set_variable(spank, name.c_str(), value);
    }
    if (state.entered->inside) {
        return_to_working_folder(spank, state.entered->choice.name);
    }
    spank_unsetenv(spank, spank::caller_job_variable);
    spank_unsetenv(spank, spank::caller_inside_variable);
}

/// Whatever goes wrong here, each task meets again, and it can tell the user.
void try_for_all_tasks(const auto& body) noexcept {
    try {
        body();
    } catch (...) {
        state.root.reset();
    }
}

}  // namespace

void cairn::spank::start_building_root(spank_t spank) {
    state.slurmstepd = ::getpid();
    try_for_all_tasks([&] {
        // Without the client's word, ~/.chos must be read, and slurmstepd waits for no home.
        const chos::Wishes wishes = job_wishes(spank);
        const auto site = wishes.job ? chos_site(wishes) : std::nullopt;
        if (site) {
            const chos::User user = job_user(spank);
            if (const auto choice = choose(spank, *site, wishes, user);
                !chos::is_in(*site, choice, "")) {
                state.root.emplace(*site, choice, user);
            }
        }
    });
}

extern "C" int slurm_spank_user_init(spank_t, int, char**) {
    // Under SlurmdParameters=contain_spank this is a child, which shares only the memory. What it
    // opens or sees is of no use, so each task builds a root of its own.
    if (state.slurmstepd != ::getpid()) {
        state.is_contained = true;
        return 0;
    }
    try_for_all_tasks([] {
        state.working_folder = chos::working_folder();
        if (state.root) {
            state.root->await(std::chrono::seconds{2});
        }
    });
    return 0;
}

// A task that ends here races with slurmstepd, which is still adopting it and can blame the node.
// So a failure waits for the next hook, where the task's standard error is connected too.
extern "C" int slurm_spank_task_init_privileged(spank_t spank, int, char**) {
    return spank::guarded("chos", [&] {
        try {
            // job_container/tmpfs, for one, has moved the task to a namespace of the job's.
            if (state.root && !state.is_contained && state.root->fits_here()) {
                state.entered = state.root->enter();
            } else if (const auto site = spank::chos_site(job_wishes(spank))) {
                const chos::User user = job_user(spank);
                state.entered =
                    chos::enter(*site, choose(spank, *site, job_wishes(spank), user), user);
            }
            state.failure.reset();
        } catch (const std::exception& error) {
            state.failure = error.what();
        }
    });
}

extern "C" int slurm_spank_task_init(spank_t spank, int, char**) {
    // Slurm would ignore a returned error if plugstack.conf called the plugin optional.
    if (spank::guarded("chos", [&] { finish_switch(spank); }) != 0) {
        ::_exit(EXIT_FAILURE);
    }
    return 0;
}
