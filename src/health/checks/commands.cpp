// SPDX-License-Identifier: GPL-2.0-or-later
// check_cmd_output, check_cmd_status and check_cmd_dmesg.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/error.hpp"
#include "common/text.hpp"
#include "health/checks/checks.hpp"
#include "health/checks/lines.hpp"
#include "health/checks/values.hpp"
#include "health/node.hpp"

namespace cairn::health::checks {
namespace {

using Outcome = ProcessResult::Outcome;

/// The kernel's log, as dmesg prints it.
struct KernelLog {
    explicit KernelLog(const Node&) {
        const UniqueFd log = open_file("/dev/kmsg", O_RDONLY | O_NONBLOCK);
        std::array<char, 8192> buffer;
        for (;;) {
            const ssize_t size = ::read(log.get(), buffer.data(), buffer.size());
            if (size == 0 || (size < 0 && errno == EAGAIN)) {
                return;
            }
            // EPIPE: the oldest records were overwritten meanwhile.
            if (size > 0 || errno != EPIPE) {
                check_system(size, "cannot read /dev/kmsg");
                add({buffer.data(), static_cast<std::size_t>(size)});
            }
        }
    }

    void add(std::string_view record) {
        const std::string text = as_dmesg_prints(record);
        for (const std::string_view part : split(text, '\n')) {
            lines.emplace_back(part);
        }
    }

    Words lines;
};

struct Request {
    CommandCheck command;
    /// -C: the name of the site's function that calls the check.
    std::string caller;
    /// -O
    std::string array_name;
};

Request read_request(const Words& words, std::string_view letters) {
    const Arguments arguments = parse_arguments(words, letters);
    Request request{{.argv = arguments.operands}};
    for (const auto& [name, value] : arguments.options) {
        if (name == "-e" && !arguments.operands.empty()) {
            throw UsageError{"it takes either -e 'COMMAND' or COMMAND, not both"};
        }
        if (name == "-e") {
            request.command.argv = words_of(value);
        } else if (name == "-C") {
            request.caller = value;
        } else if (name == "-O") {
            request.array_name = value;
        } else {
            request.command.set(name[1], value);
        }
    }
    const auto is_foreign = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_';
    };
    if (std::any_of(request.array_name.begin(), request.array_name.end(), is_foreign)) {
        throw UsageError{quote(request.array_name) + " is not the name of a variable"};
    }
    return request;
}

Check make(const Request& request) {
    if (request.command.argv.empty() || request.command.argv.front().empty()) {
        throw UsageError{"it needs a command"};
    }
    return [request](Node& node) {
        Verdict verdict = request.command.run(node, !request.array_name.empty());
        verdict.array_name = request.array_name;
        if (!request.caller.empty()) {
            verdict.message = request.caller + ": " + verdict.message;
        }
        return verdict;
    };
}

Check make_output(const Words& words) {
    return make(read_request(words, "C:M:O:e:m:r:t:"));
}

Check make_status(const Words& words) {
    return make(read_request(words, "C:r:t:"));
}

Check make_dmesg(const Words& words) {
    if (!parse_arguments(words, "M:e:m:r:t:").operands.empty()) {
        throw UsageError{"it takes only options; give a mask with -m, or a command with -e"};
    }
    Request request = read_request(words, "M:e:m:r:t:");
    if (request.command.argv.empty()) {
        request.command.argv = {"dmesg"};
    }
    if (request.command.argv != Words{"dmesg"} || request.command.status != 0) {
        return make(request);
    }
    return [rules = request.command.rules](Node& node) {
        LineMatcher matcher{rules, "the kernel's log"};
        for (const std::string& line : node.snapshot<KernelLog>().lines) {
            matcher.take(line);
        }
        return matcher.verdict();
    };
}

}  // namespace

std::string as_dmesg_prints(std::string_view record) {
    const auto start = record.find(';');
    const auto header = split(record.substr(0, start), ',');
    const auto time = header.size() > 2 ? parse_integer<std::uint64_t>(header[2]).value_or(0) : 0;
    std::string line = fmt::format("[{:5}.{:06}] ", time / 1'000'000, time % 1'000'000);
    std::string_view text = record.substr(start + 1);
    for (text = text.substr(0, text.find('\n')); !text.empty();) {
        const auto code = text.starts_with("\\x")
                              ? parse_integer<unsigned char>(text.substr(2, 2), 16)
                              : std::nullopt;
        line += code ? static_cast<char>(*code) : text.front();
        text.remove_prefix(code ? std::min<std::size_t>(4, text.size()) : 1);
    }
    return line;
}

void CommandCheck::set(char letter, const std::string& value) {
    if (letter == 'm') {
        rules.masks.emplace_back(value);
    } else if (letter == 'M') {
        rules.messages.push_back(value);
    } else if (letter == 'r') {
        const auto code = parse_integer<unsigned char>(value);
        if (!code) {
            throw UsageError{"-r: " + quote(value) + " is not an exit status"};
        }
        status = *code;
    } else {
        const int seconds = parse_integer<int>(value).value_or(0);
        if (seconds <= 0) {
            throw UsageError{"-t: " + quote(value) + " is not a positive number of seconds"};
        }
        timeout = std::chrono::seconds{seconds};
    }
}

Verdict CommandCheck::run(const Node& node, bool keep_lines) const {
    const std::chrono::seconds allowed{parse_integer<int>(node.variable("TIMEOUT")).value_or(0)};
    if (allowed.count() > 0 && timeout > allowed && timeout > node.deadline().left()) {
        throw Error{fmt::format("its time of {} is more than TIMEOUT, {}", format_duration(timeout),
                                format_duration(allowed))};
    }
    const std::string name = quote(join(argv, " "));
    LineMatcher matcher{rules, name};
    Words kept;
    LineSplitter splitter{[&](const std::string& line) {
        if (!line.empty()) {
            matcher.take(line);
            if (keep_lines) {
                kept.push_back(line);
            }
        }
    }};
    ProcessSpec spec{.argv = argv,
                     .timeout = timeout,
                     .output_limit = keep_lines ? default_read_limit : SIZE_MAX,
                     .on_output = [&](std::string_view piece) { splitter.feed(piece); }};
    if (!node.find_program(argv.front())) {
        // It may be one of bash's own commands.
        spec.argv.insert(spec.argv.begin(), {"/bin/bash", "-c", "\"$@\"", "bash"});
    }
    const ProcessResult result = node.run(spec);
    splitter.finish();
    if (matcher.lines() == 0) {
        matcher.take("");
    }

    Verdict verdict = matcher.verdict();
    constexpr int signal_base = 128;
    if (result.outcome == Outcome::output_too_large) {
        verdict = {Status::unknown, name + " " + result.describe()};
    } else if (result.outcome == Outcome::timed_out) {
        verdict = {Status::failed,
                   fmt::format("{} did not finish within {}", name, format_duration(timeout))};
    } else if (result.code + (result.outcome == Outcome::signalled ? signal_base : 0) != status) {
        verdict = {Status::failed, fmt::format("{} {}{}", name, result.describe(),
                                               status != 0 ? fmt::format(", not {}", status) : "")};
    } else if (rules.masks.empty()) {
        verdict.message = fmt::format("{} exited with status {}", name, status);
    }
    verdict.array = std::move(kept);
    return verdict;
}

Registrations command_checks() {
    return {{"check_cmd_dmesg", make_dmesg},
            {"check_cmd_output", make_output},
            {"check_cmd_status", make_status}};
}

}  // namespace cairn::health::checks
