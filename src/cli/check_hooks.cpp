// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/check_hooks.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "cli/check_jobs.hpp"
#include "cli/check_run.hpp"
#include "cli/report.hpp"
#include "common/installation.hpp"
#include "common/isolation.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "health/job_output.hpp"

namespace cairn::cli {
namespace {

using namespace std::chrono_literals;
using health::file_timeout;
using health::Occasion;

std::optional<std::uint32_t> job_variable(const char* name) {
    const char* const value = std::getenv(name);
    return value == nullptr ? std::nullopt : parse_integer<std::uint32_t>(value);
}

/// Tells the user, and takes the job off the node. Returns whether it will run again.
bool turn_job_away(CheckRun& run, health::JobReport report) {
    health::Responder& responder = run.responder();
    bool is_batch = true;
    responder.attempt([&] {
        const JobFacts job = look_at_job(report.job, report.node);
        is_batch = !job.output.empty();
        report.run = job.run;
        const unsigned limit = run.settings().hold_after;
        if (const auto runs = health::count_sick_runs(job.admin_comment, report);
            is_batch && limit > 0 && runs >= limit) {
            report.held_after = runs;
            responder.add_event(fmt::format("job {} is held: {} of its runs have met a sick node",
                                            report.job, runs));
        }
        if (is_batch) {
            health::append_as_user(job.output, report.text(), job.user, job.group, file_timeout);
        } else {
            notify_job(report.job, report.text());
        }
    });
    // This takes half a second, in which a notice reaches srun before the job's end does.
    responder.attempt([&] { add_to_admin_comment(report); });
    if (const std::string& spool = run.settings().spool; is_batch) {
        responder.attempt([&] {
            call_isolated("keep the report in " + spool, file_timeout, [&] {
                health::spool_job_report(spool, report);
                return Records{};
            });
        });
    }
    // slurmd would do this too, but only after it has reported the prolog as finished, and in
    // between the job can start.
    bool runs_again = true;
    responder.attempt([&] { runs_again = withdraw_job(report.job, report.held_after > 0); });
    return runs_again;
}

/// The status for slurmd, which drains the node for any but 0. It does so under its own reason
/// only if the node is still in service, so Cairn drains first.
int respond(CheckRun& run, const health::Report& report, Occasion occasion, std::uint32_t job) {
    const health::DrainOutcome outcome = run.act_on(report);
    if (occasion == Occasion::periodic) {
        return report.healthy() ? 0 : exit_failed;
    }
    if (!outcome.out_of_service && !outcome.went_wrong) {
        return 0;
    }
    if (occasion == Occasion::epilog) {
        return outcome.went_wrong ? exit_failed : 0;
    }
    // The first part of a heterogeneous job has the batch script.
    const std::uint32_t owner = job_variable("SLURM_HET_JOB_ID").value_or(job);
    if (turn_job_away(run, health::make_job_report(owner, run.node(), std::time(nullptr),
                                                   report.describe(health::Status::failed))) ||
        outcome.went_wrong) {
        return exit_failed;
    }
    // Told of a failure now, slurmd would revive a cancelled job, or try to kill it for minutes and
    // drain the node anew each time. The pause lets the news of the job's end reach slurmd first.
    std::this_thread::sleep_for(500ms);
    return 0;
}

int run_checks(Occasion occasion, std::uint32_t job) {
    CheckRun run{{.occasion = occasion, .job = job, .needs_section = true}};
    if (!run.is_configured()) {
        return 0;
    }
    const auto report = run.run();
    int status = occasion == Occasion::periodic ? exit_usage : 0;
    if (report) {
        status = respond(run, *report, occasion, job);
        run.responder().publish(*report);
    } else {
        fmt::print(stderr, "the node was NOT checked:\n{}\n", run.fault());
    }
    for (const std::string& line : run.responder().lines()) {
        fmt::print(stderr, "{}\n", line);
    }
    return status;
}

bool wants_sync() try {
    return read_cairn_conf_in_time().has_section("sync");
} catch (const Error&) {
    // The checks report that.
    return false;
}

/// A failure costs the node nothing: with the configuration's server down, it would cost them all.
void run_sync(Occasion occasion, const char* part) {
    report_errors(health::name_of(occasion), [&] {
        // It has deadlines for each step, and this one only lies beyond them.
        const ProcessResult result =
            run_process({.argv = {installation().libexec + "/cairn-sync", "--occasion",
                                  std::string{health::name_of(occasion)}, part},
                         .timeout = 4h});
        fmt::print(stderr, "{}", result.errors);
        return 0;
    });
}

int run_hook(Occasion occasion, std::uint32_t job) {
    // From this id on it is no job, but `srun --no-allocate`, as from `cairn check --nodes`.
    constexpr std::uint32_t first_without_allocation = 0xffff0000;
    if (job >= first_without_allocation) {
        return 0;
    }
    // The checks are to see the synced files, and must not wait for packages.
    const bool syncs = wants_sync();
    if (syncs) {
        run_sync(occasion, "files");
    }
    const int status = run_checks(occasion, job);
    if (syncs && occasion != Occasion::prolog) {
        run_sync(occasion, "rest");
    }
    return status;
}

int print_reports(std::uint32_t job) {
    const auto settings = read_check_settings(Config::default_path());
    if (!settings) {
        return 0;
    }
    std::string stored;
    const std::vector<std::function<std::string()>> sources{
        [&] { return read_admin_comment(job); },
        [&] {
            const auto read = [&] { return Records{health::read_spool(settings->spool, job)}; };
            return call_isolated("read " + settings->spool, file_timeout, read).at(0);
        }};
    int status = 0;
    for (const auto& source : sources) {
        status |= report_errors("prolog", [&] {
            stored += source();
            return 0;
        });
    }
    for (const auto& report : health::find_job_reports(stored, job)) {
        fmt::print("{}{}", report.text(), '\0');
    }
    return status;
}

int hook_main(Occasion occasion, std::string_view setting, int argc, char** argv) {
    return report_errors(health::name_of(occasion), [&] {
        if (const auto job = job_variable("SLURM_JOB_ID");
            argc == 1 && (job || occasion == Occasion::periodic)) {
            return run_hook(occasion, job.value_or(0));
        }
        if (occasion == Occasion::prolog && argc == 3 && std::string_view{argv[1]} == "--reports") {
            if (const auto job = parse_integer<std::uint32_t>(argv[2])) {
                return print_reports(*job);
            }
        }
        throw UsageError{
            fmt::format("this program is for {}= in slurm.conf; by hand, run cairn check --set {}",
                        setting, health::name_of(occasion))};
    });
}

}  // namespace

int prolog_main(int argc, char** argv) {
    return hook_main(Occasion::prolog, "Prolog", argc, argv);
}

int epilog_main(int argc, char** argv) {
    return hook_main(Occasion::epilog, "Epilog", argc, argv);
}

int periodic_main(int argc, char** argv) {
    return hook_main(Occasion::periodic, "HealthCheckProgram", argc, argv);
}

}  // namespace cairn::cli
