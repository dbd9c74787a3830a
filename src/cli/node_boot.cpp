// SPDX-License-Identifier: GPL-2.0-or-later
// The subcommands of `cairn node` that go with a network boot.
#include <fmt/core.h>

#include <csignal>

#include "cli/node_context.hpp"
#include "cli/nodes_slurm.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "cli/time_option.hpp"
#include "common/deadline.hpp"
#include "inventory/dhcp.hpp"
#include "inventory/discovery.hpp"
#include "provision/install_log.hpp"
#include "provision/reinstall.hpp"
#include "provision/server/boot_script.hpp"

namespace cairn::cli {
namespace {

using namespace std::chrono_literals;
using inventory::Inventory;

struct Arguments {
    std::string basename;
    std::optional<long> rack, rank, count;
    std::string timeout;
    bool any = false, now = false, no_power = false;
};

volatile std::sig_atomic_t is_interrupted = 0;

int discover(const NodeContext& context, const Arguments& given) {
    const Deadline deadline{time_option("--timeout", given.timeout, 1h)};
    Inventory inventory = context.open_to_change();
    inventory.settings().require_network("discovery");
    inventory::Discovery discovery{
        inventory,
        {context.fields(), given.basename, given.rack.value_or(0), given.rank},
        context.dry_run};
    inventory::RequestListener listener{inventory.settings()};
    for (const int number : {SIGINT, SIGTERM}) {
        std::signal(number, [](int) { is_interrupted = 1; });
    }
    print_warnings("cairn node", discovery.warnings());
    fmt::print(stderr, "cairn node: listening on {}; the next new machine becomes {}, and {}\n",
               listener.interface(), discovery.next_name(),
               discovery.boot() == "install" ? "INSTALLS, which may wipe its disks"
                                             : "boots from its " + discovery.boot());
    long found = 0;
    bool is_well = true;
    while (!deadline.passed() && is_interrupted == 0 && found != given.count) {
        const auto request =
            listener.next(std::min<std::chrono::milliseconds>(deadline.left(), 1s));
        std::optional<inventory::Node> node;
        try {
            node = request && (request->is_pxe || given.any)
                       ? discovery.meet(request->mac, request->is_pxe)
                       : std::nullopt;
        } catch (const UsageError& error) {
            print_warnings("cairn node",
                           {fmt::format("{} is passed over: {}", request->mac, error.what())});
        }
        if (node) {
            ++found;
            is_well = context.dry_run || NodeContext::publish(inventory);
            context.json ? print_json(node_json(*node).set("dry_run", context.dry_run))
                         : fmt::print("{} {} {} {}{}\n", node->name, node->mac, node->ip,
                                      node->boot, context.dry_run ? " (dry run)" : "");
            std::fflush(stdout);
        }
    }
    if (given.count && found < *given.count) {
        throw Error{
            fmt::format("only {} of {} machines asked for an address", found, *given.count)};
    }
    return is_well ? 0 : exit_failed;
}

int reinstall(const NodeContext& context, const Arguments& given) {
    Inventory inventory = context.open_to_change();
    const auto nodes = context.selection.nodes(inventory);
    if (nodes.empty()) {
        throw Error{"the query names no node"};
    }
    const auto settings = provision::ServeSettings::read(Config::load(Config::default_path()));
    Json outcomes = Json::array();
    bool is_well = true;
    std::size_t waiting = 0;
    provision::reinstall(
        inventory, nodes,
        {.patience = time_option("--wait", given.timeout, 24h),
         .now = given.now,
         .uses_power = !given.no_power,
         .dry_run = context.dry_run,
         .rehearse = [&](const auto& some) { rehearse_boots(settings, inventory, some); },
         .on_outcome =
             [&](const std::string& node, bool is_done, const std::string& text) {
                 is_well = is_well && is_done;
                 outcomes.append(std::move(
                     Json::object().set("node", node).set("ok", is_done).set("message", text)));
                 if (!context.json) {
                     fmt::print(is_done ? stdout : stderr, "{}: {}\n", node, text);
                     std::fflush(stdout);
                 }
             },
         .on_wait =
             [&](const inventory::Words& busy) {
                 if (std::exchange(waiting, busy.size()) != busy.size()) {
                     fmt::print(stderr, "cairn node: waiting for the jobs on {}\n",
                                fold_hosts(busy));
                 }
             }});
    if (context.json) {
        print_json(
            Json::object().set("nodes", std::move(outcomes)).set("dry_run", context.dry_run));
    }
    return is_well ? 0 : exit_failed;
}

int watch(const NodeContext& context, const Arguments& given) {
    Inventory inventory = open_inventory(inventory::Access::read);
    const std::string& name = context.selection.list;
    const auto tell = [&](const char* key, const std::string& text, const std::string& shown) {
        context.json ? print_json(Json::object().set(key, text)) : fmt::print("{}\n", shown);
        std::fflush(stdout);
    };
    const std::string last = provision::follow_log(
        inventory, name, time_option("--timeout", given.timeout, 2h),
        [&](const std::string& line) { tell("line", line, line); },
        [&](const std::string& phase) {
            tell("phase", phase, fmt::format("== {}: {}", name, phase));
        });
    return last == "failed" ? exit_failed : 0;
}

}  // namespace

void declare_boot_commands(Command& node, NodeContext& context) {
    const auto given = std::make_shared<Arguments>();
    constexpr long most = 1'000'000;
    Command discovering =
        node.subcommand({"discover", "Name new machines as they ask for an address",
                         "cairn node discover --rack 2 --count 32"});
    discovering
        .option("--basename", given->basename, "NAME", "How their names start (the appliance)")
        .number("--rack", given->rack, 0, most, "Their rack (0)")
        .number("--rank", given->rank, 0, most, "The first one's rank (the next in that rack)")
        .number("--count", given->count, 1, most, "Stop after so many")
        .option("--timeout", given->timeout, "TIME", "Stop after this long (1h)")
        .flag("--any", given->any, "Also take what does not want to boot, such as a switch");
    context.declare_role(discovering);
    context.declare_output(discovering, true);
    discovering.action([&context, given] { return discover(context, *given); });

    Command reinstalling =
        node.subcommand({"reinstall", "Drain nodes, and power-cycle them into a network boot",
                         "cairn node reinstall 'compute-0-[0-7]'"});
    context.selection.declare(reinstalling, "nodes");
    reinstalling.option("--wait", given->timeout, "TIME", "How long to wait for their jobs (24h)")
        .flag("--now", given->now, "Wait for no job, and need no answer from Slurm")
        .flag("--no-power", given->no_power, "Leave the reboot to you");
    context.declare_output(reinstalling, true);
    reinstalling.action([&context, given] { return reinstall(context, *given); });

    Command watching = node.subcommand(
        {"watch", "Follow the log of an installation or a boot", "cairn node watch compute-0-0"});
    watching.option("node", context.selection.list, "NAME", "The node")
        .required()
        .option("--timeout", given->timeout, "TIME", "Give up after this long (2h)");
    context.declare_output(watching, false);
    watching.action([&context, given] { return watch(context, *given); });
}

}  // namespace cairn::cli
