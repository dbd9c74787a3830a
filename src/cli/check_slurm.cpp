// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/check_slurm.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <span>

#include "cli/libslurm.hpp"
#include "common/installation.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"

namespace cairn::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t drained_flags = NODE_STATE_DRAIN | NODE_STATE_FAIL;

/// By Slurm's name for it, or else by its NodeHostname.
const node_info_t& find_node(std::string name) {
    node_info_msg_t* nodes = nullptr;
    if (LIBSLURM(slurm_load_node_single)(&nodes, name.data(), SHOW_ALL) != SLURM_SUCCESS &&
        errno != ESLURM_INVALID_NODE_NAME) {
        check_slurm(SLURM_ERROR);
    }
    if (nodes != nullptr && nodes->record_count == 1 && nodes->node_array->name != nullptr) {
        return *nodes->node_array;
    }
    check_slurm(LIBSLURM(slurm_load_node)(0, &nodes, SHOW_ALL));
    for (const node_info_t& node : std::span{nodes->node_array, nodes->record_count}) {
        if (node.name != nullptr && (split(node.name, '.').front() == name ||
                                     split(text_of(node.node_hostname), '.').front() == name)) {
            return node;
        }
    }
    throw Error{"Slurm has no such node"};
}

bool holds_node(const job_info_t& job, const std::string& node) {
    const std::uint32_t state = job.job_state & JOB_STATE_BASE;
    if (job.nodes == nullptr ||
        (state != JOB_RUNNING && state != JOB_SUSPENDED && (job.job_state & JOB_COMPLETING) == 0)) {
        return false;
    }
    auto* const nodes = LIBSLURM(slurm_hostlist_create)(job.nodes);
    const bool found = LIBSLURM(slurm_hostlist_find)(nodes, node.c_str()) >= 0;
    LIBSLURM(slurm_hostlist_destroy)(nodes);
    return found;
}

/// Asking by user keeps the answer small on a cluster with a long queue.
std::vector<health::Job> jobs_of(uid_t user, const health::HostNames& names,
                                 std::chrono::milliseconds timeout) {
    const auto list = [&] {
        // Under a name that Slurm does not know, every job would seem to be elsewhere.
        const std::string node = find_node(names.node).name;
        job_info_msg_t* jobs = nullptr;
        check_slurm(LIBSLURM(slurm_load_job_user)(&jobs, user, SHOW_ALL));
        Records records;
        for (const job_info_t& job : std::span{jobs->job_array, jobs->record_count}) {
            if (job.user_id == user && holds_node(job, node)) {
                records.push_back(fmt::format("{} {} {}", job.job_id, job.start_time,
                                              job.batch_flag == 0 ? job.alloc_sid : 0));
            }
        }
        return records;
    };
    std::vector<health::Job> jobs;
    for (const auto& record : ask_slurm("ask Slurm for this node's jobs", list, timeout)) {
        const auto fields = split(record, ' ');
        jobs.push_back({parse_integer<std::uint32_t>(fields.at(0)).value(),
                        parse_integer<std::time_t>(fields.at(1)).value(),
                        parse_integer<pid_t>(fields.at(2)).value_or(0)});
    }
    return jobs;
}

void update_node(const std::string& task, const std::string& node, std::uint32_t state,
                 std::string reason) {
    ask_slurm(task + " " + node, [&] {
        update_node_msg_t update;
        LIBSLURM(slurm_init_update_node_msg)(&update);
        update.node_names = find_node(node).name;
        update.node_state = state;
        if (!reason.empty()) {
            update.reason = reason.data();
            update.reason_uid = ::getuid();
        }
        check_slurm(LIBSLURM(slurm_update_node)(&update));
        return Records{};
    });
}

}  // namespace

health::HostNames host_names() {
    health::HostNames names{own_host_name(), environment_value("SLURMD_NODENAME")};
    if (names.node.empty()) {
        names.node = names.short_host();
    }
    return names;
}

bool has_slurm() {
    static const bool found = [] {
        const char* const chosen = std::getenv("SLURM_CONF");
        // That is where slurmd keeps what it fetched from the controller.
        if (chosen == nullptr && ::access("/run/slurm/conf/slurm.conf", F_OK) == 0) {
            return true;
        }
        const std::string path =
            chosen != nullptr ? chosen : installation().slurm_config + "/slurm.conf";
        try {
            const auto look = [&] {
                return ::access(path.c_str(), F_OK) == 0 ? std::optional{path} : std::nullopt;
            };
            return health::examine_in_time(path, look).has_value();
        } catch (const Error&) {
            return true;  // Its mount is dead. Each call to Slurm will say so.
        }
    }();
    return found;
}

health::Surroundings slurm_surroundings(const health::HostNames& names) {
    health::Surroundings surroundings;
    if (has_slurm()) {
        surroundings.jobs_of = [names](uid_t user, std::chrono::milliseconds timeout) {
            return jobs_of(user, names, timeout);
        };
    }
    return surroundings;
}

health::NodeRecord SlurmController::look_at(const std::string& node) {
    const Records fields = ask_slurm("ask Slurm about " + node, [&] {
        const node_info_t& found = find_node(node);
        return Records{std::to_string(found.node_state), text_of(found.reason),
                       std::to_string(found.reason_time)};
    });
    const auto state = parse_integer<std::uint32_t>(fields.at(0)).value();
    return {.drained = (state & drained_flags) != 0,
            .down = (state & NODE_STATE_BASE) == NODE_STATE_DOWN,
            .in_transition = (state & (NODE_STATE_POWERING_UP | NODE_STATE_POWERING_DOWN |
                                       NODE_STATE_REBOOT_ISSUED)) != 0,
            .awaits_reboot = (state & NODE_STATE_REBOOT_REQUESTED) != 0,
            .reason = fields.at(1),
            .reason_time = parse_integer<std::time_t>(fields.at(2)).value()};
}

health::Census SlurmController::take_census() {
    Records records = ask_slurm("count the drained nodes", [] {
        node_info_msg_t* nodes = nullptr;
        check_slurm(LIBSLURM(slurm_load_node)(0, &nodes, SHOW_ALL));
        Records found;
        std::size_t count = 0;
        for (const node_info_t& node : std::span{nodes->node_array, nodes->record_count}) {
            count += node.name != nullptr ? 1 : 0;
            if ((node.node_state & drained_flags) != 0) {
                found.push_back(text_of(node.reason));
            }
        }
        found.push_back(std::to_string(count));
        return found;
    });
    const std::size_t count = parse_integer<std::size_t>(records.back()).value();
    records.pop_back();
    return {count, std::move(records)};
}

bool SlurmController::use_sites_way(const std::string& kind, const std::string& node,
                                    const std::string& reason) {
    std::string text = reason;
    std::string command = scope.variable(kind + "_NODE");
    if (const std::string words = scope.variable("SLURM_SC_" + kind + "_ARGS");
        command.empty() && !words.empty()) {
        command = fmt::format(R"({} {} "NodeName=$1" ${{2:+"Reason=$2"}})",
                              scope.variable("SLURM_SCONTROL", "scontrol"), words);
    } else if (!command.empty()) {
        command += R"( "$1" ${2:+"$2"})";
        // NHC's helpers add that word themselves.
        text.erase(0, text.starts_with("NHC: ") ? 5 : 0);
    } else {
        return false;
    }
    health::Scope exported = scope;
    exported.variables["NHC_RM"] = "slurm";
    exported.exported.insert("NHC_RM");
    const ProcessResult result =
        run_process({.argv = {"/bin/bash", "--norc", "-c", command, "nhc", node, text},
                     .environment = exported.environment(),
                     .timeout = usual_timeout});
    if (!result.succeeded()) {
        fmt::print(stderr, "{} {}; asking Slurm directly\n", quote(command), result.describe());
    }
    return result.succeeded();
}

void SlurmController::drain(const std::string& node, const std::string& reason) {
    if (!use_sites_way("OFFLINE", node, reason)) {
        update_node("drain", node, NODE_STATE_DRAIN, reason);
    }
}

void SlurmController::resume(const std::string& node, const health::NodeRecord& record) {
    if (!use_sites_way("ONLINE", node, "")) {
        update_node("resume", node, record.down ? NODE_RESUME : NODE_STATE_UNDRAIN, "");
    }
}

}  // namespace cairn::cli
