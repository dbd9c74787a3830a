// SPDX-License-Identifier: GPL-2.0-or-later
// Notes on the files and folders of one tree, kept between commands. A note is handed out only
// after stat has shown that its file is as it was, so none is ever stale.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/file.hpp"

namespace cairn::modules {

class Index {
  public:
    struct Slot {
        /// Inode, size, and the times of modification and of change.
        std::array<std::int64_t, 4> stamp{};
        /// Empty if nothing is known.
        std::string_view note;
        bool checked = false;
        /// False if the file is absent, or so new that another change could leave the same stamp.
        bool settled = false;
    };

    /// An absent, damaged or foreign `file` is an empty index.
    Index(std::string root, std::string file);

    /// `path` lies in the tree. Ask before reading the file, so that a change in between shows.
    Slot& slot(const std::string& path);
    void store(Slot& slot, std::string note);

    /// Writes the index if it has news, and if it can. If `complete`, every file has been asked
    /// for, and notes on others go.
    void save(bool complete) const;

  private:
    struct Entry {
        std::string_view name;
        Slot slot;
        /// Its place among those that this command has asked for.
        std::size_t turn = SIZE_MAX;
    };

    Entry& entry(std::string_view name);

    std::string root_;
    std::string file_;
    UniqueFd folder_;
    std::deque<std::string> texts_;
    /// Stored in the order in which they were asked for, so `places_` is seldom needed.
    std::deque<Entry> entries_;
    std::unordered_map<std::string_view, std::size_t> places_;
    std::size_t mapped_ = 0;
    std::size_t next_ = 0;
    std::size_t turns_ = 0;
    std::int64_t now_;
    bool has_news_ = false;
};

}  // namespace cairn::modules
