// SPDX-License-Identifier: GPL-2.0-or-later
// cairn sync: brings a node to the state that a LosF configuration gives it.
#include <fmt/core.h>

#include <cstdlib>

#include "cli/command_line.hpp"
#include "cli/report.hpp"
#include "cli/sync_options.hpp"
#include "cli/sync_slurm.hpp"
#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/config/init.hpp"
#include "sync/edits.hpp"
#include "sync/lines.hpp"
#include "sync/render.hpp"

namespace {

using namespace cairn;
using cli::SyncOptions;
using sync::Outcome;
using sync::Reporter;
using sync::Request;

using Work = std::function<void(const Request&, Reporter&)>;

enum class Output { changes, text, own_json };

int perform(const SyncOptions& options, Output output, const Work& work) {
    const Request request = cli::request_from(options);
    Outcome outcome;
    Records answer;
    sync::run_watched(
        request.timeout, [&](Reporter& report) { work(request, report); },
        [&](const Records& message) {
            outcome.add(message);
            if (options.is_agent) {
                answer.push_back(sync::encode_line(message));
            }
        });
    if (options.is_agent) {
        fmt::print("{}\n", percent_encode(sync::encode_line(answer), "\t "));
        return outcome.status;
    }
    for (const std::string& line : sync::remark_lines(outcome)) {
        fmt::print(stderr, "cairn sync: {}\n", line);
    }
    if (options.json && output != Output::own_json) {
        fmt::print("{}\n", sync::outcome_json(outcome, request.dry_run).text());
    } else {
        fmt::print("{}", output == Output::changes ? sync::outcome_text(outcome, request.dry_run)
                                                   : outcome.text);
    }
    return outcome.status == 0 && options.exit_code &&
                   !(outcome.changes.empty() && outcome.deferred.empty())
               ? cli::exit_changed
               : outcome.status;
}

int start_configuration(const SyncOptions& options) {
    if (options.dry_run || !options.nodes.empty()) {
        throw UsageError{"--init takes neither --dry-run nor --nodes"};
    }
    return perform(options, Output::text, [&](const Request& request, Reporter& report) {
        if (request.config_dir.empty()) {
            throw UsageError{"--init needs --config-dir"};
        }
        const std::string host = sync::host_name(request, report);
        const std::string top = without_trailing_slashes(absolute_path_of(request.config_dir));
        report.step("writing", top);
        report.text(join(sync::start_configuration(top, options.cluster, host), "\n") + '\n');
    });
}

int sync_node(const SyncOptions& options, const sync::Words& arguments) {
    if (options.init) {
        return start_configuration(options);
    }
    if (!options.cluster.empty()) {
        throw UsageError{"--cluster goes with --init"};
    }
    if (!options.nodes.empty()) {
        sync::Words argv{installation().libexec + "/sync-nodes"};
        argv.insert(argv.end(), arguments.begin(), arguments.end());
        exec_program(argv);
    }
    if (!options.canary.empty() || options.batch || !options.launcher.empty() ||
        !options.node_timeout.empty()) {
        throw UsageError{"--canary, --batch, --launcher and --node-timeout go with --nodes"};
    }
    return perform(options, Output::changes, [](const Request& request, Reporter& report) {
        sync::run_sync(request, cli::slurm_batch_system(request), report);
    });
}

void show_type(const Request& request, Reporter& report) {
    const sync::Identity identity = sync::identify_host(request, report);
    report.text(fmt::format("{} {} {}\n", identity.cluster, identity.type, identity.directory));
}

void declare_subcommands(cli::Command& root, SyncOptions& options, std::optional<long>& run,
                         bool& this_host) {
    const auto add = [&](const cli::About& about, Output output, const Work& work) {
        cli::Command command = root.subcommand(about);
        cli::declare_common_options(command, options);
        command.action([&options, output, work, name = about.name] {
            cli::refuse_options_of_sync(options, name);
            return perform(options, output, work);
        });
        return command;
    };
    add({"diff", "Show local edits, and what else a sync would change",
         "cairn sync diff /etc/motd"},
        Output::text, sync::show_differences)
        .option("path", options.paths, "PATH", "Only these files, or those in these directories");
    add({"adopt", "Take a local edit into the configuration", "cairn sync adopt /etc/motd"},
        Output::text,
        [&](const Request& request, Reporter& report) {
            sync::adopt_edits(request, this_host, report);
        })
        .option("path", options.paths, "PATH", "The edited files")
        .required()
        .flag("--this-host", this_host, "Write a reference copy for this host only")
        .flag("--force", options.force, "Even if the reference copy has changed since")
        .flag("--dry-run", options.dry_run, "Only say which file would be written");
    add({"undo", "Restore the state before the last run", "cairn sync undo --dry-run"},
        Output::changes,
        [&](const Request& request, Reporter& report) { sync::undo_run(request, run, report); })
        .number("--run", run, 1, std::numeric_limits<int>::max(),
                "The run to undo, by its number in the log")
        .flag("--dry-run", options.dry_run, "Only say what would change");
    add({"log", "Show the journal of changes", "cairn sync log /etc/motd"}, Output::own_json,
        [&](const Request& request, Reporter& report) {
            report.step("opening", request.root);
            sync::Tree tree{request.root};
            report.text(sync::log_text(tree, {request.only}, options.json, report));
        })
        .option("path", options.paths, "PATH", "Only these paths, packages, services or accounts");
    add({"type", "Print a host's cluster, node type and configuration directory",
         "cairn sync type --host login1.bar.example.org"},
        Output::text, show_type);
}

}  // namespace

int main(int argc, char** argv) {
    // slurmd sets none for a prolog.
    ::setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", 0);
    sync::Words arguments{argv + 1, argv + argc};
    if (arguments.size() == 3 && arguments[0] == "--occasion") {
        return cli::report_errors("cairn sync",
                                  [&] { return cli::sync_in_hook(arguments[1], arguments[2]); });
    }
    SyncOptions options;
    options.is_agent = !arguments.empty() && arguments.front() == "--agent";
    std::optional<long> run;
    bool this_host = false;
    const int skipped = options.is_agent ? 1 : 0;
    return cli::run(argc - skipped, argv + skipped, cli::about_sync(), [&](cli::Command& root) {
        cli::declare_sync_options(root, options);
        root.action([&] { return sync_node(options, arguments); });
        declare_subcommands(root, options, run, this_host);
    });
}
