// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/discovery.hpp"

#include <fmt/core.h>

#include "common/text.hpp"

namespace cairn::inventory {

Discovery::Discovery(Inventory& inventory, Naming naming, bool dry_run)
    : inventory_{inventory}, naming_{std::move(naming)}, is_dry_{dry_run} {
    const Transaction rehearsal{inventory_.database()};
    Fields trial = naming_.fields;
    trial["name"] = "cairn-rehearsal";
    const Node node = inventory_.add(trial, "install");
    boot_ = node.boot;
    naming_.basename = naming_.basename.empty() ? node.appliance : naming_.basename;
    const std::string stem = fmt::format("{}-{}-", naming_.basename, naming_.rack);
    checked_node_name(stem + "0");
    std::size_t without_mac = 0;
    for (const Node& known : inventory_.nodes()) {
        without_mac += known.mac.empty() && known.id != node.id ? 1 : 0;
        if (to_lower(known.name).starts_with(to_lower(stem))) {
            rank_ = std::max<std::int64_t>(
                rank_,
                parse_integer<std::int32_t>(known.name.substr(stem.size())).value_or(-1) + 1L);
        }
    }
    if (without_mac > 0) {
        warnings_.push_back(fmt::format(
            "{} nodes have no MAC in the inventory, and would be taken for new machines",
            without_mac));
    }
    rank_ = naming_.first_rank.value_or(rank_);
}

std::string Discovery::next_name() {
    for (;; ++rank_) {
        if (std::string name = fmt::format("{}-{}-{}", naming_.basename, naming_.rack, rank_);
            !inventory_.find(name)) {
            return name;
        }
    }
}

std::optional<Node> Discovery::meet(const std::string& mac, bool wants_to_boot) {
    if (!met_.insert(mac).second) {
        return std::nullopt;
    }
    Transaction transaction{inventory_.database()};
    if (inventory_.find_by_mac(mac)) {
        return std::nullopt;
    }
    Fields fields = naming_.fields;
    fields["name"] = next_name();
    fields["mac"] = mac;
    Node node = inventory_.add(fields, wants_to_boot ? "install" : "disk");
    if (!is_dry_) {
        transaction.commit();
    }
    inventory_.hold_address(node.ip);
    ++rank_;
    return node;
}

}  // namespace cairn::inventory
