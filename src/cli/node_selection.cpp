// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/node_selection.hpp"

#include "cli/nodes_slurm.hpp"
#include "cli/printing.hpp"

namespace cairn::cli {

inventory::Inventory open_inventory(inventory::Access access) {
    return {inventory::Settings::read(Config::load(Config::default_path())), access};
}

void NodeSelection::declare(Command& command, const std::string& list_name) {
    command.option(list_name, list, "LIST", "The nodes, as a host list")
        .option("--query", query, "SQL", "The nodes that this SELECT names");
}

inventory::Words NodeSelection::names() const {
    if (list.empty() == query.empty()) {
        throw UsageError{"name the nodes either by a host list or by --query"};
    }
    return query.empty() ? hosts_named(list) : open_inventory(inventory::Access::read).query(query);
}

std::vector<inventory::Node> NodeSelection::nodes(inventory::Inventory& inventory) const {
    std::vector<inventory::Node> chosen;
    for (const std::string& name : names()) {
        chosen.push_back(inventory.get(name));
    }
    return chosen;
}

Json object_of(const inventory::Attributes& values) {
    Json object = Json::object();
    for (const auto& [name, value] : values) {
        object.set(name.c_str(), value);
    }
    return object;
}

Json node_json(const inventory::Node& node) {
    const inventory::Hardware& parts = node.hardware;
    const inventory::NodeState& state = node.state;
    Json hardware;
    if (parts.is_known()) {
        hardware = Json::object();
        hardware.set("sockets", parts.sockets)
            .set("cores", parts.cores)
            .set("threads", parts.threads)
            .set("memory_mb", parts.memory_mb);
    }
    Json object = Json::object();
    object.set("name", node.name)
        .set("rack", number_or_null(node.rack))
        .set("rank", number_or_null(node.rank))
        .set("mac", text_or_null(node.mac))
        .set("ip", text_or_null(node.ip))
        .set("addresses", object_of(node.addresses))
        .set("appliance", text_or_null(node.appliance))
        .set("membership", text_or_null(node.membership))
        .set("boot", text_or_null(node.boot))
        .set("hardware", std::move(hardware))
        .set("phase", text_or_null(state.phase))
        .set("reported", state.reported == 0 ? Json{} : Json{state.reported})
        .set("health", text_or_null(state.health))
        .set("drift", number_or_null(state.drift));
    return object;
}

}  // namespace cairn::cli
