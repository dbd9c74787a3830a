// SPDX-License-Identifier: GPL-2.0-or-later
// The cluster's nodes and attributes. Make changes inside a Transaction on database(): one that is
// refused, with a UsageError, may have done half of its work.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "inventory/node.hpp"
#include "inventory/schema.hpp"
#include "inventory/settings.hpp"

namespace cairn::inventory {

class Inventory {
  public:
    Inventory(Settings settings, Access access);

    [[nodiscard]] const Settings& settings() const { return settings_; }
    Database& database() { return database_; }

    /// By rack, rank and name, with numbers in names in their order.
    std::vector<Node> nodes();
    std::optional<Node> find(std::string_view name);
    std::optional<Node> find_by_ip(std::string_view ip);
    std::optional<Node> find_by_mac(std::string_view mac);
    /// Throws a UsageError if there is none.
    Node get(std::string_view name);
    /// The nodes, each once, that a user's SELECT names in its first column.
    Words query(const std::string& sql);

    /// Without `ip`, the node gets the network's highest free address. A name such as compute-2-7
    /// gives rack and rank. `otherwise_boot` is for a node with no `boot` and no attribute `image`.
    Node add(const Fields& fields, const std::string& otherwise_boot = "disk");
    Node change(std::string_view name, const Fields& fields);
    void remove(std::string_view name);
    /// Keeps add() from choosing an address that a later node is going to ask for.
    void hold_address(std::string ip) { held_.insert(std::move(ip)); }

    Inheritance inheritance();
    /// For the site if `appliance` is empty. An empty value removes the attribute.
    void set_shared_attributes(const std::string& appliance, const Attributes& attributes);

  private:
    std::optional<Node> complete(Rows rows);
    std::string free_address();
    /// Who, other than the node `except`, has the address.
    std::string owner_of(const std::string& ip, std::int64_t except);
    void refuse_duplicates(const Node& node);
    std::int64_t settle_membership(Node& node, const Fields& fields);
    void store(Node& node, const Fields& fields);
    void forget_empty_memberships();

    Settings settings_;
    Database database_;
    std::set<std::string> held_;
    /// How many addresses from the top are known to be taken.
    Ipv4 taken_ = 0;
};

}  // namespace cairn::inventory
