// SPDX-License-Identifier: GPL-2.0-or-later
// What ALPS and the SDB know of the machine, for a daemon that may wait for them only at its start.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libasil/model.hpp"
#include "placement/layout.hpp"

namespace cairn::placement {

/// In ALPS's own order.
std::vector<Nid> nids_of(const basil::Inventory& inventory);

/// Asks each once, with a bounded wait, and saves the answer for a start at which none comes.
class Survey {
  public:
    using Warn = std::function<void(const std::string&)>;

    Survey(std::string state_folder, Warn warn)
        : state_folder_{std::move(state_folder)}, warn_{std::move(warn)} {}

    /// From now on, what has not been asked comes from the saved answers alone.
    void stop_asking() { may_ask_ = false; }

    /// Empty if there is none.
    const std::vector<Nid>& alps_order();

    /// Files are read anew each time. Throws an Error if the coordinates cannot be had.
    Sources sources(const Config& config, const Settings& settings);

  private:
    std::string state_folder_;
    Warn warn_;
    bool may_ask_ = true;
    std::optional<std::vector<Nid>> alps_order_;
    std::optional<Geometry> sdb_;
};

}  // namespace cairn::placement
