// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/check_run.hpp"

#include <unistd.h>

#include "common/file.hpp"
#include "common/text.hpp"
#include "health/nhc_settings.hpp"
#include "health/shell/site.hpp"
#include "health/words.hpp"

namespace cairn::cli {

using health::Occasion;

std::optional<health::Settings> read_check_settings(const std::string& cairn_conf) {
    return health::load_settings(read_cairn_conf_in_time(cairn_conf));
}

CheckRun::CheckRun(CheckRequest request) : request_{std::move(request)}, names_{host_names()} {
    std::string cairn_conf = "cairn.conf";
    try {
        cairn_conf = Config::default_path();
        const auto section = read_check_settings(cairn_conf);
        is_configured_ = section.has_value();
        settings_ = section.value_or(settings_);
    } catch (const Error& error) {
        is_configured_ = true;
        settings_.spool.clear();
        plan_.faults.push_back({Location{cairn_conf}, error.what()});
    }
    const health::CheckSet& set = settings_.sets.at(
        request_.occasion == Occasion::nhc ? Occasion::periodic : request_.occasion);
    file_ = request_.config.empty() ? set.config : request_.config;
    if (plan_.faults.empty() && (is_configured_ || !request_.needs_section)) {
        const health::Site site = read_site(true);
        plan_ = request_.command.empty() ? health::load_plan(file_, names_, site)
                                         : health::read_nhc_command(request_.command, names_, site);
    }
    if (const std::string chosen = plan_.settings.variable("HOSTNAME", names_.host);
        chosen != names_.host && std::getenv("SLURMD_NODENAME") == nullptr) {
        names_.node = split(chosen, '.').front();
    }
    if (request_.occasion != Occasion::nhc) {
        plan_.timeout = request_.timeout.value_or(set.timeout.value_or(plan_.timeout));
    }
    request_.options.honour_dependencies =
        request_.options.honour_dependencies && settings_.dependencies;
    make_responder();
}

health::Site CheckRun::read_site(bool is_for_this_run) const {
    health::Site site;
    if (request_.site && is_for_this_run) {
        site = *request_.site;
    } else {
        site.scope = health::inherited_scope();
        site.sysconfig =
            settings_.sysconfig.empty() ? health::usual_sysconfig("nhc") : settings_.sysconfig;
        site.only_lint = request_.only_lint || request_.dry_run;
        health::read_sysconfig(site, !settings_.sysconfig.empty());
    }
    if (site.scope.variable("NHC_RM").empty() && has_slurm()) {
        health::assign({"export", "NHC_RM=slurm"}, site.scope);
    }
    return site;
}

void CheckRun::lint_other_sets() {
    std::set<std::string> seen{file_};
    for (const auto& [occasion, set] : settings_.sets) {
        if (seen.insert(set.config).second) {
            const health::Plan other = health::load_plan(set.config, names_, read_site(false));
            plan_.faults.insert(plan_.faults.end(), other.faults.begin(), other.faults.end());
            plan_.notes.insert(plan_.notes.end(), other.notes.begin(), other.notes.end());
        }
    }
}

void CheckRun::make_responder() {
    const bool is_nhc = request_.occasion == Occasion::nhc;
    health::Settings settings = settings_;
    if (!is_configured_) {
        settings.spool = is_nhc ? parent_folder(plan_.settings.variable(
                                      "RESULTFILE", request_.site->scope.variable("RESULTFILE")))
                                : "";
    }
    // An ordinary user's try is nothing to wake an administrator for.
    const bool is_official =
        ::geteuid() == 0 || ::access(settings.spool.c_str(), W_OK) == 0 ||
        (!settings.spool.empty() && ::access(settings.spool.c_str(), F_OK) != 0 &&
         ::access(parent_folder(settings.spool).c_str(), W_OK) == 0);
    if (!is_official || request_.dry_run || !request_.command.empty()) {
        settings = {.spool = "", .brake = settings.brake, .syslog = false};
    }
    if (!is_nhc && file_ != settings_.sets.at(request_.occasion).config) {
        // The set's figures are those of its own file.
        settings.metrics_dir.clear();
        settings.gmond_host.clear();
    }
    responder_.emplace(settings,
                       health::RunName{names_.node, request_.occasion,
                                       is_nhc ? request_.site->scope.variable("NAME")
                                              : std::string{health::name_of(request_.occasion)},
                                       absolute_path_of(file_), request_.job},
                       controller_);
}

health::Surroundings CheckRun::surroundings(Occasion occasion) const {
    health::Surroundings result = slurm_surroundings(names_);
    result.may_repair = !request_.dry_run;
    result.starting_job = occasion == Occasion::prolog ? request_.job : 0;
    if (occasion == Occasion::epilog && result.jobs_of) {
        // What the ending job has left is just what the epilog looks for.
        result.jobs_of = [all = result.jobs_of, ending = request_.job](uid_t user, auto timeout) {
            auto jobs = all(user, timeout);
            std::erase_if(jobs, [&](const health::Job& job) { return job.id == ending; });
            return jobs;
        };
    }
    return result;
}

std::optional<health::Report> CheckRun::run() {
    try {
        return health::run_plan(
            plan_, plan_.faults.empty() ? surroundings(request_.occasion) : health::Surroundings{},
            request_.options);
    } catch (const std::exception& error) {
        fault_ = error.what();
        responder_->publish_unchecked(fault_);
        return std::nullopt;
    }
}

health::DrainOutcome CheckRun::act_on(const health::Report& report) {
    const bool is_hook =
        request_.occasion == Occasion::prolog || request_.occasion == Occasion::epilog;
    if (!request_.may_drain || request_.dry_run || !health::may_change_state(report.scope) ||
        (request_.occasion == Occasion::nhc && !has_slurm())) {
        return {};
    }
    controller_.scope = report.scope;
    if (!is_hook && has_slurm()) {
        responder_->resume(report, [&](Occasion occasion) {
            const health::CheckSet& set = settings_.sets.at(occasion);
            health::Plan plan = health::load_plan(set.config, names_, read_site(false));
            // slurmd ends its HealthCheckProgram after 60 s.
            plan.timeout = std::min<std::chrono::milliseconds>(set.timeout.value_or(plan.timeout),
                                                               std::chrono::seconds{30});
            return health::run_plan(plan, surroundings(occasion),
                                    {request_.options.honour_dependencies});
        });
    }
    return responder_->drain(report);
}

}  // namespace cairn::cli
