// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

using Outcome = ProcessResult::Outcome;
using std::chrono::milliseconds;

constexpr std::size_t error_limit = 65536;

/// A started program, which is killed and reaped unless it has been seen to end.
class Child {
  public:
    Child(const ProcessSpec& spec, const std::array<int, 3>& streams) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        for (int target = 0; const int stream : streams) {
            posix_spawn_file_actions_adddup2(&actions, stream, target++);
        }
        posix_spawn_file_actions_addclosefrom_np(&actions, 3);

        sigset_t signals;
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        sigemptyset(&signals);
        posix_spawnattr_setsigmask(&attributes, &signals);
        sigfillset(&signals);
        posix_spawnattr_setsigdefault(&attributes, &signals);
        posix_spawnattr_setflags(
            &attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

        const auto argv = c_string_array(spec.argv);
        const auto variables =
            spec.environment ? c_string_array(*spec.environment) : std::vector<char*>{};
        const int failure = ::posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(),
                                           spec.environment ? variables.data() : environ);
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
        if (failure != 0) {
            throw SystemError{"cannot run " + spec.argv.front(), failure};
        }
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    ~Child() {
        if (!ended_) {
            ::kill(-pid_, SIGKILL);
            // A process stuck in the kernel may never end; then it is left behind.
            wait_until(Deadline{std::chrono::seconds{1}}, [this] { return ended(); });
        }
    }

    /// A caller that ignores SIGCHLD gets no status from the kernel; it then reads as 0.
    bool ended() {
        ended_ = ended_ || ::waitpid(pid_, &status_, WNOHANG) != 0;
        return ended_;
    }

    [[nodiscard]] int status() const { return status_; }

  private:
    pid_t pid_ = 0;
    int status_ = 0;
    bool ended_ = false;
};

/// Writes what the pipe takes. Closes it when all is written or the reader has gone.
void feed(UniqueFd& pipe, std::string_view& input) {
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    const ssize_t count = ::write(pipe.get(), input.data(), input.size());
    if (count >= 0) {
        input.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno != EAGAIN && errno != EINTR) {
        input = {};
    }
    // A partial write can raise the signal too.
    const timespec no_wait{};
    sigtimedwait(&broken_pipe, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (input.empty()) {
        pipe.reset();
    }
}

/// Reads what the pipe holds into `buffer`. Closes the pipe at its end.
std::string_view drain(UniqueFd& pipe, std::string& buffer) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(pipe.get(), buffer.data(), buffer.size()));
    if (count <= 0) {
        pipe.reset();
        return {};
    }
    return {buffer.data(), static_cast<std::size_t>(count)};
}

/// Moves data until the program's output ends. Returns why it was cut short, if it was.
std::optional<Outcome> exchange(const ProcessSpec& spec, const Deadline& deadline, Child& child,
                                std::array<UniqueFd, 3> pipes, ProcessResult& result) {
    auto& [in, out, err] = pipes;
    std::string_view input = spec.input;
    std::string buffer(65536, '\0');
    std::size_t output_size = 0;
    while (out || err) {
        if (spec.stop.stop_requested() || deadline.passed()) {
            return deadline.passed() ? Outcome::timed_out : Outcome::stopped;
        }
        // A background process that the program left may keep the pipes open for ever.
        const bool ended = child.ended();
        std::array<pollfd, 3> waits{
            {{in.get(), POLLOUT, 0}, {out.get(), POLLIN, 0}, {err.get(), POLLIN, 0}}};
        const auto pause = ended ? milliseconds{0} : std::min(deadline.left(), milliseconds{50});
        if (::poll(waits.data(), waits.size(), static_cast<int>(pause.count())) == 0 && ended) {
            break;
        }
        if (waits[0].revents != 0) {
            feed(in, input);
        }
        if (waits[1].revents != 0) {
            const std::string_view data = drain(out, buffer);
            output_size += data.size();
            if (output_size > spec.output_limit) {
                return Outcome::output_too_large;
            }
            if (!spec.on_output) {
                result.output += data;
            } else if (!data.empty()) {
                spec.on_output(data);
            }
        }
        if (waits[2].revents != 0) {
            result.errors += drain(err, buffer).substr(0, error_limit - result.errors.size());
        }
    }
    return std::nullopt;
}

}  // namespace

std::string ProcessResult::describe() const {
    const std::string_view first_line = trim(split(trim(errors), '\n').front());
    const std::string detail = first_line.empty() ? "" : ": " + quote(first_line);
    switch (outcome) {
        case Outcome::exited:
            return fmt::format("exited with status {}{}", code, detail);
        case Outcome::signalled:
            return fmt::format("was killed by signal {}{}", code, detail);
        case Outcome::timed_out:
            return "did not finish in time" + detail;
        case Outcome::output_too_large:
            return "wrote too much output";
        case Outcome::stopped:
            break;
    }
    return "was stopped";
}

ProcessResult run_process(const ProcessSpec& spec) {
    if (spec.argv.empty()) {
        throw Error{"cannot run a command that has no words"};
    }
    const Deadline deadline{spec.timeout};
    Pipe in = make_pipe();
    Pipe out = make_pipe();
    Pipe err = make_pipe();
    check_system(::fcntl(in.writer.get(), F_SETFL, O_NONBLOCK), "cannot set up a pipe");
    const int input = spec.input_fd >= 0 ? spec.input_fd : in.reader.get();
    Child child{spec, spec.output_fd >= 0 ? std::array{input, spec.output_fd, spec.output_fd}
                                          : std::array{input, out.writer.get(), err.writer.get()}};
    in.reader.reset();
    out.writer.reset();
    err.writer.reset();

    ProcessResult result;
    const auto cut_short =
        exchange(spec, deadline, child,
                 {std::move(in.writer), std::move(out.reader), std::move(err.reader)}, result);
    if (cut_short) {
        result.outcome = *cut_short;
    } else if (!wait_until(deadline, [&] { return child.ended() || spec.stop.stop_requested(); })) {
        result.outcome = Outcome::timed_out;
    } else if (!child.ended()) {
        result.outcome = Outcome::stopped;
    } else if (WIFSIGNALED(child.status())) {
        result.outcome = Outcome::signalled;
        result.code = WTERMSIG(child.status());
    } else {
        result.code = WEXITSTATUS(child.status());
    }
    return result;
}

std::vector<std::string> environment_without(const std::vector<std::string>& prefixes) {
    std::vector<std::string> kept;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (std::ranges::none_of(
                prefixes, [&](const std::string& prefix) { return text.starts_with(prefix); })) {
            kept.emplace_back(text);
        }
    }
    return kept;
}

void exec_program(const std::vector<std::string>& argv) {
    const auto pointers = c_string_array(argv);
    ::execvp(argv.at(0).c_str(), pointers.data());
    const int code = errno;
    throw SystemError{"cannot run " + argv.front(), code};
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace cairn
