// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/files/tree.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>

#include "common/paths.hpp"
#include "sync/baseline.hpp"
#include "sync/lines.hpp"

namespace cairn::sync {
namespace {

using Type = Item::Type;

std::string real_root(const std::string& root) {
    std::error_code failure;
    std::string real = std::filesystem::canonical(root, failure);
    if (failure) {
        throw SystemError{"cannot use the root " + root, failure.value()};
    }
    return real;
}

/// The same in each run, and another on each host that shares the folder. cron, sudo and their
/// like pass over a name with a dot.
std::string staging_name(const std::string& name) {
    utsname system{};
    ::uname(&system);
    return fmt::format(".cairn-new-{:016x}", fingerprint(path_in(system.nodename, name)));
}

void remove_name(int folder, const std::string& name) {
    if (::unlinkat(folder, name.c_str(), 0) != 0 && errno == EISDIR) {
        ::unlinkat(folder, name.c_str(), AT_REMOVEDIR);
    }
}

void refuse_planted_name(const Folder& folder, const struct stat& status, const std::string& path) {
    if (!folder.trusted && !S_ISDIR(status.st_mode) && status.st_nlink > 1) {
        throw Error{path + " is left alone: it is a hard link in a folder that others can write"};
    }
}

}  // namespace

Tree::Tree(const std::string& root) : root_{real_root(root)}, folders_{root_} {}

Tree::Place Tree::place_of(const std::string& path) {
    return {folders_.find(parent_folder(path)), path == "/" ? "." : last_part(path)};
}

Tree::Place Tree::place_to_write(const std::string& path) {
    Place place = place_of(path);
    if (!place.folder) {
        throw Error{fmt::format("cannot write {}: {} is no directory", path, parent_folder(path))};
    }
    touched_.insert(place.folder->path);
    return place;
}

std::string Tree::real_place(const std::string& path) {
    if (path == "/") {
        return path;
    }
    const Place place = place_of(path);
    return path_in(place.folder ? place.folder->path : real_place(parent_folder(path)), place.name);
}

std::optional<struct stat> Tree::status(const std::string& path) {
    return status(place_of(path), path);
}

std::optional<struct stat> Tree::status(const Place& place, const std::string& path) {
    struct stat status {};
    if (!place.folder) {
        return std::nullopt;
    }
    if (::fstatat(place.fd(), place.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        check_system(errno == ENOENT ? 0 : -1, "cannot look at", path);
        return std::nullopt;
    }
    return status;
}

Item Tree::look(const std::string& path, Depth depth) {
    const Place place = place_of(path);
    auto found = status(place, path);
    if (!found) {
        return {};
    }
    Item item = item_of(*found);
    item.stamp = stamp_of(*found);
    if (item.type == Type::link) {
        item.content = read_link(place.fd(), place.name).value_or("");
    }
    if (item.type != Type::file || depth == Depth::status) {
        return item;
    }
    const UniqueFd file{
        check_system(::openat(place.fd(), place.name.c_str(),
                              O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC),
                     "cannot read", path)};
    if (!place.folder->trusted) {
        const ino_t expected = found->st_ino;
        if (::fstat(file.get(), &*found) != 0 || found->st_ino != expected) {
            throw Overtaken{path};
        }
        refuse_planted_name(*place.folder, *found, path);
    }
    item.content = read_content(file.get(), *found, path);
    if (depth == Depth::extended) {
        item.extended = read_extended(file.get(), path);
    }
    return item;
}

bool Tree::may_be_planted(const std::string& path, const Item& file) {
    if (file.type != Type::file || file.owner == 0 || file.owner == ::geteuid()) {
        return false;
    }
    const Place place = place_of(path);
    struct stat folder {};
    return place.folder && !place.folder->trusted &&
           (::fstat(place.fd(), &folder) != 0 || folder.st_uid != file.owner);
}

std::optional<std::string> Tree::read(const std::string& path) {
    Item item = look(path, Depth::content);
    if (item.type == Type::link) {
        const auto real = folders_.follow(path);
        item = real ? look(*real, Depth::content) : Item{};
    }
    return item.type == Type::file ? std::optional{std::move(item.content)} : std::nullopt;
}

std::vector<std::string> Tree::list(const std::string& path) {
    const FolderPtr folder = folders_.find(path);
    if (!folder) {
        return {};
    }
    return list_folder(open(folder->path, O_RDONLY | O_DIRECTORY), path);
}

UniqueFd Tree::open(const std::string& path, int flags, mode_t mode) {
    const Place place = (flags & O_EXCL) != 0 ? place_to_write(path) : place_of(path);
    errno = ENOENT;
    return UniqueFd{check_system(place.folder
                                     ? ::openat(place.fd(), place.name.c_str(),
                                                flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode)
                                     : -1,
                                 "cannot open", path)};
}

void Tree::stage(const Place& place, const std::string& name, const Item& item, bool is_new,
                 const std::string& path) {
    if (item.type == Type::link) {
        check_system(::symlinkat(item.content.c_str(), place.fd(), name.c_str()), "cannot make",
                     path);
        check_system(
            ::fchownat(place.fd(), name.c_str(), item.owner, item.group, AT_SYMLINK_NOFOLLOW),
            "cannot set the owner of", path);
        return;
    }
    const bool is_folder = item.type == Type::folder;
    if (is_folder) {
        check_system(::mkdirat(place.fd(), name.c_str(), 0700), "cannot make", path);
    }
    const int flags = is_folder ? O_RDONLY | O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL;
    UniqueFd file{
        check_system(::openat(place.fd(), name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, 0600),
                     "cannot write", path)};
    write_all(file.get(), item.content, path);
    if (!is_new) {
        // The folder's default ACL must not open up a file that had none.
        ::fremovexattr(file.get(), "system.posix_acl_access");
    }
    give_attributes(file.get(), item, path);
    check_system(::fsync(file.get()), "cannot write", path);
    close_written(std::move(file), path);
}

void Tree::replace(const std::string& path, const Item& before, const Item& after) {
    const Place place = place_to_write(path);
    const auto verify = [&] {
        if (!look(path, Depth::content).is_like(before)) {
            throw Overtaken{path};
        }
    };
    if (!after.exists()) {
        verify();
        check_system(::unlinkat(place.fd(), place.name.c_str(),
                                before.type == Type::folder ? AT_REMOVEDIR : 0),
                     "cannot remove", path);
    } else {
        const std::string staged = staging_name(place.name);
        remove_name(place.fd(), staged);
        try {
            stage(place, staged, after, !before.exists(), path);
            verify();
            check_system(::renameat(place.fd(), staged.c_str(), place.fd(), place.name.c_str()),
                         "cannot replace", path);
        } catch (...) {
            remove_name(place.fd(), staged);
            throw;
        }
    }
    const auto leads_on = [](const Item& item) {
        return item.type == Type::link || item.type == Type::folder;
    };
    if (leads_on(before) || leads_on(after)) {
        folders_.forget();
    }
}

void Tree::set_attributes(const std::string& path, const Item& before, const Item& after) {
    const Place place = place_to_write(path);
    const bool is_special = before.type == Type::other;
    const UniqueFd file = open(path, is_special ? O_PATH : O_RDONLY | O_NOCTTY);
    struct stat status {};
    check_system(::fstat(file.get(), &status), "cannot look at", path);
    if (const Item now = item_of(status);
        now.type != before.type || !now.has_attributes_of(before)) {
        throw Overtaken{path};
    }
    refuse_planted_name(*place.folder, status, path);
    const auto set_mode = [&](mode_t mode) {
        check_system(is_special ? ::chmod(fmt::format("/proc/self/fd/{}", file.get()).c_str(), mode)
                                : ::fchmod(file.get(), mode),
                     "cannot set the mode of", path);
    };
    if (before.owner != after.owner || before.group != after.group) {
        const auto extended =
            before.type == Type::file ? read_extended(file.get(), path) : before.extended;
        // In between, nobody has a right that they have neither before nor after.
        set_mode(before.mode & after.mode);
        check_system(::fchownat(file.get(), "", after.owner, after.group, AT_EMPTY_PATH),
                     "cannot set the owner of", path);
        if (const auto rights = extended.find("security.capability"); rights != extended.end()) {
            check_system(::fsetxattr(file.get(), rights->first.c_str(), rights->second.data(),
                                     rights->second.size(), 0),
                         "cannot keep the capabilities of", path);
        }
    }
    set_mode(after.mode);
    folders_.forget();
}

void Tree::write_private(const std::string& path, std::string_view content) {
    make_folders(parent_folder(path), 0700);
    replace(path, look(path, Depth::content),
            {Type::file, 0600, ::geteuid(), ::getegid(), std::string{content}});
}

void Tree::make_folders(const std::string& path, mode_t mode) {
    if (folders_.find(path)) {
        return;
    }
    make_folders(parent_folder(path), 0755);
    const Place place = place_to_write(path);
    const mode_t mask = ::umask(0);
    const int result = ::mkdirat(place.fd(), place.name.c_str(), mode);
    const int code = errno;
    ::umask(mask);
    folders_.forget();
    if (result != 0 && (code != EEXIST || !folders_.find(path))) {
        throw SystemError{"cannot make " + path, code};
    }
}

void Tree::remove_all(const std::string& path) {
    if (const Place place = place_of(path); place.folder) {
        remove_tree(outside(path_in(place.folder->path, place.name)));
        folders_.forget();
    }
}

void Tree::remove_leftover(const std::string& path) {
    if (const Place place = place_of(path); place.folder) {
        remove_name(place.fd(), staging_name(place.name));
    }
}

void Tree::flush() {
    for (const std::string& path : std::exchange(touched_, {})) {
        if (folders_.find(path)) {
            const UniqueFd folder = open(path, O_RDONLY | O_DIRECTORY);
            check_system(::fsync(folder.get()) == 0 || errno == EINVAL ? 0 : -1, "cannot write",
                         path);
        }
    }
}

}  // namespace cairn::sync
