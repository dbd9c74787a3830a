// SPDX-License-Identifier: GPL-2.0-or-later
// The subcommands of `cairn node` that change the inventory.
#include <fmt/core.h>

#include "cli/node_context.hpp"
#include "cli/nodes_slurm.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "common/file.hpp"
#include "inventory/sheet.hpp"

namespace cairn::cli {
namespace {

using inventory::Inventory;
using inventory::Node;
using inventory::Words;

/// The names of the nodes or attributes, by what happened to them.
using Changes = std::map<std::string, Words>;

/// All of `edit` or nothing.
int change(const NodeContext& context, const std::function<Changes(Inventory&)>& edit) {
    Inventory inventory = context.open_to_change();
    Changes changes;
    {
        inventory::Transaction transaction{inventory.database()};
        changes = edit(inventory);
        if (!context.dry_run) {
            transaction.commit();
        }
    }
    Json object = Json::object();
    for (const auto& [what, names] : changes) {
        object.set(what.c_str(), json_array(names));
        if (!context.json && (!names.empty() || changes.size() == 1)) {
            fmt::print("{}{} {}\n", context.dry_run ? "would have " : "", what,
                       names.empty()   ? "nothing"
                       : what == "set" ? join(names, " ")
                                       : fold_hosts(names));
        }
    }
    if (context.json) {
        print_json(object.set("dry_run", context.dry_run));
    }
    return context.dry_run || NodeContext::publish(inventory) ? 0 : exit_failed;
}

int add(const NodeContext& context) {
    const Words names = hosts_named(context.selection.list);
    inventory::Fields fields = context.fields();
    return change(context, [&](Inventory& inventory) {
        for (const std::string& name : names) {
            fields["name"] = name;
            inventory.add(fields);
        }
        return Changes{{"added", names}};
    });
}

int set(const NodeContext& context, const inventory::Fields& fields) {
    if (fields.empty()) {
        throw UsageError{"give an option that says what to set; see --help"};
    }
    const Words names = context.selection.names();
    return change(context, [&](Inventory& inventory) {
        Words changed;
        for (const std::string& name : names) {
            const Node before = inventory.get(name);
            if (const Node after = inventory.change(name, fields);
                fields_of(after) != fields_of(before)) {
                changed.push_back(after.name);
            }
        }
        return Changes{{"changed", changed}};
    });
}

int remove(const NodeContext& context) {
    const Words names = context.selection.names();
    return change(context, [&](Inventory& inventory) {
        std::ranges::for_each(names, [&](const std::string& name) { inventory.remove(name); });
        return Changes{{"removed", names}};
    });
}

int import(const NodeContext& context, const std::string& file,
           const inventory::ImportOptions& options) {
    const std::string bytes = file == "-" ? read_all(0, "standard input") : read_file(file);
    return change(context, [&](Inventory& inventory) {
        const inventory::Imported imported = import_sheet(inventory, bytes, file, options);
        return Changes{{"added", imported.added}, {"changed", imported.changed}};
    });
}

int show_attributes(const NodeContext& context, const std::string& appliance) {
    Inventory inventory = open_inventory(inventory::Access::read);
    inventory::Inheritance shared = inventory.inheritance();
    std::vector<Row> rows{{"FOR", "NAME", "VALUE", "FROM"}};
    Json list = Json::array();
    const std::vector<Node> nodes =
        context.selection.is_empty()
            ? std::vector{Node{.name = appliance.empty() ? "site" : appliance,
                               .appliance = appliance}}
            : context.selection.nodes(inventory);
    for (const Node& node : nodes) {
        for (const auto& [name, value] : shared.of(node)) {
            const char* const origin = node.attributes.contains(name) ? "node"
                                       : shared.appliances[node.appliance].contains(name)
                                           ? "appliance"
                                           : "site";
            rows.push_back({node.name, name, value, origin});
            list.append(object_of(
                {{"for", node.name}, {"name", name}, {"value", value}, {"from", origin}}));
        }
    }
    context.json ? print_json(Json::object().set("attributes", std::move(list)))
                 : print_table(rows);
    return 0;
}

int attributes(const NodeContext& context, const std::string& appliance) {
    if (!appliance.empty() && !context.selection.is_empty()) {
        throw UsageError{"an attribute is either an appliance's or some nodes'"};
    }
    inventory::Attributes values = inventory::parse_attributes(context.attributes);
    for (const std::string& name : context.unset) {
        values[name] = "";
    }
    if (values.empty()) {
        return show_attributes(context, to_lower(appliance));
    }
    inventory::Fields fields;
    Words names;
    for (const auto& [name, value] : values) {
        fields["attr." + name] = value;
        names.push_back(name);
    }
    return !context.selection.is_empty() ? set(context, fields)
                                         : change(context, [&](Inventory& inventory) {
                                               inventory.set_shared_attributes(appliance, values);
                                               return Changes{{"set", names}};
                                           });
}

void declare_fields(Command& command, NodeContext& context) {
    auto& values = context.values;
    command.option("--mac", values["mac"], "MAC", "The card that it boots from")
        .option("--ip", values["ip"], "ADDRESS", "That card's address (the highest free one)")
        .option("--bmc", values["bmc"], "ADDRESS", "Its management controller")
        .option("--address", context.addresses, "NETWORK=ADDRESS",
                "A further address, named NODE-NETWORK")
        .option("--rack", values["rack"], "N", "Its rack (2 for compute-2-7)")
        .option("--rank", values["rank"], "N", "Its place there (7 for compute-2-7)")
        .option("--hardware", values["hardware"], "S:C:T:MB",
                "Its sockets, cores, threads and memory");
    context.declare_role(command);
    context.declare_output(command, true);
}

}  // namespace

void declare_edit_commands(Command& node, NodeContext& context) {
    Command adding = node.subcommand(
        {"add", "Add nodes", "cairn node add compute-0-0 --mac 52:54:00:12:34:56 --bmc 10.2.0.1"});
    adding.option("nodes", context.selection.list, "LIST", "Their names, as a host list")
        .required();
    declare_fields(adding, context);
    adding.action([&] { return add(context); });

    Command setting = node.subcommand({"set", "Change nodes",
                                       "cairn node set 'compute-0-[0-7]' --appliance gpu\ncairn "
                                       "node set compute-0-3 --unset hardware"});
    context.selection.declare(setting, "nodes");
    setting.option("--name", context.values["name"], "NAME", "Its new name")
        .option("--unset", context.unset, "FIELD", "Clear a field, ip.NETWORK or attr.NAME");
    declare_fields(setting, context);
    setting.action([&] { return set(context, context.fields()); });

    Command removing = node.subcommand({"remove", "Remove nodes", "cairn node remove compute-0-3"});
    context.selection.declare(removing, "nodes");
    context.declare_output(removing, true);
    removing.action([&] { return remove(context); });

    const auto file = std::make_shared<std::string>();
    const auto options = std::make_shared<inventory::ImportOptions>();
    Command importing = node.subcommand({"import", "Add the nodes of a spreadsheet: all or none",
                                         "cairn node import nodes.csv --ignore Serial"});
    importing.option("file", *file, "CSV", "The file, or - for standard input")
        .required()
        .flag("--update", options->update, "Let a row change a node that exists")
        .option("--ignore", options->ignored, "COLUMN", "Pass over the column with this heading");
    context.declare_output(importing, true);
    importing.action([&context, file, options] { return import(context, *file, *options); });

    const auto appliance = std::make_shared<std::string>();
    Command attributing =
        node.subcommand({"attr", "Set or show attributes of the site, an appliance or nodes",
                         "cairn node attr Kickstart_Lang=en_US\ncairn node attr --appliance "
                         "compute image=compute@production\ncairn node attr --nodes compute-0-0"});
    attributing.words("settings", context.attributes, "NAME=VALUE", "The attributes to set")
        .option("--appliance", *appliance, "NAME", "For this appliance")
        .option("--unset", context.unset, "NAME", "Remove this attribute");
    context.selection.declare(attributing, "--nodes");
    context.declare_output(attributing, true);
    attributing.action([&context, appliance] { return attributes(context, *appliance); });
}

}  // namespace cairn::cli
