// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/isolation.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

using namespace std::chrono_literals;

[[noreturn]] void be_child(int socket, const std::function<void(Channel&)>& body) {
    constexpr int own_socket = 3;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    // Under a caller that ignores it, no program's exit status could be read.
    std::signal(SIGCHLD, SIG_DFL);
    ::dup2(socket, own_socket);
    ::fcntl(own_socket, F_SETFD, FD_CLOEXEC);
    const int nothing = ::open("/dev/null", O_RDWR);
    for (int stream = 0; nothing >= 0 && stream < own_socket; ++stream) {
        ::dup2(nothing, stream);
    }
    ::closefrom(own_socket + 1);
    Channel channel{UniqueFd{own_socket}};
    try {
        body(channel);
    } catch (...) {
        ::_exit(1);
    }
    ::_exit(0);
}

}  // namespace

Worker::Worker(const std::function<void(Channel&)>& body) {
    auto [ours, theirs] = Channel::make_pair();
    pid_ = check_system(::fork(), "cannot start a process");
    if (pid_ == 0) {
        be_child(theirs.fd(), body);
    }
    ::setpgid(pid_, pid_);
    channel_ = std::move(ours);
}

void Worker::kill() const {
    if (pid_ != 0) {
        ::kill(-pid_, SIGKILL);
    }
}

std::string Worker::finish() {
    channel_.close();
    int status = 0;
    const auto has_ended = [&] { return ::waitpid(pid_, &status, WNOHANG) != 0; };
    if (pid_ != 0 && !has_ended()) {
        const Deadline deadline{200ms};
        // Where the kernel has it, this wakes us at the very moment.
        if (const UniqueFd child{static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0))}) {
            pollfd wait{child.get(), POLLIN, 0};
            ::poll(&wait, 1, static_cast<int>(deadline.left().count()));
        }
        if (!wait_until(deadline, has_ended)) {
            kill();
        }
    }
    pid_ = 0;
    return WIFSIGNALED(status) ? fmt::format("killed by signal {}", WTERMSIG(status)) : unknown_end;
}

SharedNote::SharedNote()
    : text_{static_cast<char*>(
          ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))} {
    check_system(text_ == MAP_FAILED ? -1 : 0, "cannot get shared memory");
}

SharedNote::~SharedNote() {
    ::munmap(text_, size);
}

void SharedNote::write(std::string_view text) {
    text_[text.copy(text_, size - 1)] = '\0';
}

std::string SharedNote::read() const {
    return {text_, ::strnlen(text_, size)};
}

IsolatedRun::IsolatedRun(const std::function<UniqueFd(const Send&)>& body)
    : worker_{[&](Channel& channel) {
          try {
              const UniqueFd result = body([&](std::string_view record) {
                  channel.send({"record", std::string{record}});
              });
              channel.send({"end"}, result.get());
          } catch (const std::exception& error) {
              channel.send({"fault", error.what()});
          }
      }} {}

Transcript IsolatedRun::wait(std::chrono::milliseconds timeout) {
    const Deadline deadline{timeout};
    Transcript transcript;
    while (!deadline.passed()) {
        pollfd wait{worker_.channel().fd(), POLLIN, 0};
        const auto pause = std::min<std::chrono::milliseconds>(deadline.left(), 1h);
        if (::poll(&wait, 1, static_cast<int>(pause.count())) <= 0) {
            continue;
        }
        if (!worker_.channel().fill()) {
            transcript.fault = worker_.finish();
            return transcript;
        }
        while (auto message = worker_.channel().take()) {
            if (message->front() == "record") {
                transcript.records.push_back(std::move(message->back()));
                continue;
            }
            if (message->front() == "fault") {
                transcript.fault = message->back();
            }
            transcript.descriptor = worker_.channel().take_descriptor();
            return transcript;
        }
    }
    worker_.kill();
    transcript.timed_out = true;
    transcript.fault = "no answer within " + format_duration(timeout);
    return transcript;
}

Transcript run_isolated(std::chrono::milliseconds timeout,
                        const std::function<void(const Send&)>& body) {
    return IsolatedRun{[&](const Send& send) {
               body(send);
               return UniqueFd{};
           }}
        .wait(timeout);
}

bool lies_on_root(const std::string& path) {
    const std::string whole = absolute_path_of(path);
    const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV};
    const UniqueFd file{
        static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, whole.c_str(), &how, sizeof how))};
    if (!file) {
        return errno == ENOENT;
    }
    // A pipe or a device could keep its reader waiting too.
    struct stat status {};
    return ::fstat(file.get(), &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

Records call_isolated(std::string_view task, std::chrono::milliseconds timeout,
                      const std::function<Records()>& body) {
    Transcript transcript = run_isolated(timeout, [&](const Send& send) {
        for (const auto& record : body()) {
            send(record);
        }
    });
    if (transcript.fault) {
        throw Error{fmt::format("cannot {}: {}", task, *transcript.fault)};
    }
    return std::move(transcript.records);
}

}  // namespace cairn
