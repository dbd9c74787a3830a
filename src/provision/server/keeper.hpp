// SPDX-License-Identifier: GPL-2.0-or-later
// The server's work between requests: it puts new nodes into slurm.conf, and resumes those that
// were reinstalled.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "inventory/inventory.hpp"

namespace cairn::provision {

/// Takes one line for the administrator, from any thread.
using Log = std::function<void(const std::string&)>;

class Keeper {
  public:
    Keeper(const inventory::Settings& settings, Log log);

    /// The generated files are out of date. Calls that come close together share one update.
    void note_change();
    /// Whether Slurm has yet to hear of a change.
    bool is_behind();

  private:
    void run(const std::stop_token& stop);
    bool publish();

    inventory::Inventory inventory_;
    Log log_;
    std::mutex mutex_;
    std::condition_variable_any pause_;
    std::uint64_t noted_ = 1;
    std::uint64_t published_ = 0;
    std::jthread thread_;
};

}  // namespace cairn::provision
