// SPDX-License-Identifier: GPL-2.0-or-later
// cairn status: the status page, for a terminal.
#include <fmt/core.h>
#include <unistd.h>

#include "cli/node_selection.hpp"
#include "cli/nodes_slurm.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "common/encoding.hpp"
#include "common/local_time.hpp"
#include "provision/status/snapshot.hpp"

namespace {

using namespace cairn;
using namespace cairn::provision;
using inventory::Event;

constexpr std::size_t marks_a_line = 64;

std::string coloured(const StateKind& kind, std::string_view text) {
    static const bool has_colour =
        ::isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
    static const std::map<std::string_view, const char*> colours{
        {"idle", "32"},      {"busy", "34"},   {"up", "36"},       {"draining", "33"},
        {"drained", "1;33"}, {"down", "1;31"}, {"failed", "1;31"}, {"booting", "35"},
        {"off", "2"},        {"unknown", "2"}};
    return has_colour ? fmt::format("\033[{}m{}\033[0m", colours.at(kind.name), text)
                      : std::string{text};
}

void print_events(const char* title, const std::vector<Event>& events) {
    std::vector<cli::Row> rows{{"When", "Node", "Of", "What"}};
    for (const Event& event : events) {
        rows.push_back({local_time(event.time), event.node, event.kind, one_line(event.text)});
    }
    if (!events.empty()) {
        fmt::print("\n{}\n", title);
        cli::print_table(rows);
    }
}

void print_cluster(const Snapshot& snapshot) {
    cli::Row counts;
    for (const StateKind& kind : state_kinds) {
        if (const std::size_t count = snapshot.count(kind); count > 0) {
            counts.push_back(
                coloured(kind, fmt::format("{} {} ({})", count, kind.name, kind.mark)));
        }
    }
    fmt::print("{} nodes{}{}\n", snapshot.nodes.size(), counts.empty() ? "" : ": ",
               join(counts, ", "));
    for (const auto rack : snapshot.racks()) {
        const auto number = rack.front().node.rack;
        std::string line =
            fmt::format("{:<10}", number ? fmt::format("rack {}", *number) : "no rack");
        for (std::size_t at = 0; at < rack.size(); ++at) {
            line += at == 0 ? "" : at % marks_a_line == 0 ? "\n          " : at % 8 == 0 ? " " : "";
            line += coloured(*rack[at].state, {&rack[at].state->mark, 1});
        }
        fmt::print("{}\n", line);
    }
    for (const StatusTable& table : snapshot.tables()) {
        std::vector<cli::Row> rows{{"Nodes", table.time_heading}};
        rows[0].insert(rows[0].end(), table.headings.begin(), table.headings.end());
        for (const NodeGroup& group : table.groups) {
            rows.push_back(
                {cli::fold_hosts(group.names), group.since == 0 ? "-" : local_time(group.since)});
            std::ranges::transform(group.cells, std::back_inserter(rows.back()), one_line);
        }
        if (!table.groups.empty()) {
            fmt::print("\n{}\n", table.title);
            cli::print_table(rows);
        }
    }
    print_events("Health history", snapshot.health_history);
}

void print_as_json(const Snapshot& snapshot, std::span<const NodeView> views,
                   const std::vector<Event>& events) {
    Json nodes = Json::array();
    for (const NodeView& view : views) {
        nodes.append(
            std::move(cli::node_json(view.node)
                          .set("state", view.state->name)
                          .set("why", text_or_null(view.why))
                          .set("since", view.since == 0 ? Json{} : Json{view.since})
                          .set("health_detail", text_or_null(view.node.state.health_detail))
                          .set("drift_detail", text_or_null(view.node.state.drift_detail))));
    }
    Json history = Json::array();
    for (const Event& event : events) {
        history.append(std::move(Json::object()
                                     .set("node", event.node)
                                     .set("time", event.time)
                                     .set("kind", event.kind)
                                     .set("text", event.text)));
    }
    cli::print_json(Json::object()
                        .set("slurm_error", text_or_null(snapshot.slurm_fault))
                        .set("nodes", std::move(nodes))
                        .set("history", std::move(history)));
}

int show(const std::string& name, bool json) {
    std::optional<inventory::Inventory> inventory;
    try {
        inventory.emplace(cli::open_inventory(inventory::Access::read));
    } catch (const SystemError& error) {
        cli::print_warnings("cairn status",
                            {fmt::format("{}; this is Slurm's word alone", error.what())});
    }
    const Snapshot snapshot = take_snapshot(inventory ? &*inventory : nullptr);
    if (!snapshot.slurm_fault.empty()) {
        cli::print_warnings("cairn status", {snapshot.slurm_fault});
    }
    if (name.empty()) {
        json ? print_as_json(snapshot, snapshot.nodes, snapshot.health_history)
             : print_cluster(snapshot);
        return snapshot.slurm_fault.empty() ? 0 : cli::exit_failed;
    }
    const NodeView* const view = snapshot.find(name);
    if (view == nullptr) {
        throw UsageError{"neither the inventory nor Slurm has a node " + quote(name)};
    }
    const auto events =
        inventory ? events_of(inventory->database(), view->node) : std::vector<Event>{};
    if (json) {
        print_as_json(snapshot, {view, 1}, events);
    } else {
        for (const auto& [label, value] : facts_of(*view)) {
            fmt::print("{:<13}{}\n", label, one_line(value));
        }
        print_events("History", events);
    }
    return snapshot.slurm_fault.empty() ? 0 : cli::exit_failed;
}

}  // namespace

int main(int argc, char** argv) {
    std::string name;
    bool json = false;
    return cli::run(argc, argv,
                    {"cairn status", "Show the racks, and why each node is out",
                     "cairn status\ncairn status compute-0-3"},
                    [&](cli::Command& command) {
                        command.option("node", name, "NAME", "Show this node and its history")
                            .flag("--json", json, "Print JSON")
                            .action([&] { return show(name, json); });
                    });
}
