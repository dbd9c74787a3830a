// SPDX-License-Identifier: GPL-2.0-or-later
// File descriptors with an owner, bounded reads and atomic writes.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace cairn {

class UniqueFd {
  public:
    UniqueFd() = default;
    explicit UniqueFd(int fd) noexcept : fd_{fd} {}
    UniqueFd(UniqueFd&& other) noexcept : fd_{other.release()} {}
    UniqueFd& operator=(UniqueFd&& other) noexcept {
        reset(other.release());
        return *this;
    }
    UniqueFd(const UniqueFd&) = delete;
    UniqueFd& operator=(const UniqueFd&) = delete;
    ~UniqueFd() { reset(); }

    [[nodiscard]] int get() const noexcept { return fd_; }
    explicit operator bool() const noexcept { return fd_ >= 0; }
    int release() noexcept { return std::exchange(fd_, -1); }
    void reset(int fd = -1) noexcept;

  private:
    int fd_ = -1;
};

/// Both ends close on exec.
struct Pipe {
    UniqueFd reader;
    UniqueFd writer;
};
Pipe make_pipe();

/// open(2) with O_CLOEXEC added.
UniqueFd open_file(const std::string& path, int flags, mode_t mode = 0);

constexpr std::size_t default_read_limit = std::size_t{16} << 20;

/// Reads to the end of `fd`. More than `limit` bytes is an Error that names `name`.
std::string read_all(int fd, std::string_view name, std::size_t limit = default_read_limit);

/// A named pipe that nobody writes to reads as empty instead of blocking.
std::string read_file(const std::string& path, std::size_t limit = default_read_limit);

/// As read_file, but a file that does not exist gives nothing.
std::optional<std::string> read_file_if_present(const std::string& path,
                                                std::size_t limit = default_read_limit);

void write_all(int fd, std::string_view data, std::string_view name);

/// Replaces `path` so that, after a crash at any point, it holds either the old or the new data.
void write_file_atomically(const std::string& path, std::string_view data, mode_t mode = 0644);

/// A new folder under $TMPDIR, removed with all that it holds when the object ends.
class ScratchFolder {
  public:
    explicit ScratchFolder(std::string_view prefix);
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    [[nodiscard]] const std::string& path() const noexcept { return path_; }

  private:
    std::string path_;
};

/// A relative path with the working directory before it. No file is looked at.
std::string absolute_path_of(const std::string& path);

/// The folder part of a path: "/etc" for "/etc/x", "." for "x".
std::string parent_folder(std::string_view path);

}  // namespace cairn
