// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/cluster/launcher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/text.hpp"

namespace cairn::health {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using Answers = std::map<std::string, Answer>;

constexpr std::size_t largest_output = std::size_t{1} << 30;
constexpr int status_of_timeout = 124;
constexpr int status_of_kill = 137;

// Both launchers may break lines and neither reports a status for each node, so a shell frames the
// answer in fields that end with tabs: node, output, status, last error line. It is one line
// without '!', for the sake of a login shell that is csh.
constexpr std::string_view frame_start = "cairn-answer\t";
constexpr std::string_view frame_end = "\tcairn-end";
constexpr const char* framing_script =
    "echo \"cairn-answer\t$SLURMD_NODENAME\t\"; { e=$(\"$@\" 2>&1 >&3 3>&-); } 3>&1; "
    "echo \"\t$?\t\"; echo \"$e\" | tail -n 1 | tr '\t' ' '; echo \"\tcairn-end\"";

Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

std::string seconds(milliseconds time) {
    return fmt::format("{:.3f}", std::chrono::duration<double>{time}.count());
}

/// What sbatch and salloc export would reshape our steps, or make mpiexec start its own.
Words environment_without_job() {
    Words kept;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (!(text.starts_with("SLURM") || text.starts_with("SRUN_")) ||
            text.starts_with("SLURM_CONF") || text.starts_with("SLURM_MPI_TYPE=")) {
            kept.emplace_back(text);
        }
    }
    return kept;
}

/// Drops srun's chatter, and puts what the tasks said before what srun said about them.
std::string telling_first(std::string_view errors) {
    std::string tasks;
    std::string slurm;
    for (const std::string_view line : split(errors, '\n')) {
        if (!line.starts_with("srun: ") && !line.starts_with("slurmstepd")) {
            tasks += fmt::format("{}\n", line);
        } else if (line.find(": error: ") != std::string_view::npos ||
                   line.find(": fatal: ") != std::string_view::npos) {
            slurm += fmt::format("{}\n", line);
        }
    }
    return tasks + slurm;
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

/// Joins the lines "LABEL: TEXT" of each label.
class Streams {
  public:
    void add(std::string_view data) {
        pending_ += data;
        const auto end = pending_.rfind('\n');
        if (end == std::string::npos) {
            return;
        }
        for (const std::string_view line : split(std::string_view{pending_}.substr(0, end), '\n')) {
            if (const auto colon = line.find(": "); colon != std::string_view::npos) {
                std::string& text = texts[std::string{trim(line.substr(0, colon))}];
                text += line.substr(colon + 2);
                ended += text.ends_with(frame_end) ? 1 : 0;
            }
        }
        pending_.erase(0, end + 1);
    }

    std::map<std::string, std::string> texts;
    std::size_t ended = 0;

  private:
    std::string pending_;
};

/// Adds the answer in `text`, if it is whole. Under srun, the label is only a task's number.
void unframe(const std::string& label, std::string_view text, bool label_is_node,
             Answers& answers) {
    const auto start = text.find(frame_start);
    const auto end = text.rfind(frame_end);
    if (start == std::string_view::npos || end == std::string_view::npos || end < start) {
        return;
    }
    const auto fields = split(text.substr(start, end - start), '\t');
    constexpr std::size_t framed_fields = 5;
    const auto found = fields.size() < framed_fields
                           ? answers.end()
                           : answers.find(label_is_node ? label : std::string{fields[1]});
    if (found != answers.end()) {
        const std::string_view error = fields.back();
        found->second = {true, std::string{fields[2]},
                         fmt::format("it ended with status {}{}", fields[fields.size() - 2],
                                     error.empty() ? "" : ": " + quote(error)),
                         parse_integer<int>(fields[fields.size() - 2]).value_or(1)};
    }
}

/// What the launcher's error lines say of single nodes.
std::map<std::string, std::string> complaints(std::string_view errors, Launcher::Kind kind) {
    std::map<std::string, std::string> found;
    for (std::string_view line : split(errors, '\n')) {
        if (kind == Launcher::Kind::srun) {
            constexpr std::string_view marker = " failed on node ";
            const auto at = line.find(marker);
            line = at == std::string_view::npos ? "" : line.substr(at + marker.size());
        }
        if (const auto colon = line.find(": "); colon != std::string_view::npos) {
            const std::string node{line.substr(0, colon)};
            std::string text{trim(line.substr(colon + 2))};
            // So that the same trouble on many nodes folds into one line.
            if (const auto at = text.find(node); at != std::string::npos) {
                text.replace(at, node.size(), "NODE");
            }
            found[node] = text;
        }
    }
    return found;
}

}  // namespace

Answers Launcher::run(const Words& nodes, const Words& command, const std::string& input) const {
    const Words framed = Words{"/bin/sh", "-c", framing_script, "sh"} + command;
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
                     on_progress(settled + streams.ended, nodes.size());
                 }},
            by_srun ? timeout : timeout * waves + 5s);
        for (const auto& [label, text] : streams.texts) {
            unframe(label, text, !by_srun, answers);
        }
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
