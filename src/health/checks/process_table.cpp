// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/checks/process_table.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::health::checks {
namespace {

/// The entries of an open folder whose names are numbers.
std::vector<int> numbered_entries(int folder) {
    std::vector<int> numbers;
    alignas(dirent64) std::array<char, 32768> buffer;
    for (ssize_t size = 0; (size = ::getdents64(folder, buffer.data(), buffer.size())) > 0;) {
        for (const char* at = buffer.data(); at < buffer.data() + size;) {
            const auto* const entry = reinterpret_cast<const dirent64*>(at);
            if (const auto number = parse_integer<int>(entry->d_name)) {
                numbers.push_back(*number);
            }
            at += entry->d_reclen;
        }
    }
    return numbers;
}

bool means_gone(int error) {
    return error == ENOENT || error == ESRCH;
}

/// proc(5) describes the line.
Process parse_status(std::string_view text, pid_t pid, uid_t user) {
    // The name is the user's to choose, and may hold spaces and parentheses.
    const auto open = text.find('(');
    const auto close = text.rfind(')');
    std::string_view rest = trim(text.substr(close + 1));
    enum Field { state, parent, session = 3, utime = 11, stime, start = 19, vsize, rss, count };
    std::array<std::string_view, count> fields;
    for (std::string_view& field : fields) {
        field = rest.substr(0, rest.find(' '));
        rest.remove_prefix(std::min(rest.size(), field.size() + 1));
    }
    if (open >= close || close == std::string_view::npos || fields[start].empty()) {
        throw Error{fmt::format("/proc/{}/stat is not in the kernel's format", pid)};
    }
    const auto number = [&](Field field) {
        return parse_integer<std::uint64_t>(fields[field]).value_or(0);
    };
    static const auto page_kb = static_cast<std::uint64_t>(::getpagesize()) / 1024;
    return {.pid = pid,
            .parent = static_cast<pid_t>(number(parent)),
            .session = static_cast<pid_t>(number(session)),
            .user = user,
            .state = fields[state].front(),
            .name = std::string{text.substr(open + 1, close - open - 1)},
            .started = number(start),
            .cpu_time = number(utime) + number(stime),
            .virtual_kb = number(vsize) / 1024,
            .resident_kb = number(rss) * page_kb};
}

ino_t inode_at(int folder, const char* path) {
    struct stat status {};
    return ::fstatat(folder, path, &status, 0) == 0 ? status.st_ino : 0;
}

}  // namespace

std::string ListedProcess::path(std::string_view file) const {
    return std::to_string(pid_).append("/").append(file);
}

std::string ListedProcess::read(std::string_view file) const {
    const UniqueFd opened{::openat(proc_, path(file).c_str(), O_RDONLY | O_CLOEXEC)};
    std::array<char, 4096> buffer;
    const ssize_t size = opened ? ::read(opened.get(), buffer.data(), buffer.size()) : -1;
    if (const int error = errno; size < 0 && !means_gone(error)) {
        throw SystemError{"cannot read /proc/" + path(file), error};
    }
    return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

ino_t ListedProcess::inode(std::string_view file) const {
    return inode_at(proc_, path(file).c_str());
}

std::optional<uid_t> ListedProcess::user() {
    // The folder shows the effective user even where the files in it are root's.
    struct stat folder {};
    if (!user_ && ::fstatat(proc_, std::to_string(pid_).c_str(), &folder, 0) == 0) {
        user_ = folder.st_uid;
    }
    return user_;
}

const std::optional<Process>& ListedProcess::status() {
    if (!has_status_) {
        const std::string text = read("stat");
        if (const auto owner = user(); owner && !text.empty()) {
            status_ = parse_status(text, pid_, *owner);
        }
        has_status_ = true;
    }
    return status_;
}

std::optional<uid_t> ListedProcess::real_user() const {
    const std::string text = read("status");
    const auto line = text.find("\nUid:");
    const auto words = split_words(std::string_view{text}.substr(std::min(line, text.size())));
    return words.size() < 2 ? std::nullopt : parse_integer<uid_t>(words[1]);
}

const std::string& ListedProcess::name() {
    if (status_) {
        return status_->name;
    }
    return name_ ? *name_ : name_.emplace(trim(read("comm")));
}

const std::string& ListedProcess::command_line() {
    if (command_line_) {
        return *command_line_;
    }
    std::string line;
    for (const char letter : read("cmdline")) {
        if (static_cast<unsigned char>(letter) > ' ') {
            line += letter;
        } else if (!line.empty() && line.back() != ' ') {
            line += ' ';
        }
    }
    return command_line_.emplace(line.empty() ? "[" + name() + "]" : std::string{trim(line)});
}

std::string ListedProcess::program() {
    const std::string& line = command_line();
    return line.substr(0, line.find(' '));
}

bool ListedProcess::is_running() {
    const auto& now = status();
    // The first thread is also a zombie if it has ended before the others.
    return now && now->state != 'X' &&
           (now->state != 'Z' ||
            numbered_entries(
                UniqueFd{::openat(proc_, path("task").c_str(), O_RDONLY | O_CLOEXEC)}.get())
                    .size() > 1);
}

bool ListedProcess::is_this_program() const {
    struct stat own {};
    struct stat other {};
    return ::fstatat(proc_, "self/exe", &own, 0) == 0 &&
           ::fstatat(proc_, path("exe").c_str(), &other, 0) == 0 && own.st_ino == other.st_ino &&
           own.st_dev == other.st_dev;
}

std::vector<ino_t> ListedProcess::sockets() const {
    const UniqueFd folder{::openat(proc_, path("fd").c_str(), O_RDONLY | O_CLOEXEC)};
    if (const int error = errno; !folder && !means_gone(error)) {
        throw SystemError{"cannot read /proc/" + path("fd"), error};
    }
    std::vector<ino_t> inodes;
    if (!folder) {
        return inodes;
    }
    for (const int fd : numbered_entries(folder.get())) {
        // Unlike stat, this does not wait for the file system of an open file.
        std::array<char, 64> target{};
        constexpr std::string_view prefix = "socket:[";
        if (::readlinkat(folder.get(), std::to_string(fd).c_str(), target.data(),
                         target.size() - 1) > 0 &&
            std::string_view{target.data()}.starts_with(prefix)) {
            inodes.push_back(std::strtoull(target.data() + prefix.size(), nullptr, 10));
        }
    }
    return inodes;
}

ProcessTable::ProcessTable(const Node& node)
    : proc_{open_file(node.surroundings().proc, O_RDONLY | O_DIRECTORY)} {
    std::vector<pid_t> pids = numbered_entries(proc_.get());
    listed_at_ = ticks_since_boot();
    std::sort(pids.begin(), pids.end());
    all_.reserve(pids.size());
    for (const pid_t pid : pids) {
        all_.emplace_back(proc_.get(), pid);
    }
    const ino_t own_host = inode_at(proc_.get(), "self/ns/uts");
    own_host_ = own_host == inode_at(proc_.get(), "1/ns/uts") ? 0 : own_host;
}

ListedProcess* ProcessTable::find(pid_t pid) {
    const auto found = std::partition_point(
        all_.begin(), all_.end(), [&](const ListedProcess& listed) { return listed.pid() < pid; });
    return found != all_.end() && found->pid() == pid ? &*found : nullptr;
}

bool ProcessTable::is_on_this_node(const ListedProcess& process) const {
    const ino_t host = own_host_ == 0 ? 0 : process.inode("ns/uts");
    return host == 0 || host == own_host_;
}

bool ProcessTable::has_ended(const ListedProcess& process) const {
    ListedProcess now = process.again();
    const auto& status = now.status();
    return !status || status->started > listed_at_ || !now.is_running();
}

std::optional<std::string> ProcessTable::kill(const ListedProcess& process) const {
    if (process.pid() == 1 || process.is_this_program()) {
        return "the check depends on it";
    }
    // The open folder stands for this process even if its id is used again.
    const UniqueFd folder{
        ::openat(proc_.get(), std::to_string(process.pid()).c_str(), O_RDONLY | O_CLOEXEC)};
    if (has_ended(process) ||
        ::syscall(SYS_pidfd_send_signal, folder.get(), SIGKILL, nullptr, 0) == 0 ||
        (errno == ENOSYS && ::kill(process.pid(), SIGKILL) == 0) || errno == ESRCH) {
        return std::nullopt;
    }
    return std::strerror(errno);
}

std::optional<std::string> ProcessTable::renice(const ListedProcess& process, int nice) const {
    if (process.pid() == 1 || process.is_this_program()) {
        return "the check depends on it";
    }
    if (has_ended(process) ||
        ::setpriority(PRIO_PROCESS, static_cast<id_t>(process.pid()), nice) == 0) {
        return std::nullopt;
    }
    return std::strerror(errno);
}

bool is_owned_by(Node& node, ListedProcess& process, const std::optional<Mask>& owner) {
    if (!owner) {
        return true;
    }
    const auto user = process.user();
    const auto number = parse_integer<uid_t>(owner->text());
    return user && (number ? user == number : owner->matches(node.user_name(*user)));
}

std::string describe(Node& node, ListedProcess& process) {
    return fmt::format("{} pid {} of {}", quote(process.program()), process.pid(),
                       node.user_name(process.user().value_or(0)));
}

std::uint64_t ticks_per_second() {
    return static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK));
}

std::uint64_t ticks_since_boot() {
    timespec up{};
    ::clock_gettime(CLOCK_BOOTTIME, &up);
    return static_cast<std::uint64_t>(up.tv_sec) * ticks_per_second() +
           static_cast<std::uint64_t>(up.tv_nsec) * ticks_per_second() / 1'000'000'000;
}

}  // namespace cairn::health::checks
