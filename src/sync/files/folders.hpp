// SPDX-License-Identifier: GPL-2.0-or-later
// Looks up paths below a root as if it were "/", so that no link leads out of it, and follows only
// links that nobody but root or the caller could have put there.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "common/file.hpp"

namespace cairn::sync {

struct Folder {
    /// Opened with O_PATH.
    UniqueFd fd;
    /// Below the root, and free of links.
    std::string path;
    /// Whether no other user can change this folder or its place.
    bool trusted = true;
    std::shared_ptr<const Folder> parent;
};
using FolderPtr = std::shared_ptr<const Folder>;

class Folders {
  public:
    explicit Folders(const std::string& root);

    /// Null unless the clean, absolute path leads to a folder. Throws an Error at a link that
    /// cannot be trusted.
    FolderPtr find(const std::string& path);

    /// Where a path leads once its last link is followed too; nothing if nowhere. With
    /// `any_link`, the result must not be written to.
    std::optional<std::string> follow(const std::string& path, bool any_link = false);

    /// For when a folder or a link has changed.
    void forget() { known_.clear(); }

  private:
    /// The last folder on the way, and the name in it if that is no folder.
    std::pair<FolderPtr, std::string> walk(FolderPtr from, std::string_view path, bool any_link);

    FolderPtr root_;
    std::unordered_map<std::string, FolderPtr> known_;
};

}  // namespace cairn::sync
