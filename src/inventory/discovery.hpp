// SPDX-License-Identifier: GPL-2.0-or-later
// Names for machines that the inventory does not know.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "inventory/inventory.hpp"

namespace cairn::inventory {

struct Naming {
    /// What all new nodes get, such as their appliance.
    Fields fields;
    /// The appliance's name if empty.
    std::string basename;
    std::int64_t rack = 0;
    /// Without it, one more than the highest of that name in the rack.
    std::optional<std::int64_t> first_rank;
};

class Discovery {
  public:
    /// Throws a UsageError if no node could be made of `naming`.
    Discovery(Inventory& inventory, Naming naming, bool dry_run);

    [[nodiscard]] std::string next_name();
    /// What a new machine that wants to boot will do.
    [[nodiscard]] const std::string& boot() const { return boot_; }
    [[nodiscard]] const Words& warnings() const { return warnings_; }
    /// Adds BASENAME-RACK-RANK. Nothing if the machine is known, or has been met before.
    std::optional<Node> meet(const std::string& mac, bool wants_to_boot);

  private:
    Inventory& inventory_;
    Naming naming_;
    bool is_dry_;
    std::string boot_;
    Words warnings_;
    std::int64_t rank_ = 0;
    std::set<std::string> met_;
};

}  // namespace cairn::inventory
