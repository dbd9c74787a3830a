// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/files/folders.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/account.hpp"
#include "common/error.hpp"
#include "common/paths.hpp"

namespace cairn::sync {
namespace {

bool is_ours(const struct stat& status) {
    return status.st_uid == 0 || status.st_uid == ::geteuid();
}

bool is_closed(const struct stat& status) {
    const bool own_group = status.st_gid == 0 || status.st_gid == ::getegid();
    return is_ours(status) && (status.st_mode & (own_group ? S_IWOTH : S_IWOTH | S_IWGRP)) == 0;
}

}  // namespace

Folders::Folders(const std::string& root)
    : root_{std::make_shared<Folder>(Folder{open_file(root, O_PATH | O_DIRECTORY), "/"})} {}

std::pair<FolderPtr, std::string> Folders::walk(FolderPtr from, std::string_view path,
                                                bool any_link) {
    for (PathWalk parts{path}; !parts.done();) {
        const std::string name = parts.next();
        if (name == "..") {
            from = from->parent ? from->parent : from;
            continue;
        }
        const std::string shown = path_in(from->path, name);
        // Only with O_DIRECTORY does the automounter wake up.
        constexpr int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
        UniqueFd next{::openat(from->fd.get(), name.c_str(), flags | O_DIRECTORY)};
        if (!next && errno == ENOTDIR) {
            next.reset(::openat(from->fd.get(), name.c_str(), flags));
        }
        if (!next && errno == ENOENT) {
            return {};
        }
        struct stat status {};
        check_system(next ? ::fstat(next.get(), &status) : -1, "cannot enter", shown);
        if (S_ISDIR(status.st_mode)) {
            struct stat above {};
            // In a sticky folder such as /tmp, nobody can move another's folder.
            const bool stays =
                from->trusted || (from->parent->trusted && ::fstat(from->fd.get(), &above) == 0 &&
                                  is_ours(above) && (above.st_mode & S_ISVTX) != 0);
            from = std::make_shared<Folder>(
                Folder{std::move(next), shown, stays && is_closed(status), from});
            continue;
        }
        if (!S_ISLNK(status.st_mode)) {
            return {parts.done() ? from : nullptr, name};
        }
        if (!any_link && (!is_ours(status) || !from->trusted)) {
            throw Error{fmt::format("the link {} is not followed: {}", shown,
                                    is_ours(status)
                                        ? "other users could have put it there"
                                        : "it belongs to " + user_label(status.st_uid))};
        }
        const std::string target = read_link(next.get(), "").value_or("");
        if (!parts.follow(target)) {
            throw SystemError{"cannot follow " + shown, ELOOP};
        }
        from = target.starts_with('/') ? root_ : from;
    }
    return {from, ""};
}

FolderPtr Folders::find(const std::string& path) {
    if (path == "/") {
        return root_;
    }
    if (const auto known = known_.find(path); known != known_.end()) {
        return known->second;
    }
    FolderPtr found = find(parent_folder(path));
    if (found) {
        const auto [folder, name] = walk(found, last_part(path), false);
        found = name.empty() ? folder : nullptr;
    }
    // Each holds a descriptor.
    constexpr std::size_t most_known = 256;
    if (known_.size() == most_known) {
        forget();
    }
    return known_[path] = found;
}

std::optional<std::string> Folders::follow(const std::string& path, bool any_link) {
    const auto [folder, name] = walk(root_, path, any_link);
    if (!folder) {
        return std::nullopt;
    }
    return name.empty() ? folder->path : path_in(folder->path, name);
}

}  // namespace cairn::sync
