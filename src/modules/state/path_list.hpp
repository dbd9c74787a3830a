// SPDX-License-Identifier: GPL-2.0-or-later
// A variable such as PATH, as a list whose entries have use counts and priorities.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::modules {

/// A path without doubled slashes, `.` parts and a final slash, and with `home` for a first `~`.
/// TeX's final `//` and a URL stay as they are.
std::string tidy_path(std::string_view path, std::string_view home = "~");

/// Entries that no call names keep their spelling and their place, even empty and repeated ones.
/// A copy is cheap.
class PathList {
  public:
    enum class End { front, back };

    /// What becomes of an entry that is added again.
    enum class Repeat { moves, stays, doubles };

    /// `counts` and `priorities` are the texts of __LMOD_REF_COUNT_* and __LMOD_Priority_*.
    PathList(std::string_view text, std::string delimiter, std::string_view counts,
             std::string_view priorities);

    /// An entry of higher priority stays nearer to its end than later ones of lower priority.
    void add(std::string_view entry, End end, int priority, Repeat repeat);
    /// Undoes one `add`.
    void release(std::string_view entry, End end, Repeat repeat);
    /// Removes the entry however often it was added.
    void erase(std::string_view entry);
    void set_count(std::string_view entry, int count);

    [[nodiscard]] const std::string& delimiter() const { return delimiter_; }
    [[nodiscard]] bool empty() const { return entries_.empty(); }
    /// Each different entry once, tidied, with its count.
    [[nodiscard]] std::vector<std::pair<std::string_view, int>> counted() const;

    /// Each is nothing where its variable should be unset.
    [[nodiscard]] std::optional<std::string> text() const;
    [[nodiscard]] std::optional<std::string> counts() const;
    [[nodiscard]] std::optional<std::string> priorities() const;

  private:
    struct Entry {
        std::string_view text;
        /// The tidied text, by which entries are compared.
        std::string_view key;
        int count = 1;
        /// The list is sorted by it: below zero towards the front, above towards the back.
        int rank = 0;
        bool added = false;
    };

    std::string_view keep(std::string_view text);
    /// Folds repeats of the entry into its first place. Returns the end if it is absent.
    std::vector<Entry>::iterator gather(std::string_view key);

    std::string delimiter_;
    std::vector<Entry> entries_;
    std::shared_ptr<std::deque<std::string>> texts_;
};

/// The entries that one argument of prepend_path stands for. Empty ones at its end count as one.
std::vector<std::string> path_entries(std::string_view value, std::string_view delimiter,
                                      std::string_view home);

}  // namespace cairn::modules
