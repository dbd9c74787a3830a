// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/tree_writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::image {
namespace {

int check(long result, std::string_view action, const Entry& entry) {
    if (const int code = errno; result < 0) {
        const bool needs_root = code == EPERM && ::geteuid() != 0;
        throw SystemError{fmt::format("cannot {} {}{}", action, quote(entry.path),
                                      needs_root ? " without root" : ""),
                          code};
    }
    return static_cast<int>(result);
}

/// Applies to the open file `fd`, or to `name` in the folder `fd` if there is a name.
/// The order matters: chown clears set-uid bits and capabilities, and an ACL changes the mode.
void set_metadata(int fd, const std::string& name, const Entry& entry) {
    const bool open = name.empty();
    check(::fchownat(fd, name.c_str(), entry.uid, entry.gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH),
          "set the owner of", entry);
    // Backwards, so that user.* comes before an ACL can take away the right to write.
    for (auto xattr = entry.xattrs.rbegin(); xattr != entry.xattrs.rend(); ++xattr) {
        const auto& [key, value] = *xattr;
        const std::string action = fmt::format("set the attribute {} of", quote(key));
        const std::string place = path_at(fd, name);
        check(open ? ::fsetxattr(fd, key.c_str(), value.data(), value.size(), 0)
                   : ::lsetxattr(place.c_str(), key.c_str(), value.data(), value.size(), 0),
              action, entry);
    }
    if (entry.kind != Kind::symlink) {
        check(open ? ::fchmod(fd, entry.mode)
                   : ::fchmodat(fd, name.c_str(), entry.mode, AT_SYMLINK_NOFOLLOW),
              "set the mode of", entry);
    }
    const timespec time{entry.mtime.seconds, entry.mtime.nanoseconds};
    const std::array<timespec, 2> times{time, time};
    check(open ? ::futimens(fd, times.data())
               : ::utimensat(fd, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW),
          "set the time of", entry);
}

void write_bytes(int fd, const Entry& entry, const Source& source) {
    const std::string name = quote(entry.path);
    const std::uint64_t size = entry.content.size;
    std::uint64_t position = 0;
    const auto sink = [&](std::uint64_t offset, std::string_view data) {
        if (offset < position || offset > size || data.size() > size - offset) {
            throw Error{name + ": its pieces overlap, or lie beyond its size"};
        }
        if (offset != position) {
            check(::lseek(fd, static_cast<off_t>(offset), SEEK_SET), "write", entry);
        }
        write_all(fd, data, name);
        position = offset + data.size();
    };
    if (source) {
        source(sink);
    }
    if (position < size) {
        check(::ftruncate(fd, static_cast<off_t>(size)), "write", entry);
    }
}

/// Follows symbolic links by hand, since the kernel would follow them out of `root`.
UniqueFd open_or_make_in_root(int root, std::string_view path, bool in_use) {
    const std::string name = quote(path);
    std::vector<UniqueFd> above;
    above.push_back(open_folder_below(root, "/"));
    for (PathWalk walk{path}; !walk.done();) {
        const std::string part = walk.next();
        const int folder = above.back().get();
        if (part == "..") {
            above.resize(std::max<std::size_t>(above.size() - 1, 1));
        } else if (const auto target =
                       in_use ? read_trusted_link(folder, part, part) : read_link(folder, part)) {
            if (!walk.follow(*target)) {
                throw SystemError{"cannot enter " + name, ELOOP};
            }
            above.resize(target->starts_with('/') ? 1 : above.size());
        } else {
            const bool made = ::mkdirat(folder, part.c_str(), 0700) == 0;
            check_system(made || errno == EEXIST ? 0 : -1, "cannot make", name);
            const int flags = (made ? O_RDONLY : O_PATH) | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
            above.emplace_back(
                check_system(::openat(folder, part.c_str(), flags), "cannot enter", name));
            check_system(made ? ::fchmod(above.back().get(), 0755) : 0, "cannot make", name);
        }
    }
    return std::move(above.back());
}

}  // namespace

TreeWriter::TreeWriter(const std::string& folder, Into into)
    : into_{into}, root_{open_file(folder, O_RDONLY | O_DIRECTORY)} {
    if (into == Into::empty_folder) {
        // All that is made below would inherit the default ACL.
        for (const char* const acl : {"system.posix_acl_default", access_acl}) {
            const bool gone =
                ::fremovexattr(root_.get(), acl) == 0 || errno == ENODATA || errno == ENOTSUP;
            check_system(gone ? 0 : -1, "cannot remove the ACL of", folder);
        }
        check_system(::fchown(root_.get(), ::geteuid(), ::getegid()), "cannot take over", folder);
        check_system(::fchmod(root_.get(), 0700), "cannot set the mode of", folder);
    }
}

UniqueFd TreeWriter::open_directory(std::string_view path) const {
    return into_ == Into::empty_folder
               ? open_folder_below(root_.get(), path)
               : open_or_make_in_root(root_.get(), path, into_ == Into::tree_in_use);
}

void TreeWriter::write(const Entry& entry, const Source& source) {
    check_entry(entry);
    if (entry.kind == Kind::directory) {
        write_directory(entry);
        return;
    }
    const UniqueFd parent = open_directory(parent_folder(entry.path));
    const std::string name = last_part(entry.path);
    if (into_ == Into::empty_folder) {
        create(parent.get(), name, entry, source);
    } else {
        const std::string aside = fmt::format(".cairn-new.{}", ::gettid());
        const auto remove_aside = [&] { ::unlinkat(parent.get(), aside.c_str(), 0); };
        try {
            remove_aside();
            create(parent.get(), aside, entry, source);
            check(::renameat(parent.get(), aside.c_str(), parent.get(), name.c_str()), "replace",
                  entry);
        } catch (...) {
            remove_aside();
            throw;
        }
        remove_aside();  // rename leaves both names if they are links to one file.
    }
    if (entry.link_group != 0) {
        const std::lock_guard lock{first_names_mutex_};
        first_names_.emplace(entry.link_group, entry.path);
    }
}

void TreeWriter::write_directory(const Entry& entry) {
    if (entry.path != "/") {
        const UniqueFd parent = open_directory(parent_folder(entry.path));
        const std::string name = last_part(entry.path);
        const int result = ::mkdirat(parent.get(), name.c_str(), 0700);
        if (result == 0 || errno != EEXIST || into_ == Into::empty_folder) {
            check(result, "make", entry);
        } else if (read_link(parent.get(), name)) {
            const UniqueFd target = open_directory(entry.path);
            return;
        } else if (struct stat status{};
                   ::fstatat(parent.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                   !S_ISDIR(status.st_mode)) {
            check(::unlinkat(parent.get(), name.c_str(), 0), "replace", entry);
            check(::mkdirat(parent.get(), name.c_str(), 0700), "make", entry);
        }
    }
    directories_.push_back(entry);
}

std::optional<std::string> TreeWriter::first_name_of(const Entry& entry) {
    const std::lock_guard lock{first_names_mutex_};
    const auto found = first_names_.find(entry.link_group);
    return found == first_names_.end() ? std::nullopt : std::optional{found->second};
}

void TreeWriter::create(int parent, const std::string& name, const Entry& entry,
                        const Source& source) {
    if (const auto first = first_name_of(entry)) {
        const UniqueFd folder = open_directory(parent_folder(*first));
        const std::string first_name = last_part(*first);
        check(::linkat(folder.get(), first_name.c_str(), parent, name.c_str(), 0), "link", entry);
    } else if (entry.kind == Kind::file) {
        UniqueFd file{
            check(::openat(parent, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                  "make", entry)};
        write_bytes(file.get(), entry, source);
        set_metadata(file.get(), "", entry);
        close_written(std::move(file), quote(entry.path));
    } else {
        check(entry.kind == Kind::symlink
                  ? ::symlinkat(entry.target.c_str(), parent, name.c_str())
                  : ::mknodat(parent, name.c_str(), type_bits(entry.kind),
                              makedev(entry.device_major, entry.device_minor)),
              "make", entry);
        set_metadata(parent, name, entry);
    }
}

void TreeWriter::finish() {
    std::stable_sort(directories_.begin(), directories_.end(),
                     [](const Entry& a, const Entry& b) { return path_before(b.path, a.path); });
    for (const Entry& entry : std::exchange(directories_, {})) {
        const UniqueFd place = open_directory(entry.path);
        const UniqueFd folder{
            check(::openat(place.get(), ".", O_RDONLY | O_CLOEXEC), "open", entry)};
        set_metadata(folder.get(), "", entry);
    }
}

}  // namespace cairn::image
