// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugins/slurm/alps_jobs.hpp"

#include <algorithm>

#include "admission/admission.hpp"
#include "common/text.hpp"
#include "cray/request.hpp"
#include "cray/settings.hpp"
#include "plugins/slurm/versions.hpp"

namespace cairn::slurm {
namespace {

cray::Shape shape_of(const job_record_t& job) {
    const job_details_t& details = *job.details;
    const Memory memory{details.pn_min_memory};
    cray::Shape shape{.tasks = given(details.num_tasks),
                      .tasks_per_node = given(details.ntasks_per_node),
                      .cpus_per_task = given(details.cpus_per_task),
                      .memory_per_node_mb = memory.per_node,
                      .memory_per_cpu_mb = memory.per_cpu};
    const std::string_view gres = text_of(job.tres_per_node);
    const std::uint64_t gpu_memory = admission::gres_count(gres, "gpu_mem");
    if (admission::gres_count(gres, "gpu") > 0 || gpu_memory > 0) {
        shape.gpu = {.memory_mb = gpu_memory};
    }
    return shape;
}

char** find_variable(const job_details_t& details, std::string_view name) {
    return std::find_if(details.env_sup, details.env_sup + details.env_cnt,
                        [&](const char* entry) { return split(entry, '=').front() == name; });
}

/// env_sup is saved with the job, and overrides the environment that the user submitted.
void set_variable(job_details_t& details, const char* name, std::string_view value) {
    if (char** const old = find_variable(details, name); old != details.env_sup + details.env_cnt) {
        xfree(*old);
        *old = details.env_sup[--details.env_cnt];
    }
    if (!value.empty()) {
        xrecalloc(details.env_sup, details.env_cnt + 1U, sizeof(char*));
        details.env_sup[details.env_cnt++] =
            xstrdup_printf("%s=%.*s", name, static_cast<int>(value.size()), value.data());
    }
}

}  // namespace

cray::Job describe_job(job_record_t& job, bool whole_nodes) {
    std::vector<cray::AllocatedNode> nodes;
    cray::Job described{.id = job.job_id};
    const bitoff_t last = job.node_bitmap == nullptr ? -1 : bit_fls(job.node_bitmap);
    for (bitoff_t index = 0; index <= last; ++index) {
        const node_record_t* const node = node_record_table_ptr[index];
        const auto nid = bit_test(job.node_bitmap, index) != 0 && node != nullptr
                             ? nid_of_name(node->name)
                             : std::nullopt;
        if (nid) {
            nodes.push_back({*nid, node->config_ptr->cpus, node->config_ptr->real_memory});
            described.nids.push_back(*nid);
        }
    }
    std::sort(described.nids.begin(), described.nids.end());
    described.request = {
        .user_name = job.user_name != nullptr ? job.user_name : uid_to_string_cached(job.user_id),
        .batch_id = std::to_string(job.job_id),
        .account_name = std::string{text_of(job.account)},
        .params = cray::reserve_params(shape_of(job), nodes, whole_nodes)};
    if (job.batch_flag == 0) {
        described.session = job.alloc_sid;
    }
    return described;
}

void set_reservation(job_record_t& job, basil::ReservationId id, std::string_view dialect) {
    set_variable(*job.details, cray::reservation_variable, id == 0 ? "" : std::to_string(id));
    set_variable(*job.details, cray::dialect_variable, dialect);
}

basil::ReservationId reservation_of(const job_record_t& job) {
    char** const entry = find_variable(*job.details, cray::reservation_variable);
    if (entry == job.details->env_sup + job.details->env_cnt) {
        return 0;
    }
    return parse_integer<basil::ReservationId>(split(*entry, '=').back()).value_or(0);
}

void delay_launch(job_record_t& job) {
    ++job.details->prolog_running;
    set_configuring(job, true);
}

void undo_delay(job_record_t& job) {
    if (job.details->prolog_running > 0) {
        --job.details->prolog_running;
    }
}

void free_nodes_of_lost_front_end(job_record_t& job) {
    const front_end_record_t* const front_end = job.front_end_ptr;
    if (front_end == nullptr || job.batch_host == nullptr || !IS_NODE_DOWN(front_end) ||
        job.node_bitmap == nullptr) {
        return;
    }
    for_each_node([&](node_record_t& node) {
        if (bit_test(job.node_bitmap, node.index) != 0 && node.run_job_cnt > 0) {
            // As at the end of a job, and then of its epilog.
            const uint16_t completing = node.comp_job_cnt;
            make_node_comp(&node, &job, false);
            node.comp_job_cnt = completing;
            make_node_idle(&node, nullptr);
        }
    });
}

bool allow_launch(job_record_t& job, bool again) {
    const bool waited_only_for_alps = !prep_g_required(PREP_PROLOG_SLURMCTLD) &&
                                      (job.job_state & JOB_POWER_UP_NODE) == 0 &&
                                      job.burst_buffer == nullptr;
    if (again && waited_only_for_alps && job.batch_flag != 0) {
        // Its script is running. Slurm answers a second launch by draining the node.
        job.details->prolog_running = 0;
        set_configuring(job, false);
        last_job_update = time(nullptr);
        return false;
    }
    prolog_running_decr(&job);
    return true;
}

void send_back(job_record_t& job, const cray::Verdict& verdict) {
    std::string message = "No ALPS reservation: " + verdict.reason;
    error("select/cray: JobId=%u: %s", job.job_id, message.c_str());
    assign(job.system_comment, message);
    srun_user_message(&job, message.data());
    const bool hold = verdict.kind == cray::Verdict::Kind::hold;
    if (job_requeue(0, job.job_id, nullptr, false, hold ? JOB_REQUEUE_HOLD : 0) != SLURM_SUCCESS) {
        job_complete(job.job_id, 0, false, false, 1U << 8U);
        assign(job.state_desc, message);
    } else if (hold) {
        assign(job.state_desc, message);
    }
}

}  // namespace cairn::slurm
