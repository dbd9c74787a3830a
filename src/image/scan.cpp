// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/scan.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include <algorithm>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/parallel.hpp"

namespace cairn::image {
namespace {

using Status = struct statx;
/// The device and the inode.
using Identity = std::pair<dev_t, std::uint64_t>;

/// `name` may be empty for `folder` itself. `shown` is for messages.
Status status_at(int folder, const std::string& name, std::string_view shown) {
    Status status{};
    check_system(
        ::statx(folder, name.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH,
                STATX_BASIC_STATS, &status),
        "cannot look at", shown);
    return status;
}

Identity identity(const Status& status) {
    return {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino};
}

Timestamp modified(const Status& status) {
    return {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec};
}

class Scanner {
  public:
    Scanner(const std::string& tree, const ScanOptions& options, const Observer& observer)
        : tree_{tree == "/" ? "" : without_trailing_slashes(tree)},
          root_{open_file(tree, O_RDONLY | O_DIRECTORY)},
          options_{&options},
          observer_{&observer} {}

    void leave_out(const std::string& store) {
        if (exists(store)) {
            store_ = identity(status_at(open_file(store, O_PATH).get(), "", store));
        }
    }

    void list() {
        const Status root = status_at(root_.get(), "", shown("/"));
        if (identity(root) == store_) {
            throw UsageError{shown("/") + " is the store itself"};
        }
        add(root_.get(), ".", "/", root);
        for (std::vector<std::string> pending{"/"}; !pending.empty();) {
            const std::string path = std::move(pending.back());
            pending.pop_back();
            list_directory(path, pending);
            observer_->progress("Listing", entries_.size(), 0);
        }
        observer_->progress("Listing", entries_.size(), entries_.size());
    }

    void store_contents(Transaction& transaction) {
        for_each_in_parallel(files_.size(), "Storing", *observer_, [&](std::size_t index) {
            Entry& entry = entries_[files_[index].first];
            const std::string name = shown(entry.path);
            const UniqueFd folder = open_folder_below(root_.get(), parent_folder(entry.path));
            const UniqueFd file{
                check_system(::openat(folder.get(), last_part(entry.path).c_str(),
                                      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC),
                             "cannot open", name)};
            entry.content = transaction.add_file(file.get(), entry.content.size, name);
            const Status after = status_at(file.get(), "", name);
            if (identity(after) != files_[index].second || after.stx_size != entry.content.size ||
                modified(after) != entry.mtime) {
                throw Error{name + " changed while it was read"};
            }
        });
        for (Entry& entry : entries_) {
            if (entry.link_group != 0) {
                entry.content = entries_[entry.link_group - 1].content;
            }
        }
    }

    std::vector<Entry> take_entries() { return std::move(entries_); }

  private:
    [[nodiscard]] std::string shown(const std::string& path) const { return quote(tree_ + path); }

    [[nodiscard]] bool is_excluded(const std::string& path, const std::string& name) const {
        return std::ranges::any_of(options_->excludes, [&](const std::string& given) {
            std::string pattern = without_trailing_slashes(given);
            if (pattern.find('/') == std::string::npos) {
                return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
            }
            pattern.erase(0, pattern.starts_with("./") ? 2 : pattern.find_first_not_of('/'));
            return ::fnmatch(pattern.c_str(), path.c_str() + 1, FNM_PATHNAME) == 0;
        });
    }

    static bool is_mount_point(const Status& status, const Status& parent) {
        if ((status.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) != 0) {
            return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
        }
        return identity(status).first != identity(parent).first;
    }

    void list_directory(const std::string& directory, std::vector<std::string>& pending) {
        const std::string name_shown = shown(directory);
        const UniqueFd folder = open_folder_below(root_.get(), directory);
        const Status parent = status_at(folder.get(), "", name_shown);
        UniqueFd readable{check_system(::openat(folder.get(), ".", O_RDONLY | O_CLOEXEC),
                                       "cannot list", name_shown)};
        for (const std::string& name : list_folder(std::move(readable), name_shown)) {
            const std::string path = path_in(directory, name);
            if (is_excluded(path, name)) {
                continue;
            }
            const Status status = status_at(folder.get(), name, shown(path));
            if (identity(status) == store_) {
                observer_->warn(shown(path) + " is the store itself, and is left out");
                continue;
            }
            add(folder.get(), name, path, status);
            if (!S_ISDIR(status.stx_mode)) {
                continue;
            }
            if (options_->cross_mounts || !is_mount_point(status, parent)) {
                pending.push_back(path);
            } else {
                observer_->warn(shown(path) + " is a mount point, and is recorded as empty");
            }
        }
    }

    void add(int folder, const std::string& name, const std::string& path, const Status& status) {
        const auto kind = kind_of_mode(status.stx_mode);
        if (!kind) {
            observer_->warn(shown(path) + " is a socket, and is left out");
            return;
        }
        if (entries_.size() == most_entries) {
            throw Error{fmt::format("{} has more than {} entries", shown("/"), most_entries)};
        }
        Entry entry{.path = path,
                    .kind = *kind,
                    .mode = status.stx_mode & 07777U,
                    .uid = status.stx_uid,
                    .gid = status.stx_gid,
                    .mtime = modified(status),
                    .device_major = status.stx_rdev_major,
                    .device_minor = status.stx_rdev_minor};
        if (kind != Kind::directory && status.stx_nlink > 1) {
            entry.link_group = groups_.emplace(identity(status), entries_.size() + 1).first->second;
        }
        if (entry.link_group != 0 && entry.link_group <= entries_.size()) {
            entry = entries_[entry.link_group - 1];
            entry.path = path;
        } else {
            read_xattrs(path_at(folder, name), entry);
            if (kind == Kind::file) {
                entry.content.size = status.stx_size;
                files_.emplace_back(entries_.size(), identity(status));
            } else if (kind == Kind::symlink) {
                entry.target = read_link(folder, name).value_or("");
            }
        }
        check_entry(entry);
        entries_.push_back(std::move(entry));
    }

    void read_xattrs(const std::string& place, Entry& entry) {
        const auto filled = [&](ssize_t size) {
            if (const int code = errno; size < 0) {
                throw SystemError{fmt::format("cannot read the extended attributes of {} as {}",
                                              shown(entry.path), quote(place)),
                                  code};
            }
            return buffer_.substr(0, static_cast<std::size_t>(size));
        };
        // Asked for the size alone, the kernel needs no buffer of its own.
        const ssize_t size = ::llistxattr(place.c_str(), nullptr, 0);
        if (size == 0 || (size < 0 && errno == ENOTSUP)) {
            return;
        }
        const std::string names =
            filled(::llistxattr(place.c_str(), buffer_.data(), buffer_.size()));
        for (const std::string_view name : split(names, '\0')) {
            if (!name.empty()) {
                const std::string key{name};
                entry.xattrs[key] =
                    filled(::lgetxattr(place.c_str(), key.c_str(), buffer_.data(), buffer_.size()));
            }
        }
    }

    std::string tree_;
    UniqueFd root_;
    const ScanOptions* options_;
    const Observer* observer_;
    std::optional<Identity> store_;
    std::string buffer_ = std::string(XATTR_SIZE_MAX, '\0');
    std::vector<Entry> entries_;
    /// A link group is one more than the index of the name that was found first.
    std::map<Identity, std::uint64_t> groups_;
    /// The index of each regular file's first name.
    std::vector<std::pair<std::size_t, Identity>> files_;
};

}  // namespace

Manifest scan_tree(const std::string& tree, Transaction& transaction, const ScanOptions& options) {
    Scanner scanner{tree, options, transaction.store().observer()};
    scanner.leave_out(transaction.store().path());
    scanner.list();
    scanner.store_contents(transaction);
    return Manifest{scanner.take_entries()};
}

std::vector<Entry> list_tree(const std::string& tree, const ScanOptions& options,
                             const Observer& observer) {
    Scanner scanner{tree, options, observer};
    scanner.list();
    return scanner.take_entries();
}

}  // namespace cairn::image
