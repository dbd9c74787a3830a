// SPDX-License-Identifier: GPL-2.0-or-later
#include "alps-emulator/server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <thread>

#include "common/credential.hpp"
#include "common/lock.hpp"

namespace cairn::emulator {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_connections_of_a_user = 1024;
constexpr std::size_t largest_greeting = 4096;
constexpr std::size_t largest_request_of_a_user = std::size_t{256} << 10;
constexpr auto request_time = 10s;
constexpr auto reply_time = 30s;

/// Has its name only while it listens.
class Listener {
  public:
    explicit Listener(const std::string& path)
        : path_{path}, lock_{open_file(path + ".lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600)} {
        if (!try_lock(lock_.get(), path)) {
            throw Error{"another apsched already serves " + path};
        }
        const std::string unready = path + ".new";
        for (const auto& name : {path, unready}) {
            struct stat old {};
            if (::lstat(name.c_str(), &old) == 0 && !S_ISSOCK(old.st_mode)) {
                throw UsageError{name + " exists and is not a socket"};
            }
            ::unlink(name.c_str());
        }
        socket_.reset(check_system(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                   "cannot make a socket"));
        const sockaddr_un address = socket_address(unready);
        check_system(::bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
                     "cannot listen on", path);
        check_system(::chmod(unready.c_str(), 0666), "cannot set the mode of", path);
        check_system(::listen(fd(), SOMAXCONN), "cannot listen on", path);
        check_system(::rename(unready.c_str(), path.c_str()), "cannot listen on", path);
    }
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() { ::unlink(path_.c_str()); }

    [[nodiscard]] int fd() const { return socket_.get(); }

  private:
    std::string path_;
    UniqueFd lock_;
    UniqueFd socket_;
};

struct Connection {
    Connection(UniqueFd socket, ucred credentials)
        : channel{std::move(socket)}, peer{credentials} {}

    Channel channel;
    ucred peer;
    /// It has sent its whole request.
    std::atomic<bool> heard = false;
    std::atomic<bool> done = false;
    /// Last, so that it is joined before the rest is destroyed.
    std::jthread thread;
};

Caller identify(const Connection& connection, const Settings& settings, const Deadline& deadline) {
    Fields greeting{connection.channel.receive(deadline, largest_greeting).value_or(Message{})};
    if (greeting.text() != wire_version) {
        throw Error{"this command and apsched are of different versions"};
    }
    const Credential identity = verify_credential(greeting.text(), settings.munge_socket);
    if (identity.uid != connection.peer.uid) {
        throw Error{"permission denied: the credential is another user's"};
    }
    Caller caller{.uid = identity.uid,
                  .gid = identity.gid,
                  .privileged = identity.uid == 0 || identity.uid == ::geteuid()};
    // The kernel gives process 0 for a caller outside this PID namespace.
    if (const pid_t session = connection.peer.pid > 0 ? ::getsid(connection.peer.pid) : -1;
        session >= 0) {
        caller.session = static_cast<std::uint64_t>(session);
    }
    return caller;
}

Message answer(Connection& connection, const Settings& settings, Service& service) {
    try {
        const Deadline deadline{request_time};
        const Caller caller = identify(connection, settings, deadline);
        auto request = connection.channel.receive(deadline, caller.privileged
                                                                ? largest_request + largest_greeting
                                                                : largest_request_of_a_user);
        connection.heard = true;
        return service.handle(caller, Fields{std::move(request).value_or(Message{})},
                              connection.channel);
    } catch (const UsageError& error) {
        return {"usage", error.what()};
    } catch (const std::exception& error) {
        return {"error", error.what()};
    }
}

void converse(Connection& connection, const Settings& settings, Service& service) noexcept {
    try {
        const Message reply = answer(connection, settings, service);
        connection.channel.send(reply, Deadline{reply_time});
    } catch (const std::exception&) {
        // The caller has gone or does not read, so there is nobody to tell.
    }
    ::shutdown(connection.channel.fd(), SHUT_RDWR);
    connection.done = true;
}

/// Whether the user may have one more connection. The oldest silent one makes room for it.
bool admit(std::list<Connection>& connections, uid_t uid) {
    std::size_t count = 0;
    Connection* silent = nullptr;
    for (auto& connection : connections) {
        if (connection.peer.uid == uid) {
            ++count;
            silent = silent == nullptr && !connection.heard ? &connection : silent;
        }
    }
    if (count < most_connections_of_a_user) {
        return true;
    }
    if (silent != nullptr) {
        silent->heard = true;
        ::shutdown(silent->channel.fd(), SHUT_RDWR);
    }
    return silent != nullptr;
}

void accept_one(int listener, std::list<Connection>& connections, const Settings& settings,
                Service& service) {
    UniqueFd socket{check_system(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC),
                                 "cannot accept a caller")};
    ucred peer{};
    socklen_t size = sizeof peer;
    check_system(::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size),
                 "cannot identify a caller");
    if (!admit(connections, peer.uid)) {
        return;
    }
    Connection& connection = connections.emplace_back(std::move(socket), peer);
    try {
        connection.thread =
            std::jthread{converse, std::ref(connection), std::cref(settings), std::ref(service)};
    } catch (...) {
        connections.pop_back();
        throw;
    }
}

UniqueFd stop_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    return UniqueFd{check_system(::signalfd(-1, &signals, SFD_CLOEXEC), "cannot wait for signals")};
}

}  // namespace

void serve(const Settings& settings, Service& service, const Service::Log& log) {
    const UniqueFd stop = stop_signals();
    std::signal(SIGPIPE, SIG_IGN);
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &files);
    }
    std::list<Connection> connections;
    const Listener listener{settings.socket};
    for (;;) {
        std::array<pollfd, 2> waits{{{stop.get(), POLLIN, 0}, {listener.fd(), POLLIN, 0}}};
        ::poll(waits.data(), waits.size(), connections.empty() ? -1 : 1000);
        if (waits[0].revents != 0) {
            break;
        }
        connections.remove_if([](const Connection& connection) { return connection.done.load(); });
        try {
            if (waits[1].revents != 0) {
                accept_one(listener.fd(), connections, settings, service);
            }
        } catch (const std::exception& error) {
            log(error.what());
            std::this_thread::sleep_for(50ms);  // Out of descriptors or threads: let some end.
        }
    }
    for (const auto& connection : connections) {
        ::shutdown(connection.channel.fd(), SHUT_RDWR);
    }
    service.stop();
}

}  // namespace cairn::emulator
