// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/inventory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

#define SELECT_NODES                                                                            \
    "SELECT n.id, n.name, rack, rank, mac, ip, n.appliance, m.name, boot, sockets, cores, "     \
    "threads, memory_mb, phase, since, window_end, firmware, reported, health, health_detail, " \
    "drift, drift_detail, cycled FROM nodes n JOIN memberships m ON m.id = n.membership "

Node node_from(const Rows& row) {
    Node node;
    node.id = row.number(0);
    node.name = row.text(1);
    node.rack = row.number_or_null(2);
    node.rank = row.number_or_null(3);
    node.mac = row.text(4);
    node.ip = row.text(5);
    node.appliance = row.text(6);
    node.membership = row.text(7);
    node.boot = row.text(8);
    node.hardware = {row.number(9), row.number(10), row.number(11), row.number(12)};
    node.state = {row.text(13),   row.number(14), row.number(15), row.text(16),
                  row.number(17), row.text(18),   row.text(19),   row.number_or_null(20),
                  row.text(21),   row.number(22)};
    return node;
}

using Place = std::optional<std::int64_t>;

/// Rack and rank from a name such as compute-2-7.
std::optional<std::pair<Place, Place>> place_in(std::string_view name) {
    const auto parts = split(name, '-');
    const Place rack =
        parts.size() < 3 ? std::nullopt : parse_integer<std::int32_t>(parts[parts.size() - 2]);
    const Place rank = parse_integer<std::int32_t>(parts.back());
    return rack && rank ? std::optional{std::pair{rack, rank}} : std::nullopt;
}

}  // namespace

Inventory::Inventory(Settings settings, Access access)
    : settings_{std::move(settings)}, database_{open_database(settings_ / "cluster.db", access)} {}

std::vector<Node> Inventory::nodes() {
    std::vector<Node> all;
    std::unordered_map<std::int64_t, std::size_t> places;
    for (Rows rows = database_.select(SELECT_NODES); rows.next();) {
        places[rows.number(0)] = all.size();
        all.push_back(node_from(rows));
    }
    const auto fill = [&](const char* sql, Attributes Node::*member) {
        for (Rows rows = database_.select(sql); rows.next();) {
            if (const auto place = places.find(rows.number(0)); place != places.end()) {
                (all[place->second].*member)[rows.text(1)] = rows.text(2);
            }
        }
    };
    fill("SELECT node, network, ip FROM addresses", &Node::addresses);
    fill("SELECT node, name, value FROM node_attributes", &Node::attributes);
    const auto comes_first = [](const Node& left, const Node& right) {
        const auto place = [](const Node& node) { return std::tie(node.rack, node.rank); };
        return place(left) != place(right)
                   ? place(left) < place(right)
                   : ::strverscmp(left.name.c_str(), right.name.c_str()) < 0;
    };
    if (!std::is_sorted(all.begin(), all.end(), comes_first)) {
        std::sort(all.begin(), all.end(), comes_first);
    }
    return all;
}

std::optional<Node> Inventory::complete(Rows rows) {
    if (!rows.next()) {
        return std::nullopt;
    }
    Node node = node_from(rows);
    const auto fill = [&](const char* sql, Attributes& values) {
        for (Rows more = database_.select(sql, node.id); more.next();) {
            values[more.text(0)] = more.text(1);
        }
    };
    fill("SELECT network, ip FROM addresses WHERE node = ?", node.addresses);
    fill("SELECT name, value FROM node_attributes WHERE node = ?", node.attributes);
    return node;
}

std::optional<Node> Inventory::find(std::string_view name) {
    return complete(database_.select(SELECT_NODES "WHERE n.name = ?", name));
}

std::optional<Node> Inventory::find_by_ip(std::string_view ip) {
    return complete(database_.select(SELECT_NODES "WHERE ip = ?", ip));
}

std::optional<Node> Inventory::find_by_mac(std::string_view mac) {
    return complete(database_.select(SELECT_NODES "WHERE mac = ?", mac));
}

Node Inventory::get(std::string_view name) {
    auto node = find(name);
    if (!node) {
        throw UsageError{"the inventory has no node " + quote(name)};
    }
    return std::move(*node);
}

Words Inventory::query(const std::string& sql) {
    Words names;
    std::set<std::string> seen;
    for (const std::string& value : database_.users_query(sql)) {
        Rows rows = database_.select("SELECT name FROM nodes WHERE name = ?", value);
        if (!rows.next()) {
            throw UsageError{"the query's first column must hold names of nodes, and not " +
                             quote(value)};
        }
        if (seen.insert(rows.text(0)).second) {
            names.push_back(rows.text(0));
        }
    }
    return names;
}

std::string Inventory::owner_of(const std::string& ip, std::int64_t except) {
    Rows rows = database_.select(
        "SELECT name FROM nodes WHERE ip = ?1 AND id != ?2 "
        "UNION ALL SELECT hostname FROM addresses WHERE ip = ?1 AND node != ?2",
        ip, except);
    return rows.next() ? rows.text(0) : "";
}

std::string Inventory::free_address() {
    const Network& network = *settings_.network;
    for (; network.has_host(network.broadcast() - 1 - taken_); ++taken_) {
        const Ipv4 address = network.broadcast() - 1 - taken_;
        if (std::string ip = format_ip(address); address != settings_.head &&
                                                 address != settings_.router &&
                                                 !held_.contains(ip) && owner_of(ip, 0).empty()) {
            return ip;
        }
    }
    throw UsageError{"the network has no free address left"};
}

void Inventory::refuse_duplicates(const Node& node) {
    Words names{node.name};
    Words addresses{node.ip};
    for (const auto& [network, address] : node.addresses) {
        names.push_back(node.name + "-" + network);
        if (std::find(addresses.begin(), addresses.end(), address) != addresses.end()) {
            throw UsageError{fmt::format("{} has the address {} twice", node.name, address)};
        }
        addresses.push_back(address);
    }
    for (const std::string& name : names) {
        if (database_
                .select("SELECT 1 FROM nodes WHERE name = ?1 AND id != ?2 "
                        "UNION ALL SELECT 1 FROM addresses WHERE hostname = ?1 AND node != ?2",
                        name, node.id)
                .next()) {
            throw UsageError{fmt::format("the name {} is taken", name)};
        }
    }
    if (Rows rows =
            database_.select("SELECT name FROM nodes WHERE mac = ? AND id != ?", node.mac, node.id);
        rows.next()) {
        throw UsageError{fmt::format("the MAC address {} belongs to {}", node.mac, rows.text(0))};
    }
    for (const std::string& address : addresses) {
        if (const std::string owner = owner_of(address, node.id); !owner.empty()) {
            throw UsageError{fmt::format("the address {} belongs to {}", address, owner)};
        }
    }
}

/// A membership belongs to one appliance, so either can follow from the other.
std::int64_t Inventory::settle_membership(Node& node, const Fields& fields) {
    const bool names_membership = !attribute_or(fields, "membership").empty();
    const auto look_up = [&] {
        Rows rows = database_.select("SELECT id, appliance, name FROM memberships WHERE name = ?",
                                     node.membership);
        return rows.next() ? std::tuple{rows.number(0), rows.text(1), rows.text(2)}
                           : std::tuple{std::int64_t{0}, node.appliance, node.membership};
    };
    if (names_membership && !fields.contains("appliance")) {
        node.appliance = std::get<1>(look_up());
    } else if (!names_membership &&
               (node.membership.empty() || std::get<1>(look_up()) != node.appliance)) {
        node.membership = node.appliance;
    }
    database_.run("INSERT OR IGNORE INTO memberships (name, appliance) VALUES (?, ?)",
                  node.membership, node.appliance);
    const auto [id, appliance, name] = look_up();
    if (appliance != node.appliance) {
        throw UsageError{fmt::format("the membership {} is of the appliance {}, not {}",
                                     quote(name), appliance, node.appliance)};
    }
    node.membership = name;
    return id;
}

void Inventory::store(Node& node, const Fields& fields) {
    if (const auto ip = parse_ip(node.ip);
        fields.contains("ip") && ip && settings_.network &&
        (!settings_.network->has_host(*ip) || (*ip == settings_.head && !node.mac.empty()))) {
        throw UsageError{fmt::format(
            "the address {} is {}", node.ip,
            *ip == settings_.head ? "the head's" : "not one for a host in the network")};
    }
    refuse_duplicates(node);
    const std::int64_t membership = settle_membership(node, fields);
    if (node.id == 0) {
        database_.run(
            "INSERT INTO nodes (name, appliance, membership, boot) VALUES (?, '', ?, 'disk')",
            node.name, membership);
        Rows rows = database_.select("SELECT last_insert_rowid()");
        rows.next();
        node.id = rows.number(0);
    }
    const Hardware& parts = node.hardware;
    database_.run(
        "UPDATE nodes SET name = ?, rack = ?, rank = ?, mac = nullif(?, ''), ip = nullif(?, ''), "
        "appliance = ?, membership = ?, boot = ?, sockets = ?, cores = ?, threads = ?, "
        "memory_mb = ? WHERE id = ?",
        node.name, node.rack, node.rank, node.mac, node.ip, node.appliance, membership, node.boot,
        parts.sockets, parts.cores, parts.threads, parts.memory_mb, node.id);
    database_.run("DELETE FROM addresses WHERE node = ?", node.id);
    for (const auto& [network, address] : node.addresses) {
        database_.run("INSERT INTO addresses VALUES (?, ?, ?, ?)", node.id, network, address,
                      node.name + "-" + network);
    }
    database_.run("DELETE FROM node_attributes WHERE node = ?", node.id);
    for (const auto& [name, value] : node.attributes) {
        database_.run("INSERT INTO node_attributes VALUES (?, ?, ?)", node.id, name, value);
    }
}

Node Inventory::add(const Fields& fields, const std::string& otherwise_boot) {
    Node node{.name = checked_node_name(attribute_or(fields, "name")), .appliance = "compute"};
    node.state.phase = "new";
    apply_fields(node, fields);
    if (const auto place = place_in(node.name)) {
        node.rack = node.rack ? node.rack : place->first;
        node.rank = node.rank ? node.rank : place->second;
    }
    if (node.ip.empty() && settings_.network) {
        node.ip = free_address();
    }
    if (node.boot.empty()) {
        settle_membership(node, fields);
        node.boot = inheritance().value(node, "image").empty() ? otherwise_boot : "image";
    }
    store(node, fields);
    return node;
}

Node Inventory::change(std::string_view name, const Fields& fields) {
    Node node = get(name);
    const Node before = node;
    apply_fields(node, fields);
    // A place that came from the old name follows the new one.
    if (const auto place = place_in(node.name);
        place && place_in(before.name) == std::pair{before.rack, before.rank}) {
        node.rack = fields.contains("rack") ? node.rack : place->first;
        node.rank = fields.contains("rank") ? node.rank : place->second;
    }
    store(node, fields);
    if (node.boot != before.boot || node.mac != before.mac || node.ip != before.ip) {
        database_.run("UPDATE nodes SET window_end = 0 WHERE id = ?", node.id);
    }
    forget_empty_memberships();
    taken_ = node.ip == before.ip && node.addresses == before.addresses ? taken_ : 0;
    return node;
}

void Inventory::remove(std::string_view name) {
    database_.run("DELETE FROM nodes WHERE id = ?", get(name).id);
    forget_empty_memberships();
    taken_ = 0;
}

void Inventory::forget_empty_memberships() {
    database_.run(
        "DELETE FROM memberships WHERE NOT EXISTS "
        "(SELECT 1 FROM nodes WHERE membership = memberships.id)");
}

Inheritance Inventory::inheritance() {
    Inheritance shared;
    for (Rows rows = database_.select("SELECT appliance, name, value FROM shared_attributes");
         rows.next();) {
        const std::string appliance = rows.text(0);
        (appliance.empty() ? shared.site : shared.appliances[appliance])[rows.text(1)] =
            rows.text(2);
    }
    return shared;
}

void Inventory::set_shared_attributes(const std::string& appliance, const Attributes& attributes) {
    const std::string owner =
        appliance.empty() ? "" : to_lower(checked_label(appliance, "an appliance's name"));
    for (const auto& [name, value] : attributes) {
        check_attribute(name, value);
        database_.run("DELETE FROM shared_attributes WHERE appliance = ? AND name = ?", owner,
                      name);
        if (!value.empty()) {
            database_.run("INSERT INTO shared_attributes VALUES (?, ?, ?)", owner, name, value);
        }
    }
}

}  // namespace cairn::inventory
