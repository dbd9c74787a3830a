// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/status/metrics.hpp"

#include <fmt/core.h>

#include "common/encoding.hpp"
#include "common/text.hpp"

namespace cairn::provision {
namespace {

std::string heading(std::string_view name, std::string_view help, std::string_view type = "gauge") {
    return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

std::string node_label(const NodeView& view) {
    return fmt::format("node=\"{}\"", percent_encode(view.node.name, "\"\\"));
}

std::string node_gauge(const Snapshot& snapshot, std::string_view name, std::string_view help,
                       std::optional<std::int64_t> (*value_of)(const inventory::NodeState&)) {
    std::string text = heading(name, help);
    for (const NodeView& view : snapshot.nodes) {
        if (const auto value = value_of(view.node.state)) {
            text += fmt::format("{}{{{}}} {}\n", name, node_label(view), *value);
        }
    }
    return text;
}

}  // namespace

std::string cluster_metrics(const Snapshot& snapshot) {
    using State = inventory::NodeState;
    using Value = std::optional<std::int64_t>;
    std::string text;
    if (snapshot.has_slurm) {
        text += heading("cairn_slurm_up", "Whether slurmctld answers.") +
                fmt::format("cairn_slurm_up {:d}\n", snapshot.slurm_fault.empty());
    }
    text += heading("cairn_nodes", "Nodes in each state.");
    for (const StateKind& kind : state_kinds) {
        text += fmt::format("cairn_nodes{{state=\"{}\"}} {}\n", kind.name, snapshot.count(kind));
    }
    text += heading("cairn_node_state", "1 for the state that the node is in.");
    for (const NodeView& view : snapshot.nodes) {
        text +=
            fmt::format("cairn_node_state{{{},rack=\"{}\",state=\"{}\"}} 1\n", node_label(view),
                        view.node.rack ? std::to_string(*view.node.rack) : "", view.state->name);
    }
    return text +
           node_gauge(
               snapshot, "cairn_node_healthy", "Whether its checks passed at its last report.",
               [](const State& state) {
                   return state.health.empty() ? Value{} : Value{state.health == "healthy" ? 1 : 0};
               }) +
           node_gauge(snapshot, "cairn_node_drift", "Changes that a sync would make.",
                      [](const State& state) { return state.drift; }) +
           node_gauge(snapshot, "cairn_node_last_report_timestamp_seconds",
                      "When it last reported.", [](const State& state) {
                          return state.reported == 0 ? Value{} : Value{state.reported};
                      });
}

std::string answer_metrics(const std::map<unsigned, std::uint64_t>& answers) {
    std::string text = heading("cairn_http_responses_total", "Answers of cairn serve.", "counter");
    for (const auto& [status, count] : answers) {
        text += fmt::format("cairn_http_responses_total{{code=\"{}\"}} {}\n", status, count);
    }
    return text;
}

}  // namespace cairn::provision
