// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/paths.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <tuple>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

/// Only root can empty a read-only folder.
void open_folders_to_owner(const std::filesystem::path& path) {
    namespace fs = std::filesystem;
    std::error_code failure;
    if (!fs::is_directory(fs::symlink_status(path, failure))) {
        return;
    }
    ::fchmodat(AT_FDCWD, path.c_str(), 0700, AT_SYMLINK_NOFOLLOW);
    for (fs::directory_iterator item{path, failure}; !failure && item != fs::directory_iterator{};
         item.increment(failure)) {
        open_folders_to_owner(item->path());
    }
}

std::error_code try_to_remove(const std::string& path) {
    std::error_code failure;
    std::filesystem::remove_all(path, failure);
    if (failure == std::errc::permission_denied && ::geteuid() != 0) {
        open_folders_to_owner(path);
        std::filesystem::remove_all(path, failure);
    }
    return failure;
}

}  // namespace

std::string path_in(std::string_view folder, std::string_view name) {
    return fmt::format("{}/{}", folder == "/" ? "" : folder, name);
}

std::string last_part(std::string_view path) {
    return std::string{path.substr(path.rfind('/') + 1)};
}

std::string without_trailing_slashes(std::string path) {
    while (path.size() > 1 && path.ends_with('/')) {
        path.pop_back();
    }
    return path;
}

std::string path_at(int folder, std::string_view name) {
    return fmt::format("/proc/self/fd/{}/{}", folder, name);
}

std::string PathWalk::next() {
    std::string part = std::move(reversed_.back());
    reversed_.pop_back();
    return part;
}

bool PathWalk::follow(std::string_view target) {
    constexpr int most_links = 40;
    prepend(target);
    return ++links_ <= most_links;
}

void PathWalk::prepend(std::string_view path) {
    const auto parts = split(path, '/');
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
        if (!part->empty() && *part != ".") {
            reversed_.emplace_back(*part);
        }
    }
}

UniqueFd open_folder_below(int root, std::string_view path) {
    open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                 .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    const std::string relative = fmt::format("./{}", path);
    UniqueFd folder{
        static_cast<int>(::syscall(SYS_openat2, root, relative.c_str(), &how, sizeof how))};
    if (folder) {
        return folder;
    }
    // Linux before 5.6 has no openat2, and some containers forbid it.
    PathWalk walk{path};
    do {
        const std::string part = walk.done() ? "." : walk.next();
        const int next = ::openat(folder ? folder.get() : root, part.c_str(),
                                  O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (const int code = errno; next < 0) {
            throw SystemError{"cannot enter " + quote(path), code};
        }
        folder.reset(next);
    } while (!walk.done());
    return folder;
}

std::optional<std::string> read_link(int folder, const std::string& name) {
    std::array<char, PATH_MAX> target;
    const ssize_t size = ::readlinkat(folder, name.c_str(), target.data(), target.size());
    if (size < 0) {
        return std::nullopt;
    }
    return std::string{target.data(), static_cast<std::size_t>(size)};
}

std::optional<std::string> read_trusted_link(int folder, const std::string& name,
                                             std::string_view shown) {
    // Judges the open link, so that it cannot be swapped between the test and the read.
    const UniqueFd link{::openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    struct stat status {};
    if (!link || ::fstat(link.get(), &status) != 0 || !S_ISLNK(status.st_mode)) {
        return std::nullopt;
    }
    if (status.st_uid != 0 && status.st_uid != ::geteuid()) {
        throw Error{fmt::format("cannot trust the link {}: it belongs to uid {}", quote(shown),
                                status.st_uid)};
    }
    return read_link(link.get(), "");
}

bool exists(const std::string& path) {
    struct stat status {};
    const int result = ::lstat(path.c_str(), &status);
    if (result < 0 && errno != ENOENT) {
        check_system(result, "cannot look for", path);
    }
    return result == 0;
}

std::vector<std::string> list_folder(const std::string& path) {
    if (!exists(path)) {
        return {};
    }
    return list_folder(open_file(path, O_RDONLY | O_DIRECTORY), path);
}

std::vector<std::string> list_folder(UniqueFd folder, std::string_view name) {
    const auto close = [](DIR* open) { ::closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> stream{::fdopendir(folder.get()), close};
    check_system(stream ? folder.release() : -1, "cannot list", name);
    std::vector<std::string> names;
    for (;;) {
        errno = 0;
        const dirent* const entry = ::readdir(stream.get());
        if (entry == nullptr) {
            check_system(errno == 0 ? 0 : -1, "cannot list", name);
            std::sort(names.begin(), names.end());
            return names;
        }
        if (const std::string_view found = entry->d_name; found != "." && found != "..") {
            names.emplace_back(found);
        }
    }
}

void make_folders(const std::string& path, std::optional<mode_t> mode) {
    // On NFS, mkdir may refuse a folder that exists with another error than EEXIST.
    if (struct stat status{}; ::lstat(path.c_str(), &status) == 0) {
        return;
    }
    if (errno == ENOENT && parent_folder(path) != path) {
        make_folders(parent_folder(path), mode);
    }
    const int result = ::mkdir(path.c_str(), mode.value_or(0755));
    if (result < 0 && errno == EEXIST) {
        return;
    }
    check_system(result, "cannot make", path);
    if (mode) {
        check_system(::chmod(path.c_str(), *mode), "cannot set the mode of", path);
        sync_path(parent_folder(path));
    }
}

void sync_path(const std::string& path) {
    check_system(::fsync(open_file(path, O_RDONLY).get()), "cannot write", path);
}

void move_into_place(const std::string& from, const std::string& to) {
    check_system(::rename(from.c_str(), to.c_str()), "cannot write", to);
    sync_path(parent_folder(to));
}

void close_written(UniqueFd file, std::string_view name) {
    check_system(::close(file.release()), "cannot write", name);
}

void remove_tree(const std::string& path) {
    if (const std::error_code failure = try_to_remove(path)) {
        throw SystemError{"cannot remove " + path, failure.value()};
    }
}

std::uint64_t tree_bytes(const std::string& path) {
    struct stat status {};
    check_system(::lstat(path.c_str(), &status), "cannot look at", path);
    std::uint64_t sum = S_ISREG(status.st_mode) ? static_cast<std::uint64_t>(status.st_size) : 0;
    if (S_ISDIR(status.st_mode)) {
        for (const std::string& name : list_folder(path)) {
            sum += tree_bytes(path_in(path, name));
        }
    }
    return sum;
}

WorkFolder::WorkFolder(const std::string& prefix) : path_{prefix + "XXXXXX"} {
    const std::string parent = parent_folder(prefix);
    check_system(::mkdtemp(path_.data()) == nullptr ? -1 : 0, "cannot make a folder in", parent);
}

WorkFolder::~WorkFolder() {
    std::ignore = try_to_remove(path_);
}

}  // namespace cairn
