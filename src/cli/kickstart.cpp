// SPDX-License-Identifier: GPL-2.0-or-later
// cairn kickstart: what the graph of some rolls makes of an appliance or a node.
#include <fmt/core.h>

#include "cli/command_line.hpp"
#include "cli/printing.hpp"
#include "cli/time_option.hpp"
#include "provision/roll_shelf.hpp"
#include "provision/server/boot_script.hpp"

namespace {

using namespace cairn;
using namespace cairn::provision;

struct Arguments {
    Words rolls, attributes, snippets;
    std::string appliance, node, eval_timeout;
    bool allow_eval = false, skip_eval = false;
    bool list_nodes = false, list_packages = false, dot = false, json = false;
};

void refuse_contradictions(const Arguments& given) {
    if (given.appliance.empty() == given.node.empty()) {
        throw UsageError{"give either --appliance or --node"};
    }
    if (int{given.list_nodes} + int{given.list_packages} + int{given.dot} > 1 ||
        (given.dot && given.json)) {
        throw UsageError{
            "give one of --list-nodes, --list-packages and --dot, and no --json with --dot"};
    }
    if (given.allow_eval && given.skip_eval) {
        throw UsageError{"--allow-eval and --skip-eval exclude each other"};
    }
}

/// With --roll and --appliance, the result depends on nothing but the command line.
Attributes gather(const Arguments& given, Words& folders) {
    Attributes attributes = inventory::parse_attributes(given.attributes);
    if (folders.empty() || !given.node.empty()) {
        inventory::Inventory inventory{
            inventory::Settings::read(Config::load(Config::default_path())),
            inventory::Access::read};
        const inventory::Node node = given.node.empty()
                                         ? inventory::Node{.appliance = to_lower(given.appliance)}
                                         : inventory.get(given.node);
        attributes.merge(attributes_of(inventory.settings(), inventory.inheritance(), node));
        folders = folders.empty() ? enabled_roll_folders(inventory) : folders;
    }
    if (folders.empty()) {
        throw UsageError{"no roll is enabled: give --roll, or use `cairn roll add` and `enable`"};
    }
    if (!given.appliance.empty()) {
        attributes.emplace("root", given.appliance);
        attributes.emplace("appliance", given.appliance);
    }
    if (!given.snippets.empty()) {
        attributes["snippets"] += " " + join(given.snippets, " ");
    }
    return with_built_ins(attributes);
}

int generate(const Arguments& given) {
    refuse_contradictions(given);
    Words folders = given.rolls;
    const Attributes attributes = gather(given, folders);
    Rolls rolls{folders, own_snippets()};
    if (given.dot) {
        cli::print_warnings("cairn kickstart", list_nodes(rolls, attributes).warnings);
        fmt::print("{}",
                   rolls.graph(attributes.at("graph")).draw(attributes.at("root"), attributes));
        return 0;
    }
    const Evals evals = given.allow_eval                         ? Evals::run
                        : given.skip_eval || given.list_packages ? Evals::skip
                                                                 : Evals::refuse;
    KickstartRequest request = given.node.empty() ? KickstartRequest{{attributes, evals}}
                                                  : installation_request(attributes, evals);
    request.expand.eval_timeout =
        cli::time_option("--eval-timeout", given.eval_timeout, request.expand.eval_timeout);
    request.packages_only = given.list_packages;
    Kickstart result =
        given.list_nodes ? list_nodes(rolls, attributes) : make_kickstart(rolls, request);
    if (given.json) {
        cli::print_json(
            Json::object()
                .set("nodes", json_array(result.nodes))
                .set("packages", given.list_nodes ? Json{} : json_array(result.packages))
                .set("kickstart", text_or_null(result.text))
                .set("warnings", json_array(result.warnings)));
        return 0;
    }
    cli::print_warnings("cairn kickstart", result.warnings);
    std::sort(result.nodes.begin(), result.nodes.end());
    for (const std::string& name : given.list_nodes      ? result.nodes
                                   : given.list_packages ? result.packages
                                                         : Words{}) {
        fmt::print("{}\n", name);
    }
    fmt::print("{}", result.text);
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    Arguments given;
    return cli::run(
        argc, argv,
        {"cairn kickstart", "Make a kickstart from Rocks' node and graph XML",
         "cairn kickstart --roll core --roll base --appliance compute --list-packages\ncairn "
         "kickstart --node compute-0-0"},
        [&](cli::Command& command) {
            command
                .words("--roll", given.rolls, "DIR",
                       "Folders with nodes/ and graphs/ (the enabled rolls)")
                .option("--appliance", given.appliance, "NAME", "Start at this node of the graph")
                .option("--node", given.node, "NAME", "Make what cairn serve gives this node")
                .words("--attr", given.attributes, "NAME=VALUE", "Set attributes")
                .option("--snippet", given.snippets, "NAME", "Add this snippet at the end")
                .flag("--allow-eval", given.allow_eval, "Run each <eval> on this machine")
                .flag("--skip-eval", given.skip_eval, "Leave out each <eval>, with a warning")
                .option("--eval-timeout", given.eval_timeout, "TIME", "How long one may take (30s)")
                .flag("--list-nodes", given.list_nodes, "Only list the node files that are reached")
                .flag("--list-packages", given.list_packages, "Only list the packages")
                .flag("--dot", given.dot, "Draw the graph for Graphviz")
                .flag("--json", given.json, "Print JSON")
                .action([&] { return generate(given); });
        });
}
