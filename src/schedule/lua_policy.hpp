// SPDX-License-Identifier: GPL-2.0-or-later
// A site's own policy, from a Lua file. doc/sched-policy.md describes the file.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "schedule/policy.hpp"

namespace cairn::schedule {

/// No fault of the file is thrown. Each is told to `report`, once, and the last good version stays
/// in force, or else the built-in policy.
class LuaPolicy : public Policy {
  public:
    using Report = std::function<void(const std::string&)>;

    LuaPolicy(std::string path, Report report);
    LuaPolicy(const LuaPolicy&) = delete;
    LuaPolicy& operator=(const LuaPolicy&) = delete;
    ~LuaPolicy() override;

    /// The next reading is of this file. The version in force stays until one is good.
    void move_to(std::string path);

    /// Reads the file. True if it has changed, and the new version is in force.
    bool reload_if_changed();

    /// The version that a broken file would leave in force, or "".
    [[nodiscard]] std::string_view last_good_source() const;

    /// Takes what `last_good_source` gave in an earlier process, before anything is ranked.
    void fall_back_on(std::string_view source);

    /// Why the file as it stands is not in force, or not for all jobs; or "".
    [[nodiscard]] const std::string& fault() const { return fault_.empty() ? job_fault_ : fault_; }

    /// The file is asked about all jobs once in its `interval`. In between, a job keeps what it was
    /// given for as long as the caller keeps its `ranked_at`.
    Rules rank(std::span<Job> jobs, const Situation& situation) override;

  private:
    class Script;

    [[nodiscard]] bool is_best_in_force() const;
    void note(std::string& fault, const std::string& cause);

    std::string path_;
    Report report_;
    std::unique_ptr<Policy> built_in_ = built_in_policy("cairn");
    /// As last read, good or not.
    std::optional<std::string> source_;
    std::unique_ptr<Script> in_force_;
    std::unique_ptr<Script> last_good_;
    std::string fault_;
    std::string job_fault_;
};

}  // namespace cairn::schedule
