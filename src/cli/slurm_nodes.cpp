// SPDX-License-Identifier: GPL-2.0-or-later
// slurm-nodes nodes|jobs: a line for each node, with the fields of provision::SlurmNode between
// tabs. In the output of sinfo, a reason can pass for further lines. With `jobs`, suspended ones
// count. slurm-nodes expand: the names in the host lists on standard input.
#include <fmt/core.h>

#include "cli/libslurm.hpp"
#include "cli/report.hpp"
#include "common/encoding.hpp"
#include "common/text.hpp"

namespace {

using namespace cairn;

void add_names(const char* list, std::set<std::string>& names) {
    auto* const hosts = cli::LIBSLURM(slurm_hostlist_create)(list);
    const auto shift = cli::LIBSLURM(slurm_hostlist_shift);
    while (const char* const name = hosts == nullptr ? nullptr : shift(hosts)) {
        names.insert(name);
    }
}

std::set<std::string> nodes_of_suspended_jobs() {
    job_info_msg_t* answer = nullptr;
    cli::check_slurm(cli::LIBSLURM(slurm_load_jobs)(0, &answer, SHOW_ALL));
    std::set<std::string> names;
    for (const slurm_job_info_t& job : std::span{answer->job_array, answer->record_count}) {
        if ((job.job_state & JOB_STATE_BASE) == JOB_SUSPENDED) {
            add_names(job.nodes, names);
        }
    }
    return names;
}

Records expanded(const std::string& lists) {
    std::set<std::string> names;
    for (const std::string_view list : split_words(lists)) {
        add_names(std::string{list}.c_str(), names);
    }
    return {join({names.begin(), names.end()}, "\n")};
}

const char* state_of(std::uint32_t state, bool has_jobs) {
    const std::uint32_t base = state & NODE_STATE_BASE;
    if ((state & (NODE_STATE_DRAIN | NODE_STATE_FAIL)) != 0 && base != NODE_STATE_DOWN) {
        return has_jobs ? "draining" : "drained";
    }
    if (base == NODE_STATE_FUTURE ||
        (base != NODE_STATE_DOWN && !has_jobs &&
         (state & (NODE_STATE_POWERED_DOWN | NODE_STATE_POWERING_DOWN | NODE_STATE_MAINT)) != 0)) {
        return "off";
    }
    if (base == NODE_STATE_DOWN || base == NODE_STATE_UNKNOWN ||
        (state & NODE_STATE_NO_RESPOND) != 0) {
        return "down";
    }
    return has_jobs ? "busy" : "idle";
}

std::string line_of(const node_info_t& node, bool has_suspended) {
    const std::uint32_t state = node.node_state;
    const std::uint32_t base = state & NODE_STATE_BASE;
    const bool has_jobs = has_suspended || base == NODE_STATE_ALLOCATED ||
                          base == NODE_STATE_MIXED || (state & NODE_STATE_COMPLETING) != 0;
    const std::string_view word = state_of(state, has_jobs);
    std::string reason = one_line(cli::text_of(node.reason));
    if (reason.empty() && (word == "off" || word == "down")) {
        reason = word == "down"                    ? "Not responding"
                 : (state & NODE_STATE_MAINT) != 0 ? "In a reservation for maintenance"
                 : base == NODE_STATE_FUTURE       ? "For future use"
                                                   : "Saving power";
    }
    // The time of the boot is by the controller's clock, and so holds if the node's is slow.
    return fmt::format(
        "{}\t{}\t{}\t{}\t{}\t{:d}\n", node.name, word, reason, node.reason_time,
        (state & NODE_STATE_NO_RESPOND) != 0 ? 0 : std::max(node.boot_time, node.slurmd_start_time),
        has_jobs);
}

Records all_lines(bool counts_suspended) {
    node_info_msg_t* answer = nullptr;
    cli::check_slurm(cli::LIBSLURM(slurm_load_node)(0, &answer, SHOW_ALL));
    const auto suspended = counts_suspended ? nodes_of_suspended_jobs() : std::set<std::string>{};
    std::string lines;
    for (const node_info_t& node : std::span{answer->node_array, answer->record_count}) {
        lines += node.name == nullptr ? "" : line_of(node, suspended.contains(node.name));
    }
    return {lines};
}

}  // namespace

int main(int argc, char** argv) {
    return cli::report_errors("Slurm", [mode = std::string_view{argc > 1 ? argv[1] : ""}] {
        Records answer{"no slurm\n"};
        if (mode == "expand") {
            answer =
                call_isolated("read host lists", cli::usual_timeout,
                              [lists = read_all(0, "standard input")] { return expanded(lists); });
        } else if (cli::has_slurm()) {
            answer = cli::ask_slurm("list the nodes", [&] { return all_lines(mode == "jobs"); });
        }
        fmt::print("{}", answer.at(0));
        return 0;
    });
}
