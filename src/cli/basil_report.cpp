// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/basil_report.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "common/json.hpp"
#include "common/text.hpp"

namespace cairn::cli {
namespace {

using namespace basil;

template <typename T>
Json json_or_null(const std::optional<T>& value) {
    return value ? Json{*value} : Json{};
}

void print_line(const Json& json) {
    fmt::print("{}\n", json.text());
}

std::string json_string(const std::string& text) {
    const bool plain = std::all_of(text.begin(), text.end(), [](char byte) {
        return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    });
    return plain ? '"' + text + '"' : Json{text}.text();
}

void append_accelerator(std::string& out, const Accelerator& each) {
    out += fmt::format(FMT_COMPILE(R"({{"ordinal":{},"type":"{}","state":"{}","family":{},)"
                                   R"("memory_mb":{},"clock_mhz":{},"reservation":{}}})"),
                       each.ordinal, to_string(each.type), to_string(each.state),
                       json_string(each.family), each.memory_mb, each.clock_mhz,
                       each.reservation == 0 ? "null" : std::to_string(each.reservation));
}

void append_label(std::string& out, const Label& label) {
    out += fmt::format(R"({{"name":{},"type":"{}","disposition":"{}"}})", json_string(label.name),
                       to_string(label.type), to_string(label.disposition));
}

template <typename Item, typename Append>
void append_list(std::string& out, std::string_view key, const std::vector<Item>& items,
                 Append append) {
    out.append(",\"").append(key).append("\":[");
    for (const Item& item : items) {
        out += &item == items.data() ? "" : ",";
        append(out, item);
    }
    out += ']';
}

/// Written directly: building each node in json-c would take as long as parsing it.
void append_node(std::string& out, const Node& node) {
    fmt::memory_buffer text;
    fmt::format_to(
        fmt::appender{text},
        FMT_COMPILE(R"({{"nid":{},"name":{},"state":"{}","role":"{}","architecture":"{}",)"
                    R"("usable":{},"busy":{},"cores":{},"allocated_cores":{},"sockets":{},)"
                    R"("segments":{},"compute_units":{},"clock_mhz":{},"memory_mb":{},)"
                    R"("router_id":{})"),
        node.nid, json_string(node.name), to_string(node.state), to_string(node.role),
        to_string(node.architecture), node.usable(), node.busy, node.cores, node.allocated_cores,
        node.sockets, node.segments, node.compute_units, node.clock_mhz, node.memory_mb,
        node.router_id ? std::to_string(*node.router_id) : "null");
    out.append(text.data(), text.size());
    append_list(out, "reservations", node.reservations,
                [](std::string& to, ReservationId id) { to += std::to_string(id); });
    append_list(out, "accelerators", node.accelerators, append_accelerator);
    append_list(out, "labels", node.labels, append_label);
    out += '}';
}

Json command_json(const Command& command) {
    Json json = Json::object();
    json.set("cmd", command.cmd)
        .set("width", command.width)
        .set("depth", command.depth)
        .set("nppn", command.nppn)
        .set("memory_mb", command.memory_mb)
        .set("architecture", to_string(command.architecture));
    return json;
}

Json application_json(const Application& application) {
    Json json = Json::object();
    json.set("id", application.id)
        .set("user_id", application.user_id)
        .set("group_id", application.group_id)
        .set("time_stamp", application.time_stamp)
        .set("placeholder", application.placeholder())
        .set("commands", json_array(application.commands, command_json));
    return json;
}

Json reservation_json(const Reservation& reservation, const std::vector<Nid>& nids) {
    Json json = Json::object();
    json.set("id", reservation.id)
        .set("user_name", reservation.user_name)
        .set("account_name", reservation.account_name)
        .set("batch_id", reservation.batch_id)
        .set("time_stamp", reservation.time_stamp)
        .set("mode", to_string(reservation.mode))
        .set("gpc_mode", to_string(reservation.gpc_mode))
        .set("nids", json_array(nids))
        .set("applications", json_array(reservation.applications, application_json));
    return json;
}

Json position_json(const NodePosition& node) {
    Json json = Json::object();
    json.set("nid", node.nid)
        .set("coordinates", node.coordinates ? json_array(*node.coordinates) : Json{})
        .set("cname", node.cname)
        .set("type", node.type)
        .set("status", node.status)
        .set("mode", node.mode);
    return json;
}

std::map<ReservationId, std::vector<Nid>> nodes_by_reservation(const Inventory& inventory) {
    std::map<ReservationId, std::vector<Nid>> nids;
    for (const Node& node : inventory.nodes) {
        for (const ReservationId id : node.reservations) {
            nids[id].push_back(node.nid);
        }
    }
    return nids;
}

std::size_t count_apruns(const Reservation& reservation) {
    return std::count_if(reservation.applications.begin(), reservation.applications.end(),
                         [](const Application& each) { return !each.placeholder(); });
}

std::string_view or_dash(std::string_view text) {
    return text.empty() ? "-" : text;
}

/// Why a node is not usable.
std::string hindrance(const Node& node) {
    if (node.state != NodeState::up) {
        return std::string{to_string(node.state)};
    }
    if (node.role != NodeRole::batch) {
        return node.role == NodeRole::interactive ? "INTERACTIVE" : "Unknown role";
    }
    return "Not XT";
}

}  // namespace

void print_engine(const Engine& engine, Dialect dialect, bool json) {
    if (json) {
        print_line(Json::object()
                       .set("name", engine.name)
                       .set("version", engine.version)
                       .set("protocols", json_array(engine.protocols))
                       .set("dialect", to_string(dialect))
                       .set("protocol", protocol_of(dialect)));
        return;
    }
    fmt::print("Engine:     {} {}\nProtocols:  {}\nDialect:    {}\n", engine.name, engine.version,
               engine.protocols.empty() ? "not listed" : join(engine.protocols, ", "),
               to_string(dialect));
}

void print_summary(const Inventory& inventory) {
    std::size_t usable = 0;
    std::size_t busy = 0;
    std::uint64_t cores = 0;
    std::uint64_t allocated = 0;
    std::size_t accelerators = 0;
    std::size_t apruns = 0;
    std::map<std::string, std::vector<Nid>> unusable;
    for (const Node& node : inventory.nodes) {
        cores += node.cores;
        allocated += node.allocated_cores;
        accelerators += node.accelerators.size();
        if (node.usable()) {
            ++usable;
            busy += node.busy ? 1 : 0;
        } else {
            unusable[hindrance(node)].push_back(node.nid);
        }
    }
    for (const Reservation& reservation : inventory.reservations) {
        apruns += count_apruns(reservation);
    }
    const auto line = [](const std::string& name, const auto& value) {
        fmt::print("{:<15}{}\n", name + ':', value);
    };
    line("Protocol", or_dash(inventory.protocol));
    line("Nodes", fmt::format("{} ({} usable: {} busy, {} free)", inventory.nodes.size(), usable,
                              busy, usable - busy));
    for (const auto& [why, nids] : unusable) {
        line("  " + why, nids.size() > 8
                             ? std::to_string(nids.size())
                             : fmt::format("{} ({})", nids.size(), format_nid_hosts(nids)));
    }
    line("Cores", fmt::format("{} ({} allocated)", cores, allocated));
    if (accelerators > 0) {
        line("Accelerators", accelerators);
    }
    line("Reservations", inventory.reservations.size());
    if (inventory.protocol != "1.0") {
        line("Applications", apruns);
    }
}

void print_nodes(const Inventory& inventory) {
    constexpr std::string_view row = "{:>6} {:<14} {:<11} {:<11} {:>5} {:>9} {:>5} {}\n";
    fmt::print(row, "NID", "CNAME", "STATE", "ROLE", "CORES", "MEMORY_MB", "ACCEL", "RESERVATIONS");
    for (const Node& node : inventory.nodes) {
        fmt::print(row, node.nid, or_dash(node.name), to_string(node.state), to_string(node.role),
                   node.cores, node.memory_mb, node.accelerators.size(),
                   or_dash(fmt::format("{}", fmt::join(node.reservations, ","))));
    }
}

void print_reservations(const Inventory& inventory) {
    constexpr std::string_view row = "{:>6} {:<12} {:<10} {:>6} {:>6} {}\n";
    auto nids = nodes_by_reservation(inventory);
    fmt::print(row, "ID", "USER", "BATCH_ID", "APRUNS", "NODES", "NIDS");
    for (const Reservation& each : inventory.reservations) {
        fmt::print(row, each.id, or_dash(each.user_name), or_dash(each.batch_id),
                   count_apruns(each), nids[each.id].size(),
                   or_dash(format_nid_list(nids[each.id])));
    }
}

void print_json(const Inventory& inventory) {
    std::string out =
        fmt::format(R"({{"protocol":{},"mpp_host":{},"timestamp":{},"changecount":{})",
                    json_string(inventory.protocol), json_string(inventory.mpp_host),
                    inventory.timestamp, inventory.changecount);
    const auto flush = [&out](std::size_t least) {
        if (out.size() >= least) {
            std::fwrite(out.data(), 1, out.size(), stdout);
            out.clear();
        }
    };
    constexpr std::size_t block = 65536;
    append_list(out, "nodes", inventory.nodes, [&](std::string& to, const Node& node) {
        append_node(to, node);
        flush(block);
    });
    auto nids = nodes_by_reservation(inventory);
    append_list(out, "reservations", inventory.reservations,
                [&](std::string& to, const Reservation& each) {
                    to += reservation_json(each, nids[each.id]).text();
                    flush(block);
                });
    out += fmt::format(",\"warnings\":{}}}\n", json_array(inventory.warnings).text());
    flush(0);
}

void print_reserved(const Reserved& reserved, bool json) {
    if (json) {
        print_line(Json::object().set("id", reserved.id).set("nids", json_array(reserved.nids)));
    } else {
        fmt::print("{}\n", reserved.id);
    }
}

void print_released(ReservationId id, const Released& released, bool json) {
    if (json) {
        print_line(Json::object()
                       .set("id", id)
                       .set("gone", released.gone)
                       .set("claims", json_or_null(released.claims)));
    } else if (released.gone) {
        fmt::print("Reservation {} is gone.\n", id);
    } else if (released.claims) {
        fmt::print("Reservation {} is released, but still held (claims: {}).\n", id,
                   *released.claims);
    } else {
        fmt::print("Reservation {} is released; its nodes may still be held.\n", id);
    }
}

void print_topology(const Topology& topology, bool json) {
    if (json) {
        print_line(Json::object()
                       .set("interconnect", to_string(topology.interconnect))
                       .set("dimensions", json_array(topology.dimensions))
                       .set("nodes", json_array(topology.nodes, position_json)));
    } else {
        fmt::print("{}", format_topology(topology));
    }
}

}  // namespace cairn::cli
