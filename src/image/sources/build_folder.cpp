// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/sources/build_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "common/error.hpp"
#include "common/lock.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::image {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "cairn-build.";
constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
/// Made once the folder is locked. Without it, a folder is not a build's, or is only just made.
constexpr const char* mark = "cairn-build-1";

void remove_at(int parent, const std::string& name, const std::string& shown) {
    // rmdir refuses a mount point as busy before it looks whether it is empty.
    if (::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT ||
        (errno == ENOTDIR && ::unlinkat(parent, name.c_str(), 0) == 0)) {
        return;
    }
    if (errno == EBUSY) {
        throw Error{"something is mounted on " + shown};
    }
    if (errno != ENOTEMPTY && errno != EEXIST) {
        check_system(-1, "cannot remove", shown);
    }
    const UniqueFd folder{
        check_system(::openat(parent, name.c_str(), folder_flags), "cannot remove", shown)};
    auto names = list_folder(path_at(folder.get(), "."));
    // The mark goes last, so that a later build takes up a removal that was cut short.
    std::partition(names.begin(), names.end(), [](const auto& item) { return item != mark; });
    for (const auto& item : names) {
        remove_at(folder.get(), item, path_in(shown, item));
    }
    check_system(::unlinkat(parent, name.c_str(), AT_REMOVEDIR), "cannot remove", shown);
}

std::string checked_parent(const std::string& given) {
    std::error_code failure;
    std::string parent = fs::canonical(given, failure);
    if (failure) {
        throw SystemError{"cannot build in " + given, failure.value()};
    }
    const auto is_plain = [](unsigned char c) {
        return std::isalnum(c) != 0 ||
               std::string_view{"/._+-"}.find(static_cast<char>(c)) != std::string_view::npos;
    };
    if (!std::all_of(parent.begin(), parent.end(), is_plain)) {
        throw UsageError{fmt::format(
            "cannot build in {}: the package tools need a path of letters, digits and /._+-",
            quote(parent))};
    }
    struct statvfs mounted {};
    check_system(::statvfs(parent.c_str(), &mounted), "cannot build in", parent);
    if ((mounted.f_flag & ST_NOEXEC) != 0) {
        throw UsageError{fmt::format(
            "cannot build in {}: it is mounted with noexec; choose another --work-dir", parent)};
    }
    return parent;
}

}  // namespace

void remove_short_of_mounts(const std::string& path) {
    remove_at(AT_FDCWD, path, path);
}

BuildFolder::BuildFolder(const std::string& parent, Observer observer)
    : observer_{std::move(observer)} {
    const fs::path place = checked_parent(parent);
    for (const auto& name : list_folder(place)) {
        const std::string folder = place / name;
        const UniqueFd lock{name.starts_with(prefix) ? ::open(folder.c_str(), folder_flags) : -1};
        struct stat status {};
        if (lock && ::fstat(lock.get(), &status) == 0 && status.st_uid == ::geteuid() &&
            ::faccessat(lock.get(), mark, F_OK, 0) == 0 && try_lock(lock.get(), folder)) {
            remove(folder);
        }
    }
    path_ = place / fmt::format("{}XXXXXX", prefix);
    check_system(::mkdtemp(path_.data()) == nullptr ? -1 : 0, "cannot make a folder in", parent);
    lock_ = open_file(path_, folder_flags);
    if (!try_lock(lock_.get(), path_)) {
        throw Error{quote(path_) + " is locked by another command"};
    }
    // What the parent hands down, a group and a default ACL, would reach every file of the image.
    ::fremovexattr(lock_.get(), "system.posix_acl_default");
    check_system(::fchmod(lock_.get(), 0700), "cannot set the mode of", path_);
    open_file(path_in(path_, mark), O_WRONLY | O_CREAT, 0600);
    fs::create_directory(root());
    fs::permissions(root(), fs::perms{0755});
}

BuildFolder::~BuildFolder() {
    if (!kept_) {
        remove(path_);
    }
}

void BuildFolder::remove(const std::string& folder) const {
    try {
        remove_short_of_mounts(folder);
    } catch (const std::exception& error) {
        observer_.warn(fmt::format("{} stays: {}", folder, error.what()));
    }
}

}  // namespace cairn::image
