// SPDX-License-Identifier: GPL-2.0-or-later
// Slurm 22.05 reconfigures in place, so a plugin still has what it read before. Slurm 24.11
// executes slurmctld anew, and what is to last goes through StateSaveLocation.
#pragma once
#include <functional>
#include <optional>
#include <string>

#include "common/config.hpp"

namespace cairn::slurm {

/// Whether this process was started by a reconfiguration.
bool is_successor();

/// Keeps `text` for a successor. After a failure, which is logged, nothing is kept and
/// the result is false.
bool hand_over(const std::string& name, const std::string& text) noexcept;

/// What the predecessor has kept, or this very process before a reconfiguration that failed. What
/// dates from before a fresh start is removed instead.
std::optional<std::string> handed_over(const std::string& name);

/// Gives one part of Cairn its cairn.conf.
class ConfigReader {
  public:
    explicit ConfigReader(const std::string& part) : name_{part + "_settings"} {}

    /// `use` throws if it finds a fault, and so does this. A successor that finds one at its first
    /// reading calls `use` once more before that, with the last file that the part has accepted.
    void read(const std::function<void(const Config&)>& use);

  private:
    std::string name_;
    bool is_first_ = true;
};

}  // namespace cairn::slurm
