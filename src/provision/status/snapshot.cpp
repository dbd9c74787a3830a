// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/status/snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/local_time.hpp"
#include "common/text.hpp"

namespace cairn::provision {
namespace {

using inventory::Time;
using inventory::Words;

constexpr int shown_history = 30;
/// Three reports of the timer's.
constexpr Time longest_silence = 15 * 60L;

void settle(NodeView& view, std::string_view state, std::string why, Time since) {
    const auto* const kind = std::ranges::find(state_kinds, state, &StateKind::name);
    view.state = kind == state_kinds.end() ? &state_kinds.back() : kind;
    view.why = view.state->is_in_service ? "" : std::move(why);
    view.since = view.state->is_in_service ? 0 : since;
}

/// Slurm has the last word on a node that can run jobs. Of any other, a boot explains the most.
void judge(NodeView& view, const SlurmNode* slurm, const Snapshot& snapshot) {
    const inventory::NodeState& state = view.node.state;
    const bool is_under_way = state.phase == "booting" || state.phase == "installing";
    const bool is_running = slurm != nullptr && (slurm->state == "idle" || slurm->has_jobs ||
                                                 slurm->started > state.since);
    if (!is_running && is_under_way && state.window > snapshot.time) {
        settle(view, "booting",
               state.phase == "installing" ? "Installing"
               : view.node.boot == "image" ? "Loading its image"
                                           : "Loading the installer",
               state.since);
    } else if (!is_running && (is_under_way || state.phase == "failed")) {
        settle(view, "failed",
               is_under_way ? "Its installation or boot did not end in time"
                            : "Its installation or boot failed",
               state.since);
    } else if (!is_running && state.phase == "installed") {
        settle(view, "booting", "Installed, and starting from its disk", state.since);
    } else if (slurm != nullptr) {
        settle(view, slurm->state, slurm->reason, slurm->reason_time);
    } else if (inventory::is_unwell(state.health)) {
        settle(view, "failed", "Its health check does not pass", 0);
    } else if (state.reported + longest_silence > snapshot.time) {
        settle(view, "up", "", 0);
    } else {
        settle(view, "unknown",
               !snapshot.slurm_fault.empty() ? "Slurm does not answer"
               : state.reported == 0         ? "It has never reported"
                                             : "It has stopped reporting",
               state.reported);
    }
}

class Grouper {
  public:
    Grouper(std::string title, Words headings, std::string time_heading)
        : table{std::move(title), std::move(headings), std::move(time_heading)} {}

    void add(const NodeView& view, const Words& cells, Time since) {
        const auto [place, is_new] = places_.try_emplace(cells, table.groups.size());
        NodeGroup& group = is_new ? table.groups.emplace_back(NodeGroup{{}, cells, since})
                                  : table.groups[place->second];
        group.names.push_back(view.node.name);
        group.since = std::min(group.since, since);
    }

    StatusTable table;

  private:
    std::map<Words, std::size_t> places_;
};

}  // namespace

const NodeView* Snapshot::find(std::string_view name) const {
    const auto found = std::ranges::find_if(
        nodes, [&](const NodeView& view) { return equal_ignoring_case(view.node.name, name); });
    return found == nodes.end() ? nullptr : &*found;
}

std::size_t Snapshot::count(const StateKind& kind) const {
    return std::ranges::count_if(
        nodes, [&](const NodeView& view) { return view.state->name == kind.name; });
}

std::vector<std::span<const NodeView>> Snapshot::racks() const {
    std::vector<std::span<const NodeView>> runs;
    for (auto from = nodes.begin(); from != nodes.end();) {
        const auto to = std::find_if(from, nodes.end(), [&](const NodeView& view) {
            return view.node.rack != from->node.rack;
        });
        runs.emplace_back(from, to);
        from = to;
    }
    return runs;
}

std::vector<StatusTable> Snapshot::tables() const {
    Grouper out{"Out of service", {"State", "Why"}, "Since"};
    Grouper booting{"Installing or booting", {"Step"}, "Since"};
    Grouper armed{"To install at the next network boot", {"State"}, "Since"};
    Grouper sick{"Failing checks", {"Check"}, "Reported"};
    Grouper drifted{"Drift", {"Changes", "A sync would change"}, "Reported"};
    for (const NodeView& view : nodes) {
        const inventory::NodeState& state = view.node.state;
        if (view.state->name == "booting") {
            booting.add(view, {view.why}, view.since);
        } else if (!view.state->is_in_service) {
            out.add(view, {std::string{view.state->name}, view.why}, view.since);
        }
        if (view.node.boot == "install" && view.state->name != "booting") {
            armed.add(view, {std::string{view.state->name}}, state.cycled);
        }
        if (inventory::is_unwell(state.health)) {
            sick.add(view, {state.health_detail}, state.reported);
        }
        if (state.drift > 0 || (!state.drift && !state.drift_detail.empty())) {
            drifted.add(view,
                        {state.drift ? std::to_string(*state.drift) : "?", state.drift_detail},
                        state.reported);
        }
    }
    return {out.table, booting.table, armed.table, sick.table, drifted.table};
}

Snapshot take_snapshot(inventory::Inventory* inventory) {
    Snapshot snapshot{.has_slurm = true};
    SlurmNodes known;
    try {
        auto answer = slurm_nodes();
        snapshot.has_slurm = answer.has_value();
        known = std::move(answer).value_or(known);
    } catch (const Error& error) {
        snapshot.slurm_fault = error.what();
    }
    snapshot.time = inventory::now();
    if (inventory != nullptr) {
        const inventory::Transaction one_state{inventory->database(),
                                               inventory::Transaction::Kind::read};
        std::vector<inventory::Node> nodes = inventory->nodes();
        snapshot.nodes.reserve(std::max(nodes.size(), known.size()));
        for (inventory::Node& node : nodes) {
            const auto record = known.extract(to_lower(node.name));
            judge(snapshot.nodes.emplace_back(NodeView{std::move(node)}),
                  record ? &record.mapped() : nullptr, snapshot);
        }
        snapshot.health_history = latest_events(inventory->database(), "health", shown_history);
    }
    for (const auto& [name, record] : known) {
        judge(snapshot.nodes.emplace_back(NodeView{{.name = record.name}}), &record, snapshot);
    }
    std::ranges::stable_partition(snapshot.nodes,
                                  [](const NodeView& view) { return view.node.rack.has_value(); });
    return snapshot;
}

std::vector<std::pair<std::string, std::string>> facts_of(const NodeView& view) {
    const inventory::Node& node = view.node;
    const inventory::NodeState& state = node.state;
    const auto when = [](Time time) { return time == 0 ? "" : local_time(time); };
    std::vector<std::pair<std::string, std::string>> facts{
        {"State", std::string{view.state->name}},
        {"Why", view.why},
        {"Since", when(view.since)},
        {"Rack", node.rack ? std::to_string(*node.rack) : ""},
        {"Rank", node.rank ? std::to_string(*node.rank) : ""},
        {"Appliance", node.appliance},
        {"Address", node.ip},
        {"Hardware", node.hardware.is_known() ? node.hardware.slurm_keys() : ""},
        {"Next boot", node.boot},
        {"Last report", when(state.reported)},
        {"Health", inventory::is_unwell(state.health) ? state.health + ": " + state.health_detail
                                                      : state.health},
        {"Drift", state.drift == 0 ? "none" : state.drift_detail}};
    std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
    return facts;
}

}  // namespace cairn::provision
