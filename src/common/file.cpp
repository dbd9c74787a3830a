// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "common/error.hpp"

namespace cairn {

void UniqueFd::reset(int fd) noexcept {
    if (fd_ >= 0) {
        ::close(fd_);
    }
    fd_ = fd;
}

Pipe make_pipe() {
    std::array<int, 2> ends{};
    check_system(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    return {UniqueFd{ends[0]}, UniqueFd{ends[1]}};
}

UniqueFd open_file(const std::string& path, int flags, mode_t mode) {
    return UniqueFd{
        check_system(::open(path.c_str(), flags | O_CLOEXEC, mode), "cannot open", path)};
}

std::string read_all(int fd, std::string_view name, std::size_t limit) {
    std::string data;
    std::array<char, 16384> buffer;
    for (;;) {
        const int count = check_system(TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size())),
                                       "cannot read", name);
        if (count == 0) {
            return data;
        }
        data.append(buffer.data(), static_cast<std::size_t>(count));
        if (data.size() > limit) {
            throw UsageError{
                fmt::format("cannot read {}: it is larger than {} bytes", name, limit)};
        }
    }
}

std::string read_file(const std::string& path, std::size_t limit) {
    const UniqueFd file = open_file(path, O_RDONLY | O_NONBLOCK);
    check_system(::fcntl(file.get(), F_SETFL, 0), "cannot read", path);
    return read_all(file.get(), path, limit);
}

std::optional<std::string> read_file_if_present(const std::string& path, std::size_t limit) {
    // A process's first exception takes as long as a dozen health checks.
    if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
        return std::nullopt;
    }
    try {
        return read_file(path, limit);
    } catch (const SystemError& error) {
        if (error.code() == ENOENT) {
            return std::nullopt;
        }
        throw;
    }
}

void write_all(int fd, std::string_view data, std::string_view name) {
    while (!data.empty()) {
        data.remove_prefix(static_cast<std::size_t>(check_system(
            TEMP_FAILURE_RETRY(::write(fd, data.data(), data.size())), "cannot write", name)));
    }
}

void write_file_atomically(const std::string& path, std::string_view data, mode_t mode) {
    std::string temporary = path + ".new-XXXXXX";
    const UniqueFd file{
        check_system(::mkostemp(temporary.data(), O_CLOEXEC), "cannot write", path)};
    try {
        write_all(file.get(), data, path);
        check_system(::fchmod(file.get(), mode), "cannot set the mode of", path);
        check_system(::fsync(file.get()), "cannot write", path);
        check_system(::rename(temporary.c_str(), path.c_str()), "cannot replace", path);
    } catch (...) {
        ::unlink(temporary.c_str());
        throw;
    }
    const std::string folder = parent_folder(path);
    check_system(::fsync(open_file(folder, O_RDONLY | O_DIRECTORY).get()), "cannot write", folder);
}

ScratchFolder::ScratchFolder(std::string_view prefix) {
    const char* const set = std::getenv("TMPDIR");
    const std::string base = set != nullptr && *set == '/' ? set : "/tmp";
    path_ = fmt::format("{}/{}.XXXXXX", base, prefix);
    check_system(::mkdtemp(path_.data()) == nullptr ? -1 : 0, "cannot make a folder in", base);
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string absolute_path_of(const std::string& path) {
    std::error_code gone;
    return path.starts_with('/') ? path : (std::filesystem::current_path(gone) / path).string();
}

std::string parent_folder(std::string_view path) {
    const auto slash = path.rfind('/');
    if (slash == std::string_view::npos) {
        return ".";
    }
    return std::string{path.substr(0, slash == 0 ? 1 : slash)};
}

}  // namespace cairn
