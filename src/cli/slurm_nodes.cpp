// SPDX-License-Identifier: GPL-2.0-or-later
// slurm-nodes: a line for each node, with the fields of provision::SlurmNode between tabs. In the
// output of sinfo, a reason can pass for further lines.
#include <fmt/core.h>

#include "cli/libslurm.hpp"
#include "cli/report.hpp"
#include "common/encoding.hpp"

namespace {

using namespace cairn;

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

std::string line_of(const node_info_t& node) {
    const std::uint32_t state = node.node_state;
    const std::uint32_t base = state & NODE_STATE_BASE;
    const bool has_jobs = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED ||
                          (state & NODE_STATE_COMPLETING) != 0;
    const std::string_view word = state_of(state, has_jobs);
    std::string reason = one_line(cli::text_of(node.reason));
    if (reason.empty() && (word == "off" || word == "down")) {
        reason = word == "down"                    ? "Not responding"
                 : (state & NODE_STATE_MAINT) != 0 ? "In a reservation for maintenance"
                 : base == NODE_STATE_FUTURE       ? "For future use"
                                                   : "Saving power";
    }
    return fmt::format("{}\t{}\t{}\t{}\t{}\t{:d}\n", node.name, word, reason, node.reason_time,
                       (state & NODE_STATE_NO_RESPOND) != 0 ? 0 : node.slurmd_start_time, has_jobs);
}

Records all_lines() {
    node_info_msg_t* answer = nullptr;
    cli::check_slurm(cli::LIBSLURM(slurm_load_node)(0, &answer, SHOW_ALL));
    std::string lines;
    for (const node_info_t& node : std::span{answer->node_array, answer->record_count}) {
        lines += node.name == nullptr ? "" : line_of(node);
    }
    return {lines};
}

}  // namespace

int main() {
    return cli::report_errors("Slurm", [] {
        fmt::print("{}", cli::has_slurm() ? cli::ask_slurm("list the nodes", all_lines).at(0)
                                          : "no slurm\n");
        return 0;
    });
}
