// SPDX-License-Identifier: GPL-2.0-or-later
#include "sandbox/daemons.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/node_ids.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "sandbox/configuration.hpp"
#include "sandbox/namespaces.hpp"
#include "sandbox/supervise.hpp"

namespace cairn::sandbox {
namespace {

constexpr std::chrono::seconds patience{60};

std::string output_file(const Folder& folder, const std::string& name) {
    return folder / ("log/" + name + ".out");
}

/// The daemon's process, if it is running.
std::optional<pid_t> find_daemon(const Folder& folder, const std::string& name) {
    const auto pid =
        parse_integer<pid_t>(read_file_if_present(folder / ("pid/" + name)).value_or(""));
    // A dead daemon has no output any more, and a process that got its id has another.
    std::error_code gone;
    const bool running = pid && std::filesystem::equivalent(fmt::format("/proc/{}/fd/1", *pid),
                                                            output_file(folder, name), gone);
    return running ? pid : std::nullopt;
}

std::string last_output(const Folder& folder, const std::string& name) {
    constexpr std::size_t shown = 8;
    const std::string text = read_file(output_file(folder, name));
    const auto lines = split(trim(text), '\n');
    std::string last;
    for (auto i = lines.size() - std::min(lines.size(), shown); i < lines.size(); ++i) {
        last += fmt::format("\n  {}", lines[i]);
    }
    return last;
}

/// Asked first, because Slurm's commands answer a closed port with long pauses.
bool controller_listens() {
    const std::string sockets = read_file("/proc/self/net/tcp");
    return sockets.find(fmt::format(":{:04X} 00000000:0000 0A", controller_port)) !=
           std::string::npos;
}

bool controller_answers() {
    return run_process({.argv = {"scontrol", "ping"}}).output.find(" UP") != std::string::npos;
}

bool is_front_end(const std::string& name) {
    return name.starts_with("front") && parse_integer<unsigned>(name.substr(5));
}

bool registered(const std::vector<std::string>& nodes) {
    const auto are_up = [](const char* kind, const std::string& names) {
        const auto states = run_process({.argv = {"scontrol", "show", kind, names}});
        return states.succeeded() &&
               states.output.find("SlurmdStartTime=None") == std::string::npos &&
               states.output.find("NOT_RESPONDING") == std::string::npos;
    };
    return is_front_end(nodes.front())
               ? std::ranges::all_of(nodes,
                                     [&](const auto& name) { return are_up("frontend", name); })
               : are_up("node", join(nodes, ","));
}

}  // namespace

void start_daemon(const Folder& folder, const std::string& name,
                  const std::vector<std::string>& argv, const std::string& node) {
    const UniqueFd input = open_file("/dev/null", O_RDONLY);
    const UniqueFd output =
        open_file(output_file(folder, name), O_WRONLY | O_CREAT | O_APPEND, 0644);
    Pipe started = make_pipe();
    const pid_t pid = start_session([&] {
        ::dup2(input.get(), STDIN_FILENO);
        ::dup2(output.get(), STDOUT_FILENO);
        ::dup2(output.get(), STDERR_FILENO);
        ::close_range(3, ~0U, 0);
        if (!node.empty()) {
            enter_node(folder, node);
        }
        check_system(::chdir((folder / "log").c_str()), "cannot enter", folder.path());
        exec_program(argv);
    });
    started.writer.reset();
    read_all(started.reader.get(), name);  // Ends once the child has its own output.
    write_file_atomically(folder / ("pid/" + name), std::to_string(pid));
}

void start_slurm_daemon(const Folder& folder, const std::string& name) {
    if (name != "slurmctld" && ((!nid_of_name(name) && !is_front_end(name)) ||
                                !std::filesystem::exists(folder.node(name)))) {
        throw UsageError{
            fmt::format("{} is neither slurmctld nor a node of this sandbox", quote(name))};
    }
    if (find_daemon(folder, name)) {
        throw Error{name + " is already running"};
    }
    if (name == "slurmctld") {
        start_daemon(folder, name, {"slurmctld", "-D"});
    } else {
        start_daemon(folder, name, {"slurmd", "-D", "-N", name}, name);
    }
}

void await_daemons(const Folder& folder, const std::vector<std::string>& names,
                   const std::function<bool()>& ready) {
    const bool in_time = wait_until(Deadline{patience}, [&] {
        for (const auto& name : names) {
            if (!find_daemon(folder, name)) {
                throw Error{fmt::format("{} stopped:{}", name, last_output(folder, name))};
            }
        }
        return ready();
    });
    if (!in_time) {
        throw Error{fmt::format("{} did not get ready in {}:{}", join(names, ", "),
                                format_duration(patience), last_output(folder, names.front()))};
    }
}

void await_slurm(const Folder& folder, const std::vector<std::string>& names) {
    await_daemons(folder, names, [&] {
        // A newer slurmctld listens before it has read its configuration.
        return names.front() == "slurmctld" ? controller_listens() && controller_answers()
                                            : !controller_listens() || registered(names);
    });
}

void stop_daemon(const Folder& folder, const std::string& name, int signal) {
    const auto pid = name.find('/') == std::string::npos ? find_daemon(folder, name) : std::nullopt;
    if (!pid) {
        throw Error{fmt::format("no daemon called {} is running in this sandbox", quote(name))};
    }
    check_system(::kill(*pid, signal), "cannot signal", name);
    if (!wait_until(Deadline{patience}, [&] { return ::kill(*pid, 0) != 0; })) {
        throw Error{
            fmt::format("{} did not stop in {}; try --kill", name, format_duration(patience))};
    }
}

}  // namespace cairn::sandbox
