// SPDX-License-Identifier: GPL-2.0-or-later
// cairn check: runs this node's health checks, and drains it if one fails.
#include <fmt/core.h>

#include <algorithm>

#include "cli/check_run.hpp"
#include "cli/command_line.hpp"
#include "cli/report.hpp"
#include "cli/time_option.hpp"
#include "common/installation.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "health/remark_json.hpp"
#include "health/shell/site.hpp"
#include "health/site/init.hpp"

namespace {

using namespace cairn;
using health::Status;

struct Options {
    std::string config;
    std::string set;
    std::string timeout;
    std::string nodes;
    std::string launcher;
    bool local = false;
    bool init = false;
    bool lint = false;
    bool no_dependencies = false;
    bool no_drain = false;
    bool dry_run = false;
    bool json = false;

    bool operator==(const Options&) const = default;
};

void say(std::string_view message) {
    fmt::print(stderr, "cairn check: {}\n", message);
}

/// With no report, nothing ran.
void print_json(const cli::CheckRun& run, const health::Report* report, bool drained) {
    const health::Plan& plan = run.plan();
    Json checks = Json::array();
    const auto add = [&](const std::string& name, int line, const health::Verdict& verdict) {
        checks.append(std::move(Json::object()
                                    .set("name", name)
                                    .set("status", health::name_of(verdict.status))
                                    .set("message", verdict.message)
                                    .set("line", line)));
    };
    if (report != nullptr) {
        for (const health::Result& result : report->results) {
            add(result.name, result.where.line, result.verdict);
        }
    } else {
        for (const health::Step& step : plan.steps) {
            if (!step.is_setting) {
                add(step.name, step.where.line, {Status::skipped, "not run"});
            }
        }
    }
    fmt::print("{}\n",
               Json::object()
                   .set("healthy", report != nullptr ? report->healthy()
                                                     : plan.faults.empty() && run.fault().empty())
                   .set("node", run.node())
                   .set("drained", drained)
                   .set("checks", std::move(checks))
                   .set("errors", health::remarks_json(plan.faults))
                   .set("notes", health::remarks_json(plan.notes))
                   .text());
}

void print_text(const health::Report& report, const std::string& node) {
    for (const auto& [name, where, verdict, may_drain] : report.results) {
        fmt::print("{:<8}{}: {}\n",
                   verdict.status == Status::failed ? "FAILED" : health::name_of(verdict.status),
                   name, verdict.message);
    }
    const std::size_t failed = report.describe(Status::failed).size();
    if (failed > 0) {
        fmt::print("{}: {} of {} checks failed\n", node, failed, report.results.size());
    } else {
        fmt::print("{}: {}\n", node,
                   report.healthy() ? "healthy" : "not every check could be made");
    }
}

cli::CheckRequest read_request(const Options& options) {
    cli::CheckRequest request{.config = options.config,
                              .options = {.honour_dependencies = !options.no_dependencies},
                              .only_lint = options.lint,
                              .may_drain = !options.no_drain,
                              .dry_run = options.dry_run};
    if (!options.timeout.empty()) {
        request.timeout = cli::time_option("--timeout", options.timeout, {});
    }
    if (options.set.empty()) {
        return request;
    }
    if (!options.config.empty()) {
        throw UsageError{"--set and --config both name the checks; give one"};
    }
    const auto settings =
        health::load_settings(Config::load(Config::default_path())).value_or(health::Settings{});
    for (const auto& [occasion, set] : settings.sets) {
        if (equal_ignoring_case(options.set, health::name_of(occasion))) {
            request.config = set.config;
            request.timeout = request.timeout ? request.timeout : set.timeout;
            return request;
        }
    }
    throw UsageError{
        fmt::format("--set: {} is not prolog, epilog or periodic", quote(options.set))};
}

[[noreturn]] void check_other_nodes(const Options& options, const cli::CheckRequest& request) {
    health::Words words{installation().libexec + "/check-nodes"};
    const std::string timeout =
        request.timeout ? fmt::format("{}ms", request.timeout->count()) : "";
    for (const auto& [name, value] : {std::pair{"--nodes", options.nodes},
                                      {"--config", request.config},
                                      {"--launcher", options.launcher},
                                      {"--timeout", timeout}}) {
        if (!value.empty()) {
            words.push_back(fmt::format("{}={}", name, value));
        }
    }
    for (const auto& [name, is_on] : {std::pair{"--no-dependencies", options.no_dependencies},
                                      {"--no-drain", options.no_drain},
                                      {"--dry-run", options.dry_run},
                                      {"--lint", options.lint},
                                      {"--json", options.json}}) {
        if (is_on) {
            words.emplace_back(name);
        }
    }
    exec_program(words);
}

int lint(const cli::CheckRun& run, bool json) {
    const health::Plan& plan = run.plan();
    for (const auto* remarks : {&plan.notes, &plan.faults}) {
        for (const auto& remark : *remarks) {
            say(remark.describe());
        }
    }
    if (json) {
        print_json(run, nullptr, false);
    } else if (plan.faults.empty()) {
        fmt::print("{}: no faults; checks: {} in all, {} for {}\n", run.file(), plan.total,
                   std::count_if(plan.steps.begin(), plan.steps.end(),
                                 [](const health::Step& step) { return !step.is_setting; }),
                   run.node());
    }
    return plan.faults.empty() ? 0 : cli::exit_usage;
}

int check_this_node(cli::CheckRun& run, bool json) {
    for (const auto& note : run.plan().notes) {
        say(note.describe());
    }
    const auto report = run.run();
    bool drained = false;
    if (report) {
        if (!json) {
            print_text(*report, run.node());
            std::fflush(stdout);
        }
        drained = run.act_on(*report).out_of_service;
        run.responder().publish(*report);
    } else {
        for (const std::string_view line : split(run.fault(), '\n')) {
            say(line);
        }
    }
    for (const std::string& line : run.responder().lines()) {
        say(line);
    }
    if (json) {
        print_json(run, report ? &*report : nullptr, drained);
    }
    return !report ? cli::exit_usage : report->healthy() ? 0 : cli::exit_failed;
}

int init(const Options& options) {
    if (options != Options{.init = true}) {
        throw UsageError{"--init goes with no other option; it prints to standard output"};
    }
    health::Node node{{}, Deadline{std::chrono::minutes{1}}};
    static_cast<health::Scope&>(node) = health::inherited_scope();
    fmt::print("{}", health::write_initial_config(node, cli::host_names()));
    return 0;
}

int check(const Options& options) {
    if (options.init) {
        return init(options);
    }
    if (!options.nodes.empty() && options.local) {
        throw UsageError{"--nodes does not go with --local"};
    }
    const cli::CheckRequest request = read_request(options);
    if (!options.nodes.empty()) {
        check_other_nodes(options, request);
    }
    cli::CheckRun run{request};
    if (options.lint && request.config.empty()) {
        run.lint_other_sets();
    }
    if (run.plan().spans_nodes && run.plan().faults.empty() && !options.local) {
        check_other_nodes(options, request);
    }
    if (options.lint) {
        return lint(run, options.json);
    }
    if (!options.launcher.empty()) {
        throw UsageError{"--launcher needs --nodes"};
    }
    return check_this_node(run, options.json);
}

}  // namespace

int main(int argc, char** argv) {
    Options options;
    const cli::About about{"cairn check", "Checks a node's health, and drains it if it is sick.",
                           "cairn check --config /etc/nhc/nhc.conf --lint\n"
                           "cairn check --no-drain\n"
                           "cairn check --nodes 'nid[00001-00016]'"};
    return cli::run(argc, argv, about, [&](cli::Command& command) {
        command
            .option("--config", options.config, "FILE",
                    "An nhc.conf or Cluster Checker's XML, in place of cairn.conf's")
            .option("--set", options.set, "NAME",
                    "Take cairn.conf's checks for prolog, epilog or periodic (the default)")
            .option("--timeout", options.timeout, "TIME", "The deadline of the run")
            .option("--nodes", options.nodes, "LIST", "Check these nodes, and fold equal results")
            .option("--launcher", options.launcher, "srun|clush", "How to reach them")
            .flag("--local", options.local, "Check this node only, whatever the file names")
            .flag("--init", options.init, "Print a configuration drawn from this good node")
            .flag("--lint", options.lint, "Read the file, report its faults and run nothing")
            .flag("--no-dependencies", options.no_dependencies,
                  "Run a check even if one that it needs has not passed")
            .flag("--no-drain", options.no_drain, "Leave the node's state in Slurm alone")
            .flag("--dry-run", options.dry_run, "Drain nothing, repair nothing and tell nobody")
            .flag("--json", options.json, "Print the results as JSON")
            .action([&] { return check(options); });
    });
}
