// SPDX-License-Identifier: GPL-2.0-or-later
#include "aprun/step.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <map>

#include "common/process.hpp"
#include "common/slurm_files.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"

namespace cairn::aprun {
namespace {

[[noreturn]] void refuse_variable(const char* name) {
    throw Error{fmt::format("{} is {}, which is not what Slurm sets", name,
                            quote(environment_value(name)))};
}

/// 0 if it is not set.
std::uint32_t number_in(const char* name) {
    const auto number = parse_integer<std::uint32_t>(environment_value(name));
    if (!number && !environment_value(name).empty()) {
        refuse_variable(name);
    }
    return number.value_or(0);
}

std::vector<std::uint32_t> counts_in(const char* name, const Job& job) {
    auto counts = parse_counts(environment_value(name), job.nodes.size());
    if (!counts) {
        refuse_variable(name);
    }
    return *counts;
}

std::string output_of(const std::vector<std::string>& argv) {
    ProcessResult result = run_process({.argv = argv, .timeout = std::chrono::minutes{2}});
    if (!result.succeeded()) {
        throw Error{fmt::format("{} {}", argv.front(), result.describe())};
    }
    return std::move(result.output);
}

void read_site_settings(Job& job) {
    job.has_pmi = !environment_value("SLURM_MPI_TYPE").empty();
    for (const SlurmLine& setting : running_settings(output_of({"scontrol", "show", "config"}))) {
        const std::string value = setting.value();
        if (setting.key() == "MpiDefault" && !value.empty()) {
            job.has_pmi = job.has_pmi || value != "none";
        } else if (setting.key() == "TaskPlugin" && !value.empty()) {
            job.slurm_binds = value != "task/none";
        }
    }
}

/// What the job asked for, or else all that each node has.
void read_memory(Job& job, const std::string& hosts) {
    const std::uint64_t per_node = number_in("SLURM_MEM_PER_NODE");
    const std::uint64_t per_cpu = number_in("SLURM_MEM_PER_CPU");
    std::map<std::string, std::uint64_t> installed;
    if (per_node == 0 && per_cpu == 0) {
        const std::string table = output_of(
            {"sinfo", "--noheader", "--all", "--Node", "--nodes=" + hosts, "-o", "%N %m"});
        for (const auto& [node, memory] : listed_pairs(table)) {
            installed.emplace(node, parse_integer<std::uint64_t>(memory).value_or(0));
        }
    }
    for (auto& node : job.nodes) {
        node.memory_mb = std::max({per_node, per_cpu * node.cpus, installed[node.name]});
    }
}

/// Signals the tasks of the step that process `srun` of this host runs. False if there is none.
bool signal_step(const Job& job, pid_t srun, int number) {
    const auto steps = run_process({.argv = {"scontrol", "--oneliner", "show", "step", job.id}});
    const auto step = step_of_srun(steps.output, own_host_name(), srun);
    return step && run_process({.argv = {"scancel", fmt::format("--signal={}", number), *step}})
                       .succeeded();
}

void pass_on(const Signals::Arrival& arrival, const Job& job, pid_t srun) {
    if (arrival.number == SIGCHLD || arrival.from_terminal) {
        return;
    }
    // srun passes these three on. Others it ignores, or answers by killing the tasks.
    const bool through_srun =
        arrival.number == SIGINT || arrival.number == SIGUSR1 || arrival.number == SIGUSR2;
    if (through_srun || !signal_step(job, srun, arrival.number)) {
        ::kill(srun, arrival.number);
    }
}

}  // namespace

std::optional<std::string> step_of_srun(std::string_view steps, std::string_view host, pid_t srun) {
    constexpr std::string_view id_key = "StepId=";
    constexpr std::string_view srun_key = "SrunHost:Pid=";
    for (const auto line : split(steps, '\n')) {
        const auto words = split_words(line);
        for (const auto word : words) {
            if (!word.starts_with(srun_key) || !words.front().starts_with(id_key)) {
                continue;
            }
            const auto parts = split(word.substr(srun_key.size()), ':');
            if (split(parts.front(), '.').front() == split(host, '.').front() &&
                parts.back() == std::to_string(srun)) {
                return std::string{words.front().substr(id_key.size())};
            }
        }
    }
    return std::nullopt;
}

std::optional<Job> current_job(const Options& options) {
    Job job{.id = environment_value("SLURM_JOB_ID")};
    if (job.id.empty()) {
        return std::nullopt;
    }
    const std::string hosts{environment_value("SLURM_JOB_NODELIST")};
    if (hosts.empty()) {
        refuse_variable("SLURM_JOB_NODELIST");
    }
    const std::string names = output_of({"scontrol", "show", "hostnames", hosts});
    for (const auto name : split_words(names)) {
        job.nodes.push_back({std::string{name}});
    }
    const auto cpus = counts_in("SLURM_JOB_CPUS_PER_NODE", job);
    const auto tasks = options.reserved_sizes ? counts_in("SLURM_TASKS_PER_NODE", job) : cpus;
    job.cpus_per_task = std::max(number_in("SLURM_CPUS_PER_TASK"), 1U);
    for (std::size_t i = 0; i < job.nodes.size(); ++i) {
        job.nodes[i].cpus = cpus[i];
        job.nodes[i].tasks = std::min(tasks[i], cpus[i] / job.cpus_per_task);
    }
    job.tasks_per_node = number_in("SLURM_NTASKS_PER_NODE");
    read_site_settings(job);
    if (options.programs.front().shape.memory_mb > 0) {
        read_memory(job, hosts);
    }
    return job;
}

int run_step(const std::vector<std::string>& command, const Job& job, const Edge& edge) {
    const Signals signals;
    const pid_t srun = start_child(SIGTERM, edge, [&]() -> int {
        // srun would read these as options, and they describe the job, not this application.
        for (const char* const name : {"SLURM_NTASKS_PER_NODE", "SRUN_CPUS_PER_TASK",
                                       "SLURM_DISTRIBUTION", "SLURM_HOSTFILE", "SLURM_EXACT"}) {
            ::unsetenv(name);
        }
        signals.restore();
        exec_program(command);
    });
    int status = 0;
    while (check_system(::waitpid(srun, &status, WNOHANG), "cannot wait for srun") == 0) {
        pollfd wait{signals.fd(), POLLIN, 0};
        ::poll(&wait, 1, -1);
        if (const auto arrival = signals.next()) {
            pass_on(*arrival, job, srun);
        }
    }
    return shell_status(status);
}

void become_task(const std::vector<std::string>& words) {
    const std::vector<Program> programs = task_programs(words);
    std::vector<std::uint32_t> neighbours;
    const std::string tasks_here = environment_value("SLURM_GTIDS");
    for (const auto item : split(tasks_here, ',')) {
        const auto number = parse_integer<std::uint32_t>(item);
        if (!number) {
            refuse_variable("SLURM_GTIDS");
        }
        neighbours.push_back(*number);
    }
    Pe pe = task_pe(programs, number_in("SLURM_PROCID"), neighbours);
    pe.environment = {fmt::format("ALPS_APP_ID={}", environment_value("SLURM_STEP_ID")),
                      fmt::format("SLURM_CPUS_PER_TASK={}", pe.seat.depth)};
    if (pe.program->binding.kind == Binding::Kind::none) {
        become(pe, nullptr);
    }
    const Topology topology = Topology::local();
    become(pe, &topology);
}

}  // namespace cairn::aprun
