// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/store_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/error.hpp"
#include "common/paths.hpp"
#include "image/records.hpp"

namespace cairn::image {
namespace {

constexpr std::string_view header = "cairn-image-store 1";

struct Folder {
    std::string_view name;
    mode_t mode;
    bool holds_data;
};

constexpr std::array folders{Folder{"objects", 0700, true}, Folder{"images", 0700, true},
                             Folder{"tmp", 0700, false}, Folder{"releases", 0755, false}};
constexpr std::array<std::string_view, 2> locks{"store.lock", "names.lock"};

struct stat status_of(const std::string& path) {
    struct stat status {};
    check_system(::stat(path.c_str(), &status), "cannot look at", path);
    return status;
}

void check_owner(const std::string& path) {
    if (const uid_t owner = status_of(path).st_uid; owner != ::geteuid()) {
        throw Error{fmt::format("{} belongs to uid {}, and only its owner may change a store", path,
                                owner)};
    }
}

void take_folder(const std::string& path, mode_t mode) {
    make_folders(path, mode);
    check_owner(path);
    check_system(::chmod(path.c_str(), mode), "cannot set the mode of", path);
}

std::vector<std::string> list_but_lost_and_found(const std::string& folder) {
    std::vector<std::string> names = list_folder(folder);
    std::erase(names, "lost+found");
    return names;
}

/// The first thing in the folder that set_up_store has not made. gc would empty a stranger's tmp.
std::optional<std::string> foreign_file(const std::string& path) {
    for (const std::string& name : list_but_lost_and_found(path)) {
        if (std::ranges::find(folders, name, &Folder::name) != folders.end()) {
            if (const auto inside = list_but_lost_and_found(path_in(path, name)); !inside.empty()) {
                return path_in(name, inside.front());
            }
        } else if (std::ranges::find(locks, name) == locks.end() &&
                   !name.starts_with("format.new-")) {
            return name;
        }
    }
    return std::nullopt;
}

}  // namespace

bool is_store(const std::string& path) {
    return exists(path_in(path, "format"));
}

void check_may_become_store(const std::string& path) {
    // Another command may have made the store meanwhile, and begun to fill it.
    if (const auto found = foreign_file(path); found && !is_store(path)) {
        throw UsageError{fmt::format("{} is not an image store, and not empty: it holds {}", path,
                                     quote(*found))};
    }
}

void set_up_store(const std::string& path) {
    take_folder(path, 0755);
    for (const Folder& folder : folders) {
        take_folder(path_in(path, folder.name), folder.mode);
    }
    restore_empty_parts(path);
    write_file_atomically(path_in(path, "format"), fmt::format("{}\n", header));
}

void check_store(const std::string& path) {
    const std::string format = path_in(path, "format");
    const std::string text = read_file(format);
    RecordReader{text, header, format}.next_line();
    for (const Folder& folder : folders) {
        if (const std::string part = path_in(path, folder.name);
            folder.holds_data && ::access(part.c_str(), F_OK) != 0) {
            check_system(-1, "the store is damaged: cannot find", part);
        }
    }
    const uid_t owner = status_of(path).st_uid;
    if (const std::string objects = path_in(path, "objects");
        owner != ::geteuid() && ::faccessat(AT_FDCWD, objects.c_str(), R_OK, AT_EACCESS) != 0) {
        throw Error{fmt::format("{} belongs to uid {}, and others may read only its releases", path,
                                owner)};
    }
}

void check_may_change_store(const std::string& path) {
    check_owner(path);
    if ((status_of(path).st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        throw Error{
            fmt::format("others than its owner may write to {0}; run chmod go-w {0}", path)};
    }
}

void restore_empty_parts(const std::string& path) {
    if (status_of(path).st_uid != ::geteuid() || ::access(path.c_str(), W_OK) != 0) {
        return;
    }
    for (const Folder& folder : folders) {
        if (!folder.holds_data) {
            make_folders(path_in(path, folder.name), folder.mode);
        }
    }
    for (const std::string_view name : locks) {
        if (const std::string lock = path_in(path, name); !exists(lock)) {
            open_file(lock, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
        }
    }
}

}  // namespace cairn::image
