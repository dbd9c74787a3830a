// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/usage/sinks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

std::tm local_time(const UsageEntry& entry) {
    const std::time_t time = entry.time;
    std::tm parts{};
    ::localtime_r(&time, &parts);
    return parts;
}

/// Nothing if someone else has taken the name.
UniqueFd open_own_file(const std::string& path) {
    UniqueFd file{::open(
        path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600)};
    struct stat status {};
    if (file && (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
                 status.st_uid != ::geteuid() || status.st_nlink != 1)) {
        file.reset();
    }
    return file;
}

UniqueFd connect_to(const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.copy(address.sun_path, sizeof address.sun_path - 1) != path.size()) {
        throw SystemError{"cannot connect to " + path, ENAMETOOLONG};
    }
    for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
        UniqueFd socket{::socket(AF_UNIX, type | SOCK_CLOEXEC, 0)};
        if (socket &&
            ::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
            return socket;
        }
    }
    throw SystemError{"cannot connect to " + path, errno};
}

}  // namespace

void append_to_spool(const std::string& folder, const std::vector<UsageEntry>& entries) {
    std::string text;
    for (const auto& entry : entries) {
        text += format_entry(entry) + '\n';
    }
    const std::tm now = local_time(entries.at(0));
    const std::string stem =
        fmt::format("{}/{}-{:02}.{}.{}", folder, now.tm_year + 1900, now.tm_mon + 1, ::geteuid(),
                    percent_encode(entries.at(0).host, "/"));
    UniqueFd file = open_own_file(fmt::format("{}{}", stem, spool_suffix));
    if (!file) {
        std::string unique = fmt::format("{}.XXXXXX{}", stem, spool_suffix);
        file.reset(check_system(::mkostemps(unique.data(), spool_suffix.size(), O_CLOEXEC),
                                "cannot write in", folder));
    }
    // A set-gid spool hands its files to the group that is meant to read them.
    struct stat status {};
    check_system(::stat(folder.c_str(), &status), "cannot write in", folder);
    ::fchmod(file.get(), (status.st_mode & S_ISGID) != 0 ? 0640 : 0600);
    write_all(file.get(), text, stem);
}

void send_to_syslog(const std::string& socket_path, const std::vector<UsageEntry>& entries) {
    const UniqueFd socket = connect_to(socket_path);
    int type = 0;
    socklen_t size = sizeof type;
    ::getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size);
    const std::tm now = local_time(entries.at(0));
    std::array<char, 32> stamp{};
    std::strftime(stamp.data(), stamp.size(), "%b %e %T", &now);
    for (const auto& entry : entries) {
        std::string message = fmt::format("<{}>{} cairn-modules: {}", LOG_USER | LOG_INFO,
                                          stamp.data(), format_entry(entry));
        if (type == SOCK_STREAM) {
            message += '\0';
        }
        check_system(::send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL),
                     "cannot write to", socket_path);
    }
}

}  // namespace cairn::modules
