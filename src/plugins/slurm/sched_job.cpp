// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugins/slurm/sched_job.hpp"

#include <algorithm>

namespace cairn::slurm {
namespace {

void add_to_key(std::string& key, const auto&... fields) {
    const auto add = [&]<typename Field>(const Field& field) {
        if constexpr (std::is_pointer_v<Field>) {
            (key += text_of(field)) += '\0';
        } else {
            key.append(reinterpret_cast<const char*>(&field), sizeof field);
        }
    };
    (add(fields), ...);
}

}  // namespace

void add_shape_to_key(std::string& key, const job_record_t& job) {
    const job_details_t& details = *job.details;
    add_to_key(key, job.part_ptr->name, job.resv_ptr == nullptr ? nullptr : job.resv_ptr->name,
               details.features, details.exc_nodes, details.req_nodes, job.licenses,
               job.tres_per_node, job.tres_per_task, job.tres_per_socket, job.tres_per_job,
               details.pn_min_cpus, details.pn_min_memory, details.pn_min_tmp_disk);
    if (const multi_core_data_t* cores = details.mc_ptr) {
        add_to_key(key, cores->sockets_per_node, cores->cores_per_socket, cores->threads_per_core);
    }
}

bool has_gres_for(const job_record_t& job, const node_record_t& node) {
    bool has_all = true;
    for_each_in<gres_state_t>(job.gres_list_req, [&](const gres_state_t& wanted) {
        const auto& request = *static_cast<const gres_job_state_t*>(wanted.gres_data);
        uint64_t present = 0;
        for_each_in<gres_state_t>(node.gres_list, [&](const gres_state_t& own) {
            const auto& state = *static_cast<const gres_node_state_t*>(own.gres_data);
            const bool is_it = own.plugin_id == wanted.plugin_id;
            present += is_it && request.type_name == nullptr ? state.gres_cnt_avail : 0;
            for (int type = 0; is_it && request.type_name != nullptr && type < state.type_cnt;
                 ++type) {
                present += state.type_id[type] == request.type_id ? state.type_cnt_avail[type] : 0;
            }
        });
        has_all = has_all && present >= std::max({request.gres_per_node, request.gres_per_socket,
                                                  request.gres_per_task,
                                                  uint64_t{request.gres_per_job > 0 ? 1U : 0U}});
    });
    return has_all;
}

bool can_share(const job_record_t& job) {
    const uint16_t share = job.part_ptr->max_share;
    const job_details_t& details = *job.details;
    if (share == 0 || ((share & SHARED_FORCE) != 0 && (share & ~SHARED_FORCE) > 1)) {
        return share != 0;
    }
    return selects_whole_nodes() ? share > 1 && details.share_res == 1
                                 : !takes_whole_nodes(details);
}

bool is_welcome(job_record_t& job) {
    assoc_mgr_lock_t locks{.assoc = READ_LOCK, .qos = READ_LOCK};
    assoc_mgr_lock(&locks);
    char* const account = job.assoc_ptr == nullptr ? nullptr : job.assoc_ptr->acct;
    const bool is_let_in = partition_allows_qos(job) &&
                           part_policy_valid_acct(job.part_ptr, account, &job) == SLURM_SUCCESS;
    assoc_mgr_unlock(&locks);
    return is_let_in;
}

bool has_open_reservation(job_record_t& job, time_t now) {
    bitstr_t* nodes = nullptr;
    bool overlaps = false;
    time_t when = now;
    const int result = test_reservation(job, when, &nodes, overlaps);
    const Bitmap owned{nodes};
    if (result != SLURM_SUCCESS && (job.bit_flags & JOB_MAGNETIC) == 0) {
        job.start_time = when > now ? when : 0;
        set_reason(job, WAIT_RESERVATION);
    }
    return result == SLURM_SUCCESS;
}

uint32_t time_limit_of(const job_record_t& job, time_t now) {
    const part_record_t& partition = *job.part_ptr;
    uint32_t limit = job.time_limit != NO_VAL           ? job.time_limit
                     : partition.default_time != NO_VAL ? partition.default_time
                                                        : partition.max_time;
    const bool may_exceed =
        job.limit_set.time == ADMIN_SET_LIMIT ||
        (job.qos_ptr != nullptr && (job.qos_ptr->flags & QOS_FLAG_PART_TIME_LIMIT) != 0);
    limit = may_exceed ? limit : std::min(limit, partition.max_time);
    if (given(static_cast<uint32_t>(job.deadline)) != 0) {
        limit = std::min<time_t>(limit, std::max<time_t>(job.deadline - now, 60) / 60);
    }
    return std::clamp<uint32_t>(limit, 1, YEAR_MINUTES);
}

int tier_of(const job_record_t& job) {
    const bool preempts = job.qos_ptr != nullptr && job.qos_ptr->preempt_bitstr != nullptr &&
                          bit_ffs(job.qos_ptr->preempt_bitstr) >= 0;
    return (job.resv_ptr != nullptr ? 1 << 17 : 0) + (preempts ? 1 << 16 : 0) +
           job.part_ptr->priority_tier;
}

std::size_t request_of(const job_record_t& job) {
    const job_details_t& details = *job.details;
    std::string key;
    add_shape_to_key(key, job);
    add_to_key(key, job.user_id, details.prefer, details.min_nodes, details.max_nodes,
               details.min_cpus, details.num_tasks, details.cpus_per_task, details.ntasks_per_node,
               details.contiguous, details.core_spec, details.overcommit, job.req_switch,
               can_share(job), job.mem_per_tres, job.cpus_per_tres, extra_constraint(job));
    return std::hash<std::string>{}(key);
}

int spare_cpus_after(const job_record_t& job, int node, int before, int cpus) {
    const bool oversubscribes = (job.part_ptr->max_share & ~SHARED_FORCE) > 1;
    return !can_share(job)  ? 0
           : oversubscribes ? std::min<int>(before, node_record_table_ptr[node]->cpus)
                            : before - cpus;
}

void for_each_allocated(const job_record_t& job, const std::function<void(int, int)>& visit) {
    const job_resources_t* const resources = job.job_resrcs;
    if (job.node_bitmap == nullptr || bit_size(job.node_bitmap) != node_record_count) {
        return;
    }
    const bool has_cpus = resources != nullptr && resources->cpus != nullptr;
    uint32_t place = 0;
    for (auto node = bit_ffs(job.node_bitmap), last = bit_fls(job.node_bitmap);
         node >= 0 && node <= last; ++node) {
        if (bit_test(job.node_bitmap, node) != 0 && node_record_table_ptr[node] != nullptr) {
            visit(static_cast<int>(node),
                  has_cpus && place < resources->nhosts ? resources->cpus[place++] : 1);
        }
    }
}

}  // namespace cairn::slurm
