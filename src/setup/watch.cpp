// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/watch.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "common/error.hpp"
#include "common/isolation.hpp"
#include "common/text.hpp"

namespace cairn::setup {
namespace {

struct Watch {
    /// Null but in a watched child.
    const Channel* parent = nullptr;
    Awaiting::Step step{"a file that the configuration names"};
};

Watch& watch() {
    static Watch one;
    return one;
}

Awaiting::Step go_on_to(Awaiting::Step step) {
    if (watch().parent != nullptr) {
        watch().parent->send({"step", step.what, std::to_string(step.patience.count())});
    }
    return std::exchange(watch().step, std::move(step));
}

void collect(int stream) {
    const UniqueFd memory{
        check_system(::memfd_create("output", MFD_CLOEXEC), "cannot make a file in memory")};
    check_system(::dup2(memory.get(), stream), "cannot collect the output");
}

std::string collected(int stream) {
    ::lseek(stream, 0, SEEK_SET);
    return read_all(stream, "the output", std::size_t{1} << 30);
}

void be_watched(const Channel& parent, const std::function<int()>& command) {
    watch().parent = &parent;
    Records end;
    try {
        collect(STDOUT_FILENO);
        collect(STDERR_FILENO);
        end = {"status", std::to_string(command())};
    } catch (const UsageError& error) {
        end = {"usage", error.what()};
    } catch (const std::exception& error) {
        end = {"error", error.what()};
    }
    std::fflush(stdout);
    end.push_back(collected(STDOUT_FILENO));
    end.push_back(collected(STDERR_FILENO));
    parent.send(end);
}

int pass_on(const Records& end) {
    fmt::print(stderr, "{}", end.at(3));
    fmt::print("{}", end.at(2));
    if (end[0] == "usage") {
        throw UsageError{end[1]};
    }
    if (end[0] == "error") {
        throw Error{end[1]};
    }
    return std::stoi(end[1]);
}

}  // namespace

int watched(const std::function<int()>& command) {
    Worker worker{[&](Channel& parent) { be_watched(parent, command); }};
    Awaiting::Step step = watch().step;
    while (true) {
        pollfd wait{worker.channel().fd(), POLLIN, 0};
        const int ready =
            ::poll(&wait, 1, static_cast<int>(std::chrono::milliseconds{step.patience}.count()));
        if (ready < 0 && errno == EINTR) {
            continue;
        }
        if (check_system(ready, "cannot wait for a process") == 0) {
            worker.kill();
            throw Error{fmt::format("no answer within {} from {}; mend or unmount its file system",
                                    format_duration(step.patience), step.what)};
        }
        if (!worker.channel().fill()) {
            throw Error{fmt::format("stopped at {}: {}", step.what, worker.finish())};
        }
        while (const auto message = worker.channel().take()) {
            if (message->front() != "step") {
                return pass_on(*message);
            }
            step = {message->at(1), std::chrono::seconds{std::stoi(message->at(2))}};
        }
    }
}

Awaiting::Awaiting(Step step) : outer_{go_on_to(std::move(step))} {}

Awaiting::~Awaiting() {
    go_on_to(std::move(outer_));
}

}  // namespace cairn::setup
