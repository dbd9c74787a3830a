// SPDX-License-Identifier: GPL-2.0-or-later
// What the response to a run asks of the batch system. Each call has a deadline of its own, and
// throws an Error if it fails.
#pragma once

#include <ctime>
#include <string>
#include <vector>

namespace cairn::health {

struct NodeRecord {
    /// It gets no new job until it is resumed.
    bool drained = false;
    bool down = false;
    /// It is powering up or down, or rebooting.
    bool in_transition = false;
    /// It may be drained for that too.
    bool awaits_reboot = false;
    std::string reason;
    std::time_t reason_time = 0;
};

struct Census {
    std::size_t nodes = 0;
    /// Of the drained ones.
    std::vector<std::string> reasons;
};

class Controller {
  public:
    Controller() = default;
    Controller(const Controller&) = delete;
    Controller& operator=(const Controller&) = delete;
    virtual ~Controller() = default;

    virtual NodeRecord look_at(const std::string& node) = 0;
    virtual Census take_census() = 0;
    virtual void drain(const std::string& node, const std::string& reason) = 0;
    virtual void resume(const std::string& node, const NodeRecord& record) = 0;
};

}  // namespace cairn::health
