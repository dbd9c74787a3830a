// SPDX-License-Identifier: GPL-2.0-or-later
#include "admission/admission.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/arithmetic.hpp"
#include "common/text.hpp"

namespace cairn::admission {
namespace {

using Cause = Refusal::Cause;

std::optional<Refusal> judge_for_cray(const Request& request) {
    if (request.oversubscribe) {
        return Refusal{Cause::unsupported,
                       "--oversubscribe (once --share): ALPS gives each node to one job. Leave the "
                       "option out; to run several programs, start several aprun in one job."};
    }
    if (request.overcommit) {
        return Refusal{Cause::unsupported,
                       "--overcommit: ALPS runs at most one task on each core. Leave the option "
                       "out, and ask for more nodes with --nodes or fewer tasks with --ntasks."};
    }
    if (request.heterogeneous) {
        return Refusal{Cause::unsupported,
                       "heterogeneous jobs: ALPS gives a script one reservation. Submit one job, "
                       "and run: aprun -n 4 ./first : -n 8 ./second"};
    }
    return std::nullopt;
}

std::optional<Refusal> judge_cpus(const Request& request, std::uint64_t cpus) {
    const std::uint64_t depth = std::max<std::uint64_t>(request.cpus_per_task, 1);
    const std::uint64_t fit = cpus / depth;
    const std::string each = depth > 1 ? fmt::format(" with --cpus-per-task={}", depth) : "";
    const auto refuse = [&](const std::string& asked, const std::string& instead) {
        return Refusal{Cause::cpus,
                       fmt::format("{}: no node for this job has more than {} CPUs. Use {}.", asked,
                                   cpus, instead)};
    };
    if (fit == 0) {
        return refuse(fmt::format("--cpus-per-task={}", depth),
                      fmt::format("--cpus-per-task={} or less", cpus));
    }
    // With --ntasks, --ntasks-per-node is only an upper limit; Slurm still wants room for it.
    if (request.tasks_per_node > fit) {
        return refuse(fmt::format("--ntasks-per-node={}{}", request.tasks_per_node, each),
                      fmt::format("--ntasks-per-node={} or less, on more nodes", fit));
    }
    if (request.max_nodes > 0 && divide_up(request.tasks, request.max_nodes) > fit) {
        return refuse(
            fmt::format("--ntasks={} on --nodes={}{}", request.tasks, request.max_nodes, each),
            fmt::format("--nodes={}, or --ntasks={}", divide_up(request.tasks, fit),
                        fit * request.max_nodes));
    }
    if (request.min_cpus_per_node > cpus) {
        return refuse(fmt::format("--mincpus={}", request.min_cpus_per_node),
                      fmt::format("--mincpus={} or less", cpus));
    }
    return std::nullopt;
}

}  // namespace

std::optional<Refusal> judge(const Request& request, const Machine& machine) {
    if (auto refusal = machine.cray ? judge_for_cray(request) : std::nullopt) {
        return refusal;
    }
    // Each test keeps the kinds that pass it, so the advice fits the rest of the request.
    std::vector<NodeKind> kinds = machine.kinds;
    const auto most = [&](std::uint64_t NodeKind::*amount) {
        std::uint64_t largest = 0;
        for (const auto& kind : kinds) {
            largest = std::max(largest, kind.*amount);
        }
        return largest;
    };
    if (kinds.empty()) {
        return std::nullopt;
    }

    if (const auto gpus = most(&NodeKind::gpus); request.gpus_per_node > gpus) {
        return Refusal{
            Cause::gpus,
            fmt::format("--gres=gpu:{}: no node for this job has {}.", request.gpus_per_node,
                        gpus == 0 ? "a GPU. Leave it out, or choose another --partition"
                                  : fmt::format("more than {0}. Use --gres=gpu:{0}", gpus))};
    }
    std::erase_if(kinds, [&](const NodeKind& kind) { return kind.gpus < request.gpus_per_node; });

    if (!request.overcommit) {
        if (auto refusal = judge_cpus(request, most(&NodeKind::cpus))) {
            return refusal;
        }
        std::erase_if(kinds, [&](const NodeKind& kind) { return judge_cpus(request, kind.cpus); });
    }

    const std::uint64_t memory = most(&NodeKind::memory_mb);
    const std::uint64_t depth = std::max<std::uint64_t>(request.cpus_per_task, 1);
    const std::uint64_t fewest_tasks =
        request.max_nodes > 0 ? divide_up(request.tasks, request.max_nodes) : 0;
    const std::uint64_t cpus_used =
        depth * std::max({request.tasks_per_node, fewest_tasks, std::uint64_t{1}});
    const auto refuse = [&](std::string_view option, std::uint64_t asked, std::uint64_t limit) {
        return Refusal{Cause::memory,
                       fmt::format("{0}={1}M: no node that can hold this job has more than {2} MB. "
                                   "Use {0}={3}M or less.",
                                   option, asked, memory, limit)};
    };
    if (request.memory_per_node_mb > memory) {
        return refuse("--mem", request.memory_per_node_mb, memory);
    }
    const bool counted = (machine.cray || machine.counts_memory) && !request.overcommit;
    if (counted && request.memory_per_cpu_mb > memory / cpus_used) {
        return refuse("--mem-per-cpu", request.memory_per_cpu_mb, memory / cpus_used);
    }
    // select/linear would fill a node's cores whatever the memory, and ALPS would have to cut it.
    if (machine.cray && request.memory_per_cpu_mb > 0 && request.max_nodes == 0 &&
        request.tasks_per_node == 0) {
        const std::uint64_t fit = memory / (request.memory_per_cpu_mb * depth);
        if (std::min(request.tasks, most(&NodeKind::cpus) / depth) > fit) {
            return Refusal{Cause::memory,
                           fmt::format("--mem-per-cpu={0}M: a node has memory for only {1} such "
                                       "tasks. Add --ntasks-per-node={1}.",
                                       request.memory_per_cpu_mb, fit)};
        }
    }
    return std::nullopt;
}

std::uint64_t gres_count(std::string_view list, std::string_view name) {
    std::uint64_t total = 0;
    for (std::string_view item : split(list, ',')) {
        if (item.starts_with("gres:") || item.starts_with("gres/")) {
            item.remove_prefix(5);
        }
        const auto fields = split(item.substr(0, item.find('(')), ':');
        if (fields.front() != name) {
            continue;
        }
        // The last field is a count, with k, m or g for powers of 1024, or else a type.
        const std::string last = to_lower(fields.back());
        const auto power =
            last.empty() ? std::string::npos : std::string_view{"kmg"}.find(last.back());
        const bool scaled = power != std::string::npos;
        const auto count =
            parse_integer<std::uint32_t>(last.substr(0, last.size() - (scaled ? 1 : 0)));
        total += count ? std::uint64_t{*count} << (scaled ? 10 * (power + 1) : 0) : 1;
    }
    return total;
}

}  // namespace cairn::admission
