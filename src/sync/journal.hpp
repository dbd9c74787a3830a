// SPDX-License-Identifier: GPL-2.0-or-later
// The record of each run that changed something. An entry, and the old content that it names, is
// on the disk before the change is made.
#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "sync/history.hpp"

namespace cairn::sync {

struct Entry {
    Change change;
    bool is_stale = false;
    /// What undo needs. It starts with "path", "attributes", "service" or "package", or is empty.
    Records undo;
    /// `unknown` if the run was killed around this change.
    enum class Fate { unknown, done, failed } fate = Fate::unknown;

    /// With no link on the way; empty unless it is about a path.
    [[nodiscard]] std::string path() const;
    /// For a path. A file's content is in `change.saved`.
    [[nodiscard]] Item item_before() const;
};

Entry entry_for(const Edit& edit, const std::string& real_path);

struct Run {
    int number = 0;
    std::time_t time = 0;
    std::string host;
    std::string commit;
    /// The run that this one undid, or 0.
    int undoes = 0;
    bool ended = false;
    bool succeeded = false;
    std::vector<Entry> entries;
};

/// The newest first.
std::vector<int> run_numbers(Tree& tree);
Run read_run(Tree& tree, int number);

/// Writes nothing before the first entry. The caller holds the lock.
class Journal {
  public:
    /// Clears away what a killed run left.
    Journal(Tree& tree, State& state, Run heading);

    /// Keeps a file's old content, and returns where.
    std::string save(const std::string& path, std::string_view content);
    /// Returns its index.
    std::size_t add(const Entry& entry);
    /// Comes between add() and the change.
    void flush();
    void settle(std::size_t index, bool is_done);
    /// Returns the run's number, or 0 if nothing has changed.
    int end(bool succeeded);

  private:
    void start();
    void append(const Records& fields);
    void prune();

    Tree& tree_;
    State& state_;
    Run run_;
    UniqueFd file_;
    std::size_t entries_ = 0;
    std::size_t failures_ = 0;
};

}  // namespace cairn::sync
