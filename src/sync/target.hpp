// SPDX-License-Identifier: GPL-2.0-or-later
// The node or tree that a run works on, and the only way in which the run changes it.
#pragma once

#include <optional>

#include "common/process.hpp"
#include "sync/journal.hpp"

namespace cairn::sync {

class Target {
  public:
    /// Reads only, until begin() is called.
    Target(const std::string& root, Reporter& reporter) : tree{root}, report{reporter} {}

    /// Unless `state` is what the file still holds.
    void read_state();
    /// Returns whether it had to wait for another run.
    bool lock(milliseconds patience);
    /// Reads the state. With the lock, changes are real from here on; without, they are only told.
    void begin(const Run& heading);
    void finish();
    [[nodiscard]] bool is_dry() const { return !journal_; }

    /// Returns the paths that failed, each of which is a problem. One that somebody else changed
    /// meanwhile is left as it is, for another try.
    std::set<std::string> apply(std::vector<Edit> edits, const std::vector<Change>& accounts = {});

    /// Changes of other things than paths are announced before, and settled after.
    std::size_t announce(const std::vector<Entry>& entries);
    void settle(std::size_t index, const Change& change, bool is_done);

    /// Runs a program that changes nothing.
    ProcessResult ask(const Words& argv, milliseconds timeout, const Words& more_environment = {});

    /// Runs a program that changes the node. It goes on to its end, and keeps the lock, if this run
    /// is killed. Below --root, `writes_in` names the folder in which it may meet links that lead
    /// outside, if it does not confine itself. Both streams come back as `output`.
    ProcessResult change_through(const Words& argv, milliseconds timeout,
                                 const std::string& writes_in = "",
                                 const Words& more_environment = {});

    Tree tree;
    Reporter& report;
    State state;

  private:
    void label_new_paths(const std::vector<Edit>& edits);

    UniqueFd lock_;
    State stored_;
    std::uint64_t state_stamp_ = 0;
    std::optional<Journal> journal_;
};

/// An Error that says how the program ended, with the last lines that it wrote.
[[noreturn]] void throw_failure(std::string_view program, const ProcessResult& result);

/// This process's, with `more` in place of the variables of those names.
Words environment_with(const Words& more);

}  // namespace cairn::sync
