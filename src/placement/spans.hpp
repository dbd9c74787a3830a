// SPDX-License-Identifier: GPL-2.0-or-later
// How many switches a job's nodes are spread over.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/node_ids.hpp"

namespace cairn::placement {

struct Span {
    /// The switches that have some of the nodes below them.
    std::size_t used = 0;
    /// How many would do for as many nodes on an empty machine.
    std::size_t fewest = 0;
};

/// The switches of one level. A node below several counts for the first.
class SwitchLevel {
  public:
    /// `listing` is what `scontrol show topology` prints. Throws an Error if it is malformed, or
    /// if the level's different lists have more than `most` names together.
    SwitchLevel(std::string_view listing, int level, std::size_t most = longest_nid_list);

    [[nodiscard]] std::size_t size() const { return widths_.size(); }

    /// Leaves out the nodes that are below none.
    [[nodiscard]] Span span_of(const std::vector<std::string>& nodes) const;

  private:
    std::unordered_map<std::string, std::size_t> switch_of_;
    /// The widest first.
    std::vector<std::size_t> widths_;
};

}  // namespace cairn::placement
