// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a program to its end under a deadline. Safe in a threaded daemon: no shell, no fork, no
// inherited descriptor or signal setting, no SIGPIPE.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/file.hpp"

namespace cairn {

struct ProcessSpec {
    /// A first word without a slash is looked up in the caller's PATH.
    std::vector<std::string> argv;
    /// NAME=VALUE entries; the caller's own when absent.
    std::optional<std::vector<std::string>> environment;
    std::string input;
    /// When not negative, this descriptor is the program's standard input in place of `input`.
    int input_fd = -1;
    /// When not negative, both output streams go here. A program that writes to a file can go on
    /// when its caller has been killed.
    int output_fd = -1;
    std::chrono::milliseconds timeout = std::chrono::seconds{30};
    std::size_t output_limit = default_read_limit;
    /// When set, gets standard output as it arrives, in place of ProcessResult::output.
    /// If it throws, the program is killed and the exception passes on.
    std::function<void(std::string_view)> on_output;
    /// Lets another thread end the program early.
    std::stop_token stop;
};

struct ProcessResult {
    enum class Outcome { exited, signalled, timed_out, output_too_large, stopped };

    Outcome outcome = Outcome::exited;
    /// The exit status or the signal's number.
    int code = 0;
    std::string output;
    /// The first 64 KiB of standard error.
    std::string errors;

    [[nodiscard]] bool succeeded() const { return outcome == Outcome::exited && code == 0; }
    /// How it ended, to follow the program's name: "exited with status 3: its first error line".
    [[nodiscard]] std::string describe() const;
};

/// Throws a SystemError if the program cannot be started. A program that does not end by itself
/// is killed together with its process group.
ProcessResult run_process(const ProcessSpec& spec);

/// This process's NAME=VALUE entries, less those that begin with one of `prefixes`.
std::vector<std::string> environment_without(const std::vector<std::string>& prefixes);

/// Replaces this process, looking the program up in PATH. Throws a SystemError if it cannot.
[[noreturn]] void exec_program(const std::vector<std::string>& argv);

/// A wait status as a shell reports it: the exit status, or 128 plus the signal.
int shell_status(int wait_status);

}  // namespace cairn
