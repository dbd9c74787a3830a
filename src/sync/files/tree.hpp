// SPDX-License-Identifier: GPL-2.0-or-later
// The node's files, or those below --root. Every path is clean and absolute, as the node sees it.
// A link in the last part is never followed unless a function says so.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "sync/files/folders.hpp"
#include "sync/files/item.hpp"

namespace cairn::sync {

/// Somebody else changed the path between the look at it and the write.
class Overtaken : public Error {
  public:
    explicit Overtaken(const std::string& path) : Error{path + " changed while it was synced"} {}
};

class Tree {
  public:
    explicit Tree(const std::string& root);

    [[nodiscard]] const std::string& root() const { return root_; }
    [[nodiscard]] bool is_live() const { return root_ == "/"; }
    /// The path for another program.
    [[nodiscard]] std::string outside(const std::string& path) const {
        return is_live() ? path : root_ + path;
    }
    Folders& folders() { return folders_; }
    /// Without links in those folders on the way that exist.
    std::string real_place(const std::string& path);

    enum class Depth { status, content, extended };
    /// A link's target is read at any depth.
    Item look(const std::string& path, Depth depth);
    /// Whether a user other than its folder's owner could have put this file there.
    bool may_be_planted(const std::string& path, const Item& file);
    std::optional<struct stat> status(const std::string& path);
    /// The content of the plain file that the path leads to, through a last link too.
    std::optional<std::string> read(const std::string& path);
    /// Sorted; empty if there is no such folder.
    std::vector<std::string> list(const std::string& path);
    UniqueFd open(const std::string& path, int flags, mode_t mode = 0);

    /// Turns `before` into `after` in one step, or throws Overtaken.
    void replace(const std::string& path, const Item& before, const Item& after);
    /// Changes owner and mode only.
    void set_attributes(const std::string& path, const Item& before, const Item& after);
    /// Atomically, for the caller alone, and making the folders above it.
    void write_private(const std::string& path, std::string_view content);
    /// Those that it makes above the last get mode 0755.
    void make_folders(const std::string& path, mode_t mode);
    void remove_all(const std::string& path);
    /// Removes what a killed replace() left beside the path.
    void remove_leftover(const std::string& path);
    /// Makes the changes so far survive a power cut.
    void flush();

  private:
    struct Place {
        FolderPtr folder;
        std::string name;
        [[nodiscard]] int fd() const { return folder->fd.get(); }
    };
    Place place_of(const std::string& path);
    static std::optional<struct stat> status(const Place& place, const std::string& path);
    /// The same for a write, so its folder must exist.
    Place place_to_write(const std::string& path);
    void stage(const Place& place, const std::string& name, const Item& item, bool is_new,
               const std::string& path);

    std::string root_;
    Folders folders_;
    std::set<std::string> touched_;
};

}  // namespace cairn::sync
