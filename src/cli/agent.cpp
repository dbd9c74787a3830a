// SPDX-License-Identifier: GPL-2.0-or-later
// cairn agent: a node's side of the network boot.
#include "provision/agent/agent.hpp"

#include <fmt/core.h>

#include "cli/command_line.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "cli/time_option.hpp"
#include "common/credential.hpp"
#include "common/deadline.hpp"
#include "common/file.hpp"

namespace {

using namespace cairn;
using namespace cairn::provision;
using namespace std::chrono_literals;

struct Arguments {
    std::string server, wait, munge_socket;
    std::string root = "/";
    bool no_sync = false, dry_run = false, json = false;
};

int boot(const Arguments& given) {
    const std::string server = find_server(given.server, given.root);
    Head head{server, cli::time_option("--wait", given.wait, 5min)};
    set_up_node(head, head.identity(),
                {server, absolute_path_of(given.root), !given.no_sync, given.dry_run,
                 [](std::string_view text) { write_all(1, text, "standard output"); }});
    return 0;
}

int report(const Arguments& given) {
    const auto patience = cli::time_option("--wait", given.wait, 0s);
    const Deadline deadline{patience};
    Head head{find_server(given.server, given.root), patience};
    const inventory::Report report =
        examine_node(head.identity(), Config::load(Config::default_path()));
    const auto send = [&] {
        return head.post("/report", make_credential(given.munge_socket, report.text())) ==
               "pending\n";
    };
    bool is_pending = !given.dry_run && send();
    while (is_pending && !deadline.passed()) {
        std::this_thread::sleep_for(1s);
        is_pending = send();
    }
    if (given.json) {
        cli::print_json(Json::object()
                            .set("node", report.node)
                            .set("hardware", report.hardware.text())
                            .set("health", text_or_null(report.health))
                            .set("health_detail", text_or_null(report.health_detail))
                            .set("drift", report.drift ? Json{*report.drift} : Json{})
                            .set("drift_detail", text_or_null(report.drift_detail))
                            .set("dry_run", given.dry_run));
    } else {
        fmt::print("{}: {}; {}{}; {}\n", report.node, report.hardware.slurm_keys(),
                   report.health.empty() ? "not checked" : report.health,
                   report.health_detail.empty() ? "" : " (" + report.health_detail + ")",
                   report.drift ? fmt::format("drift {}", *report.drift) : "drift unknown");
    }
    if (is_pending && patience > 0s) {
        throw Error{"the head has the report, but has not yet updated Slurm"};
    }
    return inventory::is_unwell(report.health) ? cli::exit_failed : 0;
}

void declare(cli::Command& root, Arguments& given) {
    const std::string server_help =
        "Where cairn serve is (the kernel's cairn.server=, or the last one)";
    root.subcommand({"boot", "Take this node's name and add-ons from the head, and sync",
                     "cairn agent boot --server http://10.1.0.1:8470"})
        .option("--server", given.server, "URL", server_help)
        .option("--wait", given.wait, "TIME", "How long to try to reach it (5m)")
        .option("--root", given.root, "DIR", "Change this tree in place of /")
        .flag("--no-sync", given.no_sync, "Stop after the add-ons")
        .flag("--dry-run", given.dry_run, "Only name the node and its add-ons")
        .action([&] { return boot(given); });
    root.subcommand({"report", "Tell the head this node's hardware, health and drift",
                     "cairn agent report --wait 2m"})
        .option("--server", given.server, "URL", server_help)
        .option("--wait", given.wait, "TIME",
                "Wait so long for the head, and for it to update Slurm")
        .option("--munge-socket", given.munge_socket, "PATH", "In place of munge's usual one")
        .flag("--dry-run", given.dry_run, "Only print the report")
        .flag("--json", given.json, "Print JSON")
        .action([&] { return report(given); });
}

}  // namespace

int main(int argc, char** argv) {
    Arguments given;
    return cli::run(argc, argv,
                    {"cairn agent", "Set a node up after a network boot, and report on it",
                     "cairn agent report --dry-run"},
                    [&](cli::Command& root) { declare(root, given); });
}
