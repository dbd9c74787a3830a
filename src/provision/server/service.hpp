// SPDX-License-Identifier: GPL-2.0-or-later
// All that `cairn serve` answers.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "provision/server/node_routes.hpp"
#include "provision/status/snapshot.hpp"

namespace cairn::provision {

/// Several threads may use it.
class Service {
  public:
    Service(ServeSettings settings, FoldNames fold, Log log);

    Response answer(const Request& request) noexcept;

  private:
    Response route(const Request& request);
    Response status(const std::string& path);

    ServeSettings settings_;
    FoldNames fold_;
    Log log_;
    /// Two servers would give a secret twice, and clear away each other's images.
    UniqueFd lock_;
    NodeRoutes nodes_;

    /// However many look at the pages, Slurm is asked at most once a second.
    std::mutex status_mutex_;
    inventory::Inventory inventory_;
    Snapshot snapshot_;
    Deadline expiry_{{}};
    std::map<std::string, std::string> pages_;

    std::mutex count_mutex_;
    std::map<unsigned, std::uint64_t> answers_;
};

}  // namespace cairn::provision
