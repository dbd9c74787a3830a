// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/shell/shell.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"
#include "health/checks/checks.hpp"
#include "health/shell/callbacks.hpp"

namespace cairn::health {
namespace {

using namespace std::chrono_literals;

/// As in nhc-runtime.bash.
constexpr int bash_socket = 62;
constexpr std::size_t most_output = 65536;

[[noreturn]] void be_bash(const Words& files, int socket, int output) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(socket, bash_socket);
    ::dup2(output, STDOUT_FILENO);
    ::dup2(output, STDERR_FILENO);
    Words argv{"nhc", "--norc", installation().libexec + "/nhc-runtime.bash"};
    argv.insert(argv.end(), files.begin(), files.end());
    ::execve("/bin/bash", c_string_array(argv).data(), c_string_array({}).data());
    ::_exit(127);
}

}  // namespace

bool is_bash_variable(std::string_view name) {
    constexpr std::array own{"_",          "CDPATH",          "ENV",       "EUID",     "FUNCNAME",
                             "GLOBIGNORE", "GROUPS",          "HISTCMD",   "HOSTTYPE", "IFS",
                             "LINENO",     "MACHTYPE",        "OLDPWD",    "OPTERR",   "OPTIND",
                             "OSTYPE",     "POSIXLY_CORRECT", "PPID",      "PS4",      "PWD",
                             "RANDOM",     "SECONDS",         "SHELLOPTS", "SHLVL",    "SRANDOM",
                             "UID"};
    return name.starts_with("BASH") || name.starts_with("EPOCH") || name.starts_with("COMP_") ||
           std::find(own.begin(), own.end(), name) != own.end();
}

void ensure_hardware_variables(Node& node) {
    // NHC's own scripts start them at 0.
    if (!node.is_on("HW_THREADS")) {
        set_hardware_variables(node);
    }
}

void Shell::start(const Node& node) {
    auto [ours, theirs] = Channel::make_pair();
    Pipe output = make_pipe();
    pid_ = check_system(::fork(), "cannot start bash");
    if (pid_ == 0) {
        be_bash(preamble.files, theirs.fd(), output.writer.get());
    }
    channel_ = std::move(ours);
    output_pipe_ = std::move(output.reader);
    ::fcntl(output_pipe_.get(), F_SETFL, O_NONBLOCK);

    channel_.send(node.encode());
    channel_.send({preamble.code});
    Records natives{"natives"};
    natives.insert(natives.end(), preamble.natives.begin(), preamble.natives.end());
    channel_.send(natives);
    known_ = node;
}

void Shell::send_changes(const Scope& scope) {
    const Records before = known_.encode();
    Records changes{"variables"};
    for (std::string& field : scope.encode()) {
        if (std::find(before.begin(), before.end(), field) == before.end()) {
            changes.push_back(std::move(field));
        }
    }
    channel_.send(changes);
}

void Shell::collect_output() {
    std::array<char, most_output> piece;
    const ssize_t count =
        output_pipe_ ? ::read(output_pipe_.get(), piece.data(), piece.size()) : -1;
    if (count == 0) {
        output_pipe_.reset();
    } else if (count > 0) {
        output_.append(piece.data(),
                       std::min(static_cast<std::size_t>(count), most_output - output_.size()));
    }
}

std::optional<Records> Shell::next_message() {
    int status = 0;
    for (bool ended = false;;) {
        if (auto message = channel_.take()) {
            return message;
        }
        std::array<pollfd, 2> waits{{{channel_.fd(), POLLIN, 0}, {output_pipe_.get(), POLLIN, 0}}};
        ::poll(waits.data(), waits.size(), ended ? 0 : 20);
        collect_output();
        if (waits[0].revents != 0 && channel_.fill()) {
            continue;
        }
        if (ended) {
            break;
        }
        // A program in the background may hold the socket open after bash has gone.
        ended = ::waitpid(pid_, &status, waits[0].revents != 0 ? 0 : WNOHANG) != 0;
    }
    exit_status_ = shell_status(status);
    pid_ = 0;
    stop();
    return std::nullopt;
}

bool Shell::converse(const std::string& line, Callbacks& callbacks) {
    channel_.send({"run", line});
    std::optional<Records> message;
    try {
        while ((message = next_message())) {
            require_well_formed(*message);
            if (message->front() == "done") {
                break;
            }
            if (const auto answer = callbacks.answer(*message)) {
                channel_.send(*answer);
            }
        }
    } catch (...) {
        // Or the next line would be judged by this one's status.
        if (pid_ != 0) {
            ::kill(pid_, SIGKILL);
        }
        stop();
        output_.clear();
        throw;
    }
    if (message) {
        collect_output();
        exit_status_ = parse_integer<int>(message->at(1)).value();
        known_ = scope_from_bash(std::span{*message}.subspan(2));
    }
    return message.has_value();
}

Verdict Shell::run(const std::string& line, const std::string& name, Node& node) {
    node.expect_to_take(node.deadline().left());
    Callbacks callbacks{name, node};
    if (pid_ == 0) {
        start(node);
        if ((!preamble.code.empty() || !preamble.files.empty()) &&
            !converse(preamble.epilogue + "\n:", callbacks)) {
            callbacks.note({Status::unknown, "not run: a script exits while bash reads it"});
            return callbacks.verdict(line, 0, std::exchange(output_, {}));
        }
    }
    if (!line.empty()) {
        if (!preamble.natives.empty()) {
            ensure_hardware_variables(node);
        }
        // The preamble comes before nhc.conf, so what earlier lines have set is set again.
        send_changes(node);
        converse(line, callbacks);
    }
    if (pid_ != 0) {
        static_cast<Scope&>(node) = known_;
    }
    return callbacks.verdict(line, exit_status_, std::exchange(output_, {}));
}

void Shell::stop() {
    channel_.close();
    if (pid_ != 0) {
        ::waitpid(std::exchange(pid_, 0), nullptr, 0);
    }
    collect_output();
    pollfd wait{output_pipe_.get(), POLLIN, 0};
    // Without a reader, a repair that is still running would die of its next word.
    if (output_pipe_ && (::poll(&wait, 1, 0) == 0 || (wait.revents & POLLHUP) == 0) &&
        ::fork() == 0) {
        ::fcntl(output_pipe_.get(), F_SETFL, 0);
        ::dup2(output_pipe_.get(), STDIN_FILENO);
        ::execl("/bin/cat", "cat", nullptr);
        ::_exit(1);
    }
    output_pipe_.reset();
}

int ask_shell(std::string_view task, const Preamble& preamble, const std::string& line,
              Scope& scope) {
    constexpr auto timeout = 10s;
    const Records fields = call_isolated(task, timeout, [&] {
        Node node{{}, Deadline{timeout}};
        static_cast<Scope&>(node) = scope;
        Shell shell;
        shell.preamble = preamble;
        const Verdict verdict = shell.run(line + "\nCAIRN_STATUS=$?", "", node);
        shell.stop();
        if (!node.variables.contains("CAIRN_STATUS")) {
            throw Error{verdict.status == Status::passed ? "it exits" : verdict.message};
        }
        return node.encode();
    });
    scope = Scope::decode(fields);
    return parse_integer<int>(scope.variables.extract("CAIRN_STATUS").mapped()).value();
}

}  // namespace cairn::health
