// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/cluster/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "common/text.hpp"
#include "health/cluster/launcher_output.hpp"

namespace cairn::health {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr std::size_t largest_output = std::size_t{1} << 30;
constexpr int status_of_timeout = 124;
constexpr int status_of_kill = 137;

Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

std::string seconds(milliseconds time) {
    return fmt::format("{:.3f}", std::chrono::duration<double>{time}.count());
}

/// What sbatch and salloc export would reshape our steps, or make mpiexec start its own.
Words environment_without_job() {
    Words kept = environment_without({"SRUN_"});
    std::erase_if(kept, [](const std::string& entry) {
        return entry.starts_with("SLURM") && !entry.starts_with("SLURM_CONF") &&
               !entry.starts_with("SLURM_MPI_TYPE=");
    });
    return kept;
}

/// Through timeout(1): a launcher takes its remote processes with it on SIGTERM but not on SIGKILL,
/// and it then ends in time even if we are killed.
ProcessResult run_launcher(ProcessSpec spec, milliseconds time) {
    spec.argv = Words{"timeout", "--kill-after=3", seconds(time)} + spec.argv;
    spec.environment = environment_without_job();
    spec.timeout = time + 5s;
    spec.output_limit = largest_output;
    const Deadline deadline{time};
    ProcessResult result = run_process(spec);
    result.errors = telling_first(result.errors);
    if (deadline.passed() && (result.code == status_of_timeout || result.code == status_of_kill ||
                              result.outcome == ProcessResult::Outcome::signalled)) {
        result.outcome = ProcessResult::Outcome::timed_out;
    }
    return result;
}

void require_program(const std::string& name) {
    const char* const path = std::getenv("PATH");
    if (!find_program(name, path == nullptr ? usual_path : path)) {
        throw Error{fmt::format("cannot find the program {}", name)};
    }
}

Words srun_command(const Launcher& launcher, const Words& nodes, int tasks_per_node) {
    require_program("srun");
    // The checks are of the host, whatever the default environment is.
    const Words command{"env",
                        "CHOS=local",
                        "srun",
                        "--quiet",
                        "--job-name=cairn-check",
                        "--chdir=/",
                        "--cpu-bind=none",
                        "--distribution=block",
                        "--nodelist=" + launcher.fold(nodes),
                        fmt::format("--nodes={}", nodes.size()),
                        fmt::format("--ntasks={}", nodes.size() * tasks_per_node),
                        fmt::format("--ntasks-per-node={}", tasks_per_node)};
    return command + (launcher.job.empty()
                          ? Words{"--no-allocate"}
                          : Words{"--jobid=" + launcher.job, "--overlap", "--overcommit"});
}

Words clush_command(const Launcher& launcher, const Words& nodes, const Words& command) {
    require_program("clush");
    Words quoted;
    for (const std::string& word : command) {
        quoted.push_back(shell_quote(word));
    }
    return {"clush", "--color=never",      "--command_timeout=" + seconds(launcher.timeout),
            "-w",    launcher.fold(nodes), join(quoted, " ")};
}

}  // namespace

Answers Launcher::run(const Words& nodes, const Words& command, const std::string& input) const {
    const Words framed = framing_command() + command;
    const bool by_srun = kind == Kind::srun;
    Answers answers;
    for (const std::string& node : nodes) {
        answers[node] = {};
    }
    // srun gives up on all nodes if it cannot start on one, so it runs again without those.
    for (Words waiting = nodes; !waiting.empty();) {
        Streams streams;
        const std::size_t settled = nodes.size() - waiting.size();
        on_progress(settled, nodes.size());
        // clush has the deadline for each node, and works on a few at a time.
        constexpr std::size_t least_fanout = 16;
        const auto waves = static_cast<int>(1 + waiting.size() / least_fanout);
        const ProcessResult result = run_launcher(
            {.argv = by_srun ? srun_command(*this, waiting, 1) +
                                   Words{"--label", "--mpi=none", "--kill-on-bad-exit=0",
                                         "--wait=0", "--no-kill"} +
                                   framed
                             : clush_command(*this, waiting, framed),
             .input = input,
             .on_output =
                 [&](std::string_view data) {
                     streams.add(data);
                     on_progress(settled + streams.ended(), nodes.size());
                 }},
            by_srun ? timeout : timeout * waves + 5s);
        streams.fill_in(answers, kind);
        const auto named = complaints(result.errors, kind);
        const bool late = result.outcome == ProcessResult::Outcome::timed_out ||
                          (!by_srun && result.errors.find("command timeout") != std::string::npos);
        Words unexplained;
        bool any_named = false;
        for (const std::string& node : waiting) {
            Answer& answer = answers[node];
            if (const auto said = named.find(node); !answer.complete && said != named.end()) {
                answer.remark = said->second;
                any_named = true;
            } else if (!answer.complete) {
                answer.remark = late ? "nothing came within " + format_duration(timeout)
                                     : (by_srun ? "srun " : "clush ") + result.describe();
                unexplained.push_back(node);
            }
        }
        waiting = by_srun && any_named ? unexplained : Words{};
    }
    return answers;
}

ProcessResult Launcher::run_mpi(const Words& nodes, int processes_per_node, const Words& command,
                                const MpiSettings& mpi) const {
    Words program = command;
    if (!mpi.path.empty()) {
        const char* const script =
            R"(LD_LIBRARY_PATH=$0/lib:$0/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$@")";
        program = Words{"/bin/sh", "-c", script, mpi.path} + command;
    }
    Words start;
    if (kind == Kind::srun) {
        start = srun_command(*this, nodes, processes_per_node) + Words{"--kill-on-bad-exit=1"} +
                (has_pmi ? Words{} : Words{"--mpi=pmi2"});
    } else {
        Words hosts;
        for (const std::string& node : nodes) {
            hosts.push_back(fmt::format("{}:{}", node, processes_per_node));
        }
        start = {mpi.path.empty() ? "mpiexec" : mpi.path + "/bin/mpiexec",
                 "-host",
                 join(hosts, ","),
                 "-n",
                 std::to_string(nodes.size() * processes_per_node),
                 "-wdir",
                 "/"};
        require_program(start.front());
    }
    return run_launcher({.argv = start + program}, timeout);
}

}  // namespace cairn::health
