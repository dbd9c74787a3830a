// SPDX-License-Identifier: GPL-2.0-or-later
// Nodes as people name them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/host_list.hpp"
#include "placement/geometry.hpp"

namespace cairn::placement {

struct Host {
    std::string name;
    std::optional<Nid> nid;
    std::optional<Point> at;
    std::string cname;
};

/// 12 for "cn012" and the prefix "cn".
std::optional<Nid> nid_in(std::string_view name, std::string_view prefix);

/// Finds hosts by name, in any letter case, by cname or by NID.
class HostIndex {
  public:
    HostIndex(const std::vector<Host>& hosts, std::string prefix);
    [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;

  private:
    std::string prefix_;
    std::unordered_map<std::string, std::size_t> by_name_;
    std::unordered_map<Nid, std::size_t> by_nid_;
};

}  // namespace cairn::placement
