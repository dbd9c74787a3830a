// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/sync_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/cairn_conf.hpp"
#include "common/text.hpp"

namespace cairn::cli {
namespace {

using sync::Words;

std::string choice_option(const char* name, const std::string& text, const Words& choices,
                          const std::string& otherwise) {
    if (!text.empty() && std::count(choices.begin(), choices.end(), text) == 0) {
        throw UsageError{
            fmt::format("{}: {} is not one of {}", name, quote(text), join(choices, ", "))};
    }
    return text.empty() ? otherwise : text;
}

}  // namespace

About about_sync() {
    return {"cairn sync", "Bring a node to the state that its configuration gives it",
            "cairn sync --config-dir /admin/losf --dry-run\n"
            "cairn sync --nodes 'nid[00001-00512]' --canary 4"};
}

void declare_common_options(Command& command, SyncOptions& options) {
    command.option("--config-dir", options.config_dir, "DIR", "A LosF configuration")
        .option("--host", options.host, "FQDN", "Act as this host")
        .option("--type", options.type, "TYPE", "Take this node type, whatever the host's name")
        .option("--root", options.root, "DIR", "Work on this tree in place of /")
        .option("--timeout", options.timeout, "TIME", "How long a file system may be silent (30s)")
        .option("--wait", options.wait, "TIME", "How long to wait for another run (35m)")
        .flag("--json", options.json, "Print JSON");
}

void declare_sync_options(Command& command, SyncOptions& options) {
    declare_common_options(command, options);
    command.flag("--dry-run", options.dry_run, "Only say what would change")
        .option("--only", options.only, "PATH", "Sync only this path and those below it")
        .option("--packages", options.packages, "now|idle|skip", "When packages change")
        .option("--reboot", options.reboot, "no|idle|drain",
                "Ask Slurm for a reboot that is needed")
        .flag("--thorough", options.thorough, "Read every file, even if no write has touched it")
        .flag("--no-block", options.no_block, "Do not wait for services to start or stop")
        .flag("--no-hook", options.no_hook, "Do not run update.CLUSTER")
        .flag("--force", options.force, "Sync even if /root/losf-noupdate exists")
        .flag("--exit-code", options.exit_code, "Exit with 3 if anything changes")
        .flag("--init", options.init, "Start a new configuration")
        .option("--cluster", options.cluster, "NAME", "Its cluster's name")
        .option("--nodes", options.nodes, "LIST", "Sync these nodes, and fold equal results")
        .option("--launcher", options.launcher, "srun|clush", "How to reach them")
        .option("--canary", options.canary, "N|LIST",
                "Sync and check these first; stop at a failure")
        .number("--batch", options.batch, 1, 1'000'000, "So many at a time; stop at a failure")
        .option("--node-timeout", options.node_timeout, "TIME", "How long a node may take (40m)");
}

void refuse_options_of_sync(const SyncOptions& options, const std::string& subcommand) {
    const std::vector<std::pair<const char*, bool>> given{
        {"--only", !options.only.empty()},
        {"--packages", !options.packages.empty()},
        {"--reboot", !options.reboot.empty()},
        {"--no-hook", options.no_hook},
        {"--no-block", options.no_block},
        {"--thorough", options.thorough},
        {"--force", options.force && subcommand != "adopt"},
        {"--exit-code", options.exit_code},
        {"--init", options.init},
        {"--cluster", !options.cluster.empty()},
        {"--nodes", !options.nodes.empty()},
        {"--launcher", !options.launcher.empty()},
        {"--canary", !options.canary.empty()},
        {"--batch", options.batch.has_value()},
        {"--node-timeout", !options.node_timeout.empty()}};
    for (const auto& [name, is_given] : given) {
        if (is_given) {
            throw UsageError{fmt::format("{} does not go with {}", name, subcommand)};
        }
    }
}

sync::Request request_from(const SyncOptions& options) {
    sync::Request request = sync::default_request(read_cairn_conf_in_time());
    if (!options.config_dir.empty()) {
        request.config_dir = options.config_dir;
        request.follows_config_dir = true;
    }
    if (!options.root.empty()) {
        request.root = options.root;
        // An image's new kernel is no reason to reboot this host.
        request.reboot = "no";
    }
    request.host = options.host;
    request.type = options.type;
    request.timeout = time_option("--timeout", options.timeout, request.timeout);
    request.patience = time_option("--wait", options.wait, request.patience);
    request.packages =
        choice_option("--packages", options.packages, {"now", "idle", "skip"}, "now");
    request.reboot =
        choice_option("--reboot", options.reboot, {"no", "idle", "drain"}, request.reboot);
    request.runs_hook = !options.no_hook;
    request.force = options.force;
    request.waits_for_services = !options.no_block;
    request.thorough = options.thorough;
    request.dry_run = options.dry_run;
    std::transform(options.only.begin(), options.only.end(), std::back_inserter(request.only),
                   sync::clean_path);
    for (const std::string& operand : options.paths) {
        request.only.push_back(operand.starts_with('/') ? sync::clean_path(operand) : operand);
    }
    return request;
}

}  // namespace cairn::cli
