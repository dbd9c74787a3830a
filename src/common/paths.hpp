// SPDX-License-Identifier: GPL-2.0-or-later
// Paths, folders and symbolic links.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/file.hpp"

namespace cairn {

/// "/a/b" for "/a" and "b", and "/b" for "/" and "b".
std::string path_in(std::string_view folder, std::string_view name);
/// "b" for "/a/b".
std::string last_part(std::string_view path);
/// "/" stays as it is.
std::string without_trailing_slashes(std::string path);
/// A path to `name` in an open folder, for the calls that have no form that takes the folder.
std::string path_at(int folder, std::string_view name);

/// The parts of a path that remain to be looked up, without the empty ones and ".".
class PathWalk {
  public:
    explicit PathWalk(std::string_view path) { prepend(path); }

    [[nodiscard]] bool done() const { return reversed_.empty(); }
    std::string next();
    /// Goes on with a symbolic link's target. False after as many links as Linux follows.
    bool follow(std::string_view target);

  private:
    void prepend(std::string_view path);

    std::vector<std::string> reversed_;
    int links_ = 0;
};

/// Opens, with O_PATH, a folder below `root` by a clean path on which lies no symbolic link.
UniqueFd open_folder_below(int root, std::string_view path);
/// Nothing if `name` is not a symbolic link.
std::optional<std::string> read_link(int folder, const std::string& name);

/// The same, but a link of anyone but root and the caller is an Error, which calls it `shown`. It
/// would let that user choose where root writes.
std::optional<std::string> read_trusted_link(int folder, const std::string& name,
                                             std::string_view shown);

/// Follows no symbolic link in the last part.
bool exists(const std::string& path);
/// Sorted, and empty if there is no such folder.
std::vector<std::string> list_folder(const std::string& path);
std::vector<std::string> list_folder(UniqueFd folder, std::string_view name);
/// Makes the folder and those above it; one that exists is left. With a mode, they get just that,
/// durably. Without one, they get what the umask leaves of 0755.
void make_folders(const std::string& path, std::optional<mode_t> mode = std::nullopt);
/// fsync for a file or a folder.
void sync_path(const std::string& path);
/// rename, durably.
void move_into_place(const std::string& from, const std::string& to);
/// Closes a file that was written: NFS reports a full disk only now.
void close_written(UniqueFd file, std::string_view name);
void remove_tree(const std::string& path);
/// Of the regular files at or below `path`.
std::uint64_t tree_bytes(const std::string& path);

/// A new private folder whose path starts with `prefix`, removed with all in it at the end.
class WorkFolder {
  public:
    explicit WorkFolder(const std::string& prefix);
    WorkFolder(const WorkFolder&) = delete;
    WorkFolder& operator=(const WorkFolder&) = delete;
    ~WorkFolder();

    [[nodiscard]] const std::string& path() const { return path_; }

  private:
    std::string path_;
};

}  // namespace cairn
