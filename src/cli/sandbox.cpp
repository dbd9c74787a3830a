// SPDX-License-Identifier: GPL-2.0-or-later
// cairn sandbox: a private Slurm cluster.
#include "sandbox/sandbox.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "chos/site.hpp"
#include "cli/command_line.hpp"
#include "cli/report.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"
#include "libasil/client.hpp"
#include "modules/usage/settings.hpp"
#include "sandbox/daemons.hpp"
#include "sandbox/namespaces.hpp"

namespace {

using namespace cairn;

struct Arguments {
    sandbox::Options options;
    std::vector<std::string> command;
    std::string node;
    std::string daemon;
    bool kill = false;
};

void require_command(const Arguments& arguments) {
    if (arguments.command.empty()) {
        throw UsageError{"no command to run; end the line with -- CMD, as in -- sinfo"};
    }
}

/// A command that cannot be run ends with 127 or 126, as it would in a shell.
void become(const std::vector<std::string>& command) {
    try {
        exec_program(command);
    } catch (const SystemError& error) {
        fmt::print(stderr, "cairn sandbox: {}\n", error.what());
        ::_exit(error.code() == ENOENT ? 127 : 126);
    }
}

void become_shell() {
    const std::string shell = environment_value("SHELL", "/bin/sh");
    if (::isatty(STDIN_FILENO) == 0) {
        become({shell});
    }
    fmt::print(stderr, "A private cluster is running in {}. Try sinfo; exit stops it.\n",
               environment_value("CAIRN_SANDBOX"));
    // Job control needs a terminal that belongs to the sandbox's session.
    become(
        {"script", "--quiet", "--return", "--command", "exec " + shell_quote(shell), "/dev/null"});
}

int visit(const Arguments& arguments, const std::function<void(const sandbox::Folder&)>& body) {
    const std::string folder = arguments.options.folder.empty() ? environment_value("CAIRN_SANDBOX")
                                                                : arguments.options.folder;
    if (folder.empty()) {
        throw UsageError{"this is not inside a sandbox; name a running one with --dir"};
    }
    return sandbox::visit(folder, body);
}

cli::Command with_cluster_options(cli::Command command, sandbox::Options& options) {
    return command.number("--nodes", options.nodes, 1, sandbox::most_nodes, "Run N slurmds (4)")
        .number("--front-ends", options.front_ends, 1, sandbox::most_nodes,
                "Serve all nodes from N slurmds, in a Slurm built for that")
        .number("--gpus", options.gpus, 0, 16, "Give each node N stand-in GPUs")
        .flag("--cray", options.cray, "Use select/cray and the ALPS emulator")
        .option("--inventory", options.inventory, "XML",
                "Be the Cray that this inventory describes")
        .option("--protocol", options.protocol, "VERSION",
                "Be a Cray with BASIL 1.0, 1.1, 3.1 or 1.2")
        .option("--check-config", options.check_config, "FILE", "Run these checks in the prolog")
        .option("--chos", options.chos, "NAME=DIR",
                "Offer an OS environment: a folder, a squashfs file or image:NAME@TAG")
        .option("--slurm-conf", options.slurm_conf, "LINE", "Add or replace a line of slurm.conf")
        .option("--cairn-conf", options.cairn_conf, "SECTION.KEY=VALUE", "Set a key of cairn.conf")
        .option("--dir", options.folder, "DIR",
                "Work in this new folder and keep it, with the logs");
}

cli::Command with_folder_option(cli::Command command, sandbox::Options& options) {
    return command.option("--dir", options.folder, "DIR", "The sandbox's folder ($CAIRN_SANDBOX)");
}

/// Only warns, since what Slurm does under a faulty configuration is worth trying too.
void report_faults() {
    const Config config = Config::load(Config::default_path());
    cli::report_errors("cairn sandbox: warning", [&] {
        basil::client_options(config);
        chos::load_site(config);
        modules::site_settings(config);
        return 0;
    });
    if (config.has_section("check")) {
        const ProcessResult lint =
            run_process({.argv = {installation().libexec + "/cairn-check", "--lint"}});
        fmt::print(stderr, "{}", lint.succeeded() ? "" : lint.errors);
    }
}

void declare(cli::Command& root, Arguments& arguments) {
    auto& options = arguments.options;
    with_cluster_options(root.subcommand({"run", "Start a cluster, run a command in it, stop it",
                                          "cairn sandbox run --cray -- salloc -N2 aprun -n2 date"}),
                         options)
        .rest("CMD...", arguments.command, "The command")
        .action([&] {
            require_command(arguments);
            return sandbox::run(options, [&] {
                report_faults();
                become(arguments.command);
            });
        });
    with_cluster_options(root.subcommand({"shell", "Start a cluster and a shell in it",
                                          "cairn sandbox shell --check-config /etc/nhc/nhc.conf"}),
                         options)
        .action([&] {
            return sandbox::run(options, [] {
                report_faults();
                become_shell();
            });
        });
    with_folder_option(root.subcommand({"exec", "Run a command in a running sandbox",
                                        "cairn sandbox exec --node nid00002 -- ipcs"}),
                       options)
        .option("--node", arguments.node, "NAME", "Run it on this node")
        .rest("CMD...", arguments.command, "The command")
        .action([&] {
            require_command(arguments);
            return visit(arguments, [&](const sandbox::Folder& folder) {
                if (!arguments.node.empty()) {
                    sandbox::enter_node(folder, arguments.node);
                }
                become(arguments.command);
            });
        });
    with_folder_option(root.subcommand({"stop", "Stop one daemon of a running sandbox",
                                        "cairn sandbox stop --kill slurmctld"}),
                       options)
        .option("daemon", arguments.daemon, "NAME", "slurmctld, or a node for its slurmd")
        .required()
        .flag("--kill", arguments.kill, "Send SIGKILL instead of SIGTERM")
        .action([&] {
            return visit(arguments, [&](const sandbox::Folder& folder) {
                sandbox::stop_daemon(folder, arguments.daemon, arguments.kill ? SIGKILL : SIGTERM);
            });
        });
    with_folder_option(
        root.subcommand({"start", "Start a stopped daemon again", "cairn sandbox start slurmctld"}),
        options)
        .option("daemon", arguments.daemon, "NAME", "slurmctld, or a node for its slurmd")
        .required()
        .action([&] {
            return visit(arguments, [&](const sandbox::Folder& folder) {
                sandbox::start_slurm_daemon(folder, arguments.daemon);
                sandbox::await_slurm(folder, {arguments.daemon});
            });
        });
}

}  // namespace

int main(int argc, char** argv) {
    Arguments arguments;
    return cli::run(argc, argv,
                    {"cairn sandbox", "Run a private Slurm cluster on this machine",
                     "cairn sandbox run --nodes 4 -- srun -N4 hostname"},
                    [&](cli::Command& root) { declare(root, arguments); });
}
