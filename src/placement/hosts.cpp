// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/hosts.hpp"

#include "common/text.hpp"

namespace cairn::placement {

std::optional<Nid> nid_in(std::string_view name, std::string_view prefix) {
    return equal_ignoring_case(name.substr(0, prefix.size()), prefix)
               ? parse_integer<Nid>(name.substr(prefix.size()))
               : std::nullopt;
}

HostIndex::HostIndex(const std::vector<Host>& hosts, std::string prefix)
    : prefix_{std::move(prefix)} {
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        const Host& host = hosts[index];
        by_name_.insert_or_assign(to_lower(host.name), index);
        by_name_.emplace(host.cname, index);
        if (host.nid) {
            by_nid_.emplace(*host.nid, index);
        }
    }
}

std::optional<std::size_t> HostIndex::find(std::string_view name) const {
    if (const auto found = by_name_.find(to_lower(name)); found != by_name_.end()) {
        return found->second;
    }
    const auto number = parse_integer<Nid>(name);
    const auto nid = number ? number : nid_in(name, prefix_);
    const auto found = nid ? by_nid_.find(*nid) : by_nid_.end();
    return found == by_nid_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace cairn::placement
