// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/sync_slurm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "cli/cairn_conf.hpp"
#include "cli/report.hpp"
#include "common/text.hpp"
#include "health/system_log.hpp"
#include "sync/render.hpp"

namespace cairn::cli {
namespace {

using namespace std::chrono_literals;
using sync::Target;
using sync::Words;

/// Without SQUEUE_USERS and its like, which would hide jobs.
ProcessResult ask_slurm(Target& target, const Words& argv) {
    target.report.step("running", argv.front(), 20s);
    return run_process(
        {.argv = argv, .environment = environment_without({"SQUEUE_", "SINFO_"}), .timeout = 20s});
}

bool is_idle(Target& target, const sync::Request& request) {
    // A completing job has ended, and two that end together must not wait for each other.
    const ProcessResult result = ask_slurm(
        target, {"squeue", "--noheader", "--all", "--states=RUNNING,SUSPENDED,STOPPED,CONFIGURING",
                 "--nodelist=" + request.node, "--format=%A"});
    if (!result.succeeded() && result.errors.find("Invalid node name") == std::string::npos) {
        sync::throw_failure("cannot tell whether the node is idle: squeue", result);
    }
    const auto jobs = split_words(result.output);
    return std::all_of(jobs.begin(), jobs.end(),
                       [&](std::string_view job) { return job == request.own_job; });
}

void ask_for_reboot(Target& target, const std::string& node, bool drain) {
    const auto run = [&](const Words& argv) {
        const ProcessResult result = ask_slurm(target, argv);
        if (!result.succeeded()) {
            sync::throw_failure("cannot ask for a reboot: " + argv.front(), result);
        }
        return result.output;
    };
    // After ASAP the node comes back in service, even if an administrator had drained it.
    if (drain &&
        run({"sinfo", "--noheader", "--all", "--nodes=" + node, "--format=%T"}).find("drain") ==
            std::string::npos) {
        run({"scontrol", "reboot", "ASAP", node});
    } else {
        run({"scontrol", "reboot", node});
    }
}

}  // namespace

sync::BatchSystem slurm_batch_system(const sync::Request& request) {
    return {[&](Target& target) { return is_idle(target, request); },
            [&](Target& target, bool drain) { ask_for_reboot(target, request.node, drain); }};
}

int sync_in_hook(const std::string& occasion, const std::string& part) {
    // slurmd ends a periodic check after a minute, and a transaction goes on after that.
    std::signal(SIGPIPE, SIG_IGN);
    sync::Request request = sync::default_request(read_cairn_conf_in_time());
    if (std::count(request.occasions.begin(), request.occasions.end(), occasion) == 0) {
        return 0;
    }
    const bool files_only = part == "files";
    request.packages = files_only ? "skip" : "idle";
    request.runs_hook = !files_only;
    request.reboot = files_only ? "no" : request.reboot;
    if (const char* const job = std::getenv("SLURM_JOB_ID");
        job != nullptr && occasion == "epilog") {
        request.own_job = job;
    }
    // Only a job must wait for a run that is changing the node.
    request.patience = occasion == "prolog" ? request.patience
                                            : std::min<sync::milliseconds>(request.patience, 5s);
    sync::Outcome outcome;
    sync::run_watched(
        request.timeout,
        [&](sync::Reporter& report) {
            sync::run_sync(request, slurm_batch_system(request), report);
        },
        [&](const Records& message) { outcome.add(message); });
    if (outcome.changes.empty() && outcome.problems.empty()) {
        return 0;
    }
    Words lines = sync::remark_lines(outcome);
    const std::string text = sync::outcome_text(outcome, false);
    for (const std::string_view line : split(trim(text), '\n')) {
        lines.emplace_back(line);
    }
    report_errors("cairn sync", [&] {
        health::write_to_system_log("cairn-sync", lines);
        return 0;
    });
    fmt::print(stderr, "{}\n", join(lines, "\n"));
    return outcome.status;
}

}  // namespace cairn::cli
