// SPDX-License-Identifier: GPL-2.0-or-later
// cairn node: the inventory, and what makes its nodes boot.
#include <fmt/core.h>

#include "cli/node_context.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "inventory/generated.hpp"
#include "inventory/publish.hpp"
#include "inventory/sheet.hpp"

namespace cairn::cli {

using inventory::Access;
using inventory::Node;

void NodeContext::declare_output(Command& command, bool changes_something) {
    if (changes_something) {
        command.flag("--dry-run", dry_run, "Only say what would change");
    }
    command.flag("--json", json, "Print JSON");
}

void NodeContext::declare_role(Command& command) {
    command.option("--appliance", values["appliance"], "NAME", "What kind of node it is (compute)")
        .option("--membership", values["membership"], "NAME", "Its group among that kind")
        .option("--boot", values["boot"], "disk|install|image", "What its next network boot does")
        .option("--attr", attributes, "NAME=VALUE", "An attribute of its own");
}

inventory::Fields NodeContext::fields() const {
    inventory::Fields all = values;
    std::erase_if(all, [](const auto& field) { return field.second.empty(); });
    for (const auto& [prefix, settings] :
         {std::pair{"ip.", &addresses}, std::pair{"attr.", &attributes}}) {
        for (const auto& [name, value] : inventory::parse_attributes(*settings)) {
            all[prefix + name] = value;
        }
    }
    for (const std::string& name : unset) {
        if (!all.emplace(name, "").second) {
            throw UsageError{quote(name) + " is both set and unset"};
        }
    }
    return all;
}

inventory::Inventory NodeContext::open_to_change() const {
    return open_inventory(dry_run ? Access::rehearse : Access::write);
}

bool NodeContext::publish(inventory::Inventory& inventory) {
    const inventory::Published result = inventory::publish(inventory);
    print_warnings("cairn node", result.warnings);
    print_warnings("cairn node", result.faults);
    if (!result.faults.empty()) {
        print_warnings(
            "cairn node",
            {"the inventory has the change; `cairn node generate` tries the rest again"});
    }
    return result.faults.empty();
}

namespace {

int list(const NodeContext& context, bool csv) {
    if (csv && context.json) {
        throw UsageError{"--csv and --json exclude each other"};
    }
    inventory::Inventory inventory = open_inventory(Access::read);
    const std::vector<Node> nodes =
        context.selection.is_empty() ? inventory.nodes() : context.selection.nodes(inventory);
    if (csv) {
        fmt::print("{}", inventory::format_sheet(nodes));
    } else if (context.json) {
        const inventory::Inheritance shared = inventory.inheritance();
        // One node at a time, since the whole as a tree would take a hundred megabytes.
        fmt::print("{{\"nodes\":[");
        for (const Node& node : nodes) {
            fmt::print("{}{}", &node == nodes.data() ? "" : ",",
                       node_json(node).set("attributes", object_of(shared.of(node))).text());
        }
        fmt::print("]}}\n");
    } else {
        std::vector<Row> rows{
            {"NAME", "RACK", "RANK", "APPLIANCE", "MEMBERSHIP", "MAC", "IP", "BOOT", "PHASE"}};
        const auto number = [](std::optional<std::int64_t> value) {
            return value ? std::to_string(*value) : "-";
        };
        for (const Node& node : nodes) {
            rows.push_back({node.name, number(node.rack), number(node.rank), node.appliance,
                            node.membership, node.mac.empty() ? "-" : node.mac,
                            node.ip.empty() ? "-" : node.ip, node.boot, node.state.phase});
        }
        print_table(rows);
    }
    return 0;
}

int print_generated(const std::string& kind) {
    inventory::Inventory inventory = open_inventory(Access::read);
    for (const inventory::GeneratedFile& file : generate_files(inventory)) {
        if (file.kind == kind) {
            fmt::print("{}", file.text);
            return 0;
        }
    }
    if (kind == "dhcp" || kind == "dnsmasq") {
        inventory.settings().require_network("dnsmasq");
    }
    throw UsageError{"--print takes hosts, slurm, types, dhcp or dnsmasq, not " + quote(kind)};
}

int generate(const NodeContext& context, const std::string& kind) {
    if (!kind.empty() && context.json) {
        throw UsageError{"--print and --json exclude each other"};
    }
    if (!kind.empty()) {
        return print_generated(kind);
    }
    inventory::Inventory inventory = context.open_to_change();
    const inventory::Published result = publish(inventory, context.dry_run);
    print_warnings("cairn node", result.warnings);
    print_warnings("cairn node", result.faults);
    if (context.json) {
        print_json(Json::object()
                       .set("written", json_array(result.written))
                       .set("dry_run", context.dry_run));
    }
    for (const std::string& path : context.json ? Row{} : result.written) {
        fmt::print("{} {}\n", context.dry_run ? "would write" : "wrote", path);
    }
    return result.faults.empty() ? 0 : exit_failed;
}

}  // namespace
}  // namespace cairn::cli

int main(int argc, char** argv) {
    using namespace cairn::cli;
    NodeContext context;
    bool csv = false;
    std::string kind;
    return run(argc, argv,
               {"cairn node", "Keep the inventory of nodes, and install them",
                "cairn node import nodes.csv\ncairn node list"},
               [&](Command& node) {
                   declare_edit_commands(node, context);
                   Command listing = node.subcommand(
                       {"list", "List nodes",
                        "cairn node list --query \"select name from nodes where rack=2\""});
                   context.selection.declare(listing, "nodes");
                   listing.flag("--csv", csv, "Print CSV that import reads");
                   context.declare_output(listing, false);
                   listing.action([&] { return list(context, csv); });
                   Command generating =
                       node.subcommand({"generate", "Write the files that come from the inventory",
                                        "cairn node generate --print hosts"});
                   generating.option("--print", kind, "KIND",
                                     "Only print hosts, slurm, types, dhcp or dnsmasq");
                   context.declare_output(generating, true);
                   generating.action([&] { return generate(context, kind); });
                   declare_boot_commands(node, context);
               });
}
