// SPDX-License-Identifier: GPL-2.0-or-later
// All that `cairn serve` answers.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "provision/server/node_routes.hpp"
#include "provision/status/snapshot.hpp"

namespace cairn::provision {

class Service : public Handler {
  public:
    Service(ServeSettings settings, FoldNames fold, Log log);

    Lane* lane_for(const Request& request) override;
    Response answer(const Request& request) noexcept override;
    void close() override;

  private:
    Response route(const Request& request);
    Response status(const std::string& path);

    ServeSettings settings_;
    FoldNames fold_;
    Log log_;
    /// Two servers would give a secret twice, and clear away each other's images.
    UniqueFd lock_;
    NodeRoutes nodes_;

    /// For the status lane alone. However many look, Slurm is asked at most once a second.
    inventory::Inventory inventory_;
    Snapshot snapshot_;
    Deadline expiry_{{}};
    std::map<std::string, std::string> pages_;

    std::mutex count_mutex_;
    std::map<unsigned, std::uint64_t> answers_;

    Lane status_lane_{1};
    /// An eval may take long.
    Lane kickstart_lane_{settings_.allows_eval ? 16U : 2U};
    Lane node_lane_{4};
};

}  // namespace cairn::provision
