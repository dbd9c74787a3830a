// SPDX-License-Identifier: GPL-2.0-or-later
// check-nodes: what `cairn check` becomes when it is to check several nodes.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/check_run.hpp"
#include "cli/command_line.hpp"
#include "cli/nodes_slurm.hpp"
#include "cli/report.hpp"
#include "cli/time_option.hpp"
#include "common/text.hpp"
#include "health/cluster/summary.hpp"
#include "health/nhc_settings.hpp"
#include "health/response/alerts.hpp"

namespace {

using namespace cairn;
using namespace std::chrono_literals;
using health::Words;

struct Options {
    std::string nodes;
    std::string config;
    std::string launcher;
    std::string timeout;
    bool lint = false;
    bool no_dependencies = false;
    bool no_drain = false;
    bool dry_run = false;
    bool json = false;
};

void say(std::string_view message) {
    fmt::print(stderr, "cairn check: {}\n", message);
}

/// Replaces the terminal's last line.
void show_progress(std::string_view text) {
    if (::isatty(STDERR_FILENO) != 0) {
        fmt::print(stderr, "\r\033[K{}", text);
    }
}

/// Drains the node, unless the brake holds, and tells the administrator what is new.
bool drain_blamed(const std::string& node, const health::NodeResult& blame,
                  const cli::CheckRun& setup, health::DrainPolicy& policy) {
    cli::SlurmController controller;
    controller.scope = setup.plan().settings;
    const std::string reason = health::drain_reason(health::Occasion::periodic, 0,
                                                    blame.name + ": " + health::message_of(blame));
    health::DrainOutcome outcome;
    cli::report_errors("cairn check", [&] {
        outcome = health::drain_node(controller, node, {{blame.name, reason}}, policy);
        std::for_each(outcome.lines.begin(), outcome.lines.end(), say);
        return 0;
    });
    if (outcome.is_new || (!outcome.braked.empty() && policy.braked.insert(blame.name).second)) {
        const health::Alert alert{node, outcome.is_new ? "failed" : "braked", "nodes", setup.file(),
                                  outcome.lines};
        health::Settings settings = setup.settings();
        if (!setup.is_configured()) {
            settings.spool.clear();
        }
        for (const std::string& channel : health::alert_channels(settings)) {
            cli::report_errors("cairn check", [&] {
                health::send_alert(channel, alert, settings);
                return 0;
            });
        }
    }
    return outcome.out_of_service;
}

void drain_all_blamed(health::Survey& survey, const cli::CheckRun& setup) {
    const bool may_drain = setup.plan().settings.is_on("MARK_OFFLINE", true) &&
                           health::may_change_state(setup.plan().settings);
    health::DrainPolicy policy{setup.settings().brake, health::is_cairns_reason};
    Words by_themselves;
    for (auto& [node, report] : survey) {
        if (report.drained) {
            by_themselves.push_back(node);
        } else if (const auto* const blame = health::first_blame(report);
                   blame != nullptr && may_drain) {
            report.drained = drain_blamed(node, *blame, setup, policy);
        }
    }
    if (!by_themselves.empty()) {
        say("drained by their own checks: " + cli::fold_hosts(by_themselves));
    }
}

Words choose_nodes(const Options& options, health::ClusterConfig& config) {
    if (!options.nodes.empty()) {
        if (config.nodefile) {
            config.plan.notes.push_back({config.nodefile->where, "--nodes replaces <nodefile>"});
        }
        return cli::hosts_named(options.nodes);
    }
    if (config.nodefile) {
        const std::string& file = config.nodefile->text;
        try {
            return health::read_nodefile(health::read_in_time(file), file, cli::hosts_named,
                                         config.plan.notes);
        } catch (const Error& error) {
            config.plan.faults.push_back({config.nodefile->where, error.what()});
            return {};
        }
    }
    if (const char* const held = std::getenv("SLURM_JOB_NODELIST")) {
        return cli::hosts_named(held);
    }
    if (options.lint) {
        return {};
    }
    throw UsageError{
        "no nodes are named: give --nodes, a <nodefile> or --local, or run inside a job"};
}

Words local_options(const Options& options) {
    Words words;
    if (!options.config.empty()) {
        words = {"--config", absolute_path_of(options.config)};
    }
    if (!options.timeout.empty()) {
        words.push_back("--timeout=" + options.timeout);
    }
    for (const auto& [given, flag] :
         {std::pair{options.no_dependencies, "--no-dependencies"},
          std::pair{options.no_drain, "--no-drain"}, std::pair{options.dry_run, "--dry-run"}}) {
        if (given) {
            words.emplace_back(flag);
        }
    }
    return words;
}

health::Survey survey(const Options& options, const Words& nodes,
                      const health::ClusterConfig& config, const cli::CheckRun& setup) {
    health::Launcher launcher = cli::choose_launcher(options.launcher, nodes, cli::has_slurm());
    // A node that uses up its deadline must still be able to say which check was stuck.
    const auto deadline = setup.plan().timeout;
    launcher.timeout = deadline + std::clamp<std::chrono::milliseconds>(deadline, 2s, 30s);
    std::string stage;
    launcher.on_progress = [&](std::size_t done, std::size_t total) {
        show_progress(fmt::format("{}: {} of {}", stage, done, total));
    };
    health::Survey found = health::survey_nodes(
        {.nodes = nodes,
         .local_options = local_options(options),
         .follow_dependencies = !options.no_dependencies && setup.settings().dependencies,
         .busy_nodes =
             [] { return cli::has_slurm() ? cli::busy_nodes() : decltype(cli::busy_nodes()){}; },
         .on_stage = [&](const std::string& name) { stage = name; }},
        config, launcher);
    show_progress("");
    return found;
}

int check(const Options& options) {
    std::optional<std::chrono::milliseconds> timeout;
    if (!options.timeout.empty()) {
        timeout = cli::time_option("--timeout", options.timeout, {});
    }
    cli::CheckRun setup{{.config = options.config,
                         .timeout = timeout,
                         .only_lint = options.lint,
                         .dry_run = options.dry_run}};
    const std::string& file = setup.file();
    health::ClusterConfig config =
        setup.plan().spans_nodes && setup.plan().faults.empty()
            ? health::read_cluster_config(health::read_in_time(file), file)
            : health::ClusterConfig{.plan = setup.plan()};
    const health::Plan& plan = config.plan;
    const Words nodes = plan.faults.empty() ? choose_nodes(options, config) : Words{};
    for (const auto* remarks : {&plan.notes, &plan.faults}) {
        for (const auto& remark : *remarks) {
            say(remark.describe());
        }
    }
    if (!options.lint && !plan.faults.empty()) {
        setup.responder().publish_unchecked(plan.faults.front().describe());
    }
    if (options.lint || !plan.faults.empty()) {
        if (options.json) {
            fmt::print("{}\n", health::lint_json(nodes, plan, cli::fold_hosts));
        } else if (plan.faults.empty()) {
            fmt::print("{}: no faults; checks: {} in all, {} across {}\n", file, plan.total,
                       config.checks.size(), nodes.empty() ? "nodes" : cli::fold_hosts(nodes));
        }
        return plan.faults.empty() ? 0 : cli::exit_usage;
    }

    health::Survey found = survey(options, nodes, config, setup);
    if (!options.json) {
        fmt::print("{}", health::summary_text(found, cli::fold_hosts));
        std::fflush(stdout);
    }
    if (!options.no_drain && !options.dry_run) {
        drain_all_blamed(found, setup);
    }
    if (options.json) {
        fmt::print("{}\n", health::summary_json(found, plan, cli::fold_hosts));
    }
    return health::is_healthy(found) ? 0 : cli::exit_failed;
}

int act_as_agent(const Words& words) {
    const std::string input = read_all(STDIN_FILENO, "standard input");
    fmt::print("{}\n", health::run_agent(words, cli::host_names().node, input));
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc > 1 && std::string_view{argv[1]} == "--agent") {
        return cli::report_errors("cairn check", [&] {
            return act_as_agent({argv + 2, argv + argc});
        });
    }
    Options options;
    const cli::About about{"cairn check", "Checks the health of many nodes, and drains the sick.",
                           "cairn check --nodes 'nid[00001-00016]' --no-drain"};
    return cli::run(argc, argv, about, [&](cli::Command& command) {
        command
            .option("--nodes", options.nodes, "LIST",
                    "A Slurm host list, in place of the file's <nodefile> or the job's nodes")
            .option("--config", options.config, "FILE",
                    "An nhc.conf or Cluster Checker's XML, at the same path on every node")
            .option("--launcher", options.launcher, "srun|clush", "How to reach the nodes")
            .option("--timeout", options.timeout, "TIME", "The deadline of each node's own run")
            .flag("--lint", options.lint, "Read the file and the list of nodes, and run nothing")
            .flag("--no-dependencies", options.no_dependencies,
                  "Run each check whatever became of those that it needs")
            .flag("--no-drain", options.no_drain, "Leave the nodes' state in Slurm alone")
            .flag("--dry-run", options.dry_run, "Neither drain nodes nor run repairs")
            .flag("--json", options.json, "Print the results as JSON")
            .action([&] { return check(options); });
    });
}
