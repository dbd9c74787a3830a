// SPDX-License-Identifier: GPL-2.0-or-later
#include "alps-emulator/client.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "common/credential.hpp"

namespace cairn::emulator {
namespace {

constexpr std::size_t largest_reply = std::size_t{1} << 31;

Channel connect_to(const std::string& path) {
    UniqueFd socket{
        check_system(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket")};
    // This bounds the wait for a place in a full queue.
    const timeval patience{.tv_sec = 30};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const sockaddr_un address = socket_address(path);
    check_system(
        ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
        "cannot reach apsched at", path);
    return Channel{std::move(socket)};
}

}  // namespace

Reply call(const Settings& settings, const Message& request, std::chrono::milliseconds timeout) {
    const Deadline deadline{timeout};
    const std::string credential = make_credential(settings.munge_socket);
    Channel channel = connect_to(settings.socket);
    try {
        channel.send({std::string{wire_version}, credential}, deadline);
        channel.send(request, deadline);
    } catch (const SystemError& error) {
        if (error.code() != EPIPE) {  // Otherwise it refused early, and its reason is waiting.
            throw;
        }
    }
    auto message = channel.receive(deadline, largest_reply);
    if (!message) {
        throw Error{"apsched closed the connection without an answer"};
    }
    Fields fields{std::move(*message)};
    const std::string verdict = fields.text();
    if (verdict == "usage") {
        throw UsageError{fields.text()};
    }
    if (verdict != "ok") {
        throw Error{fields.text()};
    }
    return {std::move(fields), std::move(channel)};
}

int call_and_print(const Message& request) {
    Reply reply = call(Settings::load(), request);
    while (!reply.fields.empty()) {
        write_all(STDOUT_FILENO, reply.fields.text(), "to standard output");
    }
    return 0;
}

}  // namespace cairn::emulator
