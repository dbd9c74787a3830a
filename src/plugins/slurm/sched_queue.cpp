// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugins/slurm/sched_queue.hpp"

#include <algorithm>
#include <numeric>

namespace cairn::slurm {
namespace {

using namespace std::chrono_literals;
using schedule::NodeSet;
using schedule::Time;
using schedule::Use;

/// A node's features can change without a sign.
constexpr time_t shapes_last = 60;
/// Jobs whose shapes take longer wait for the next pass, so that the locks are soon free again.
constexpr auto time_for_shapes = 20ms;

NodeSet to_set(bitstr_t* bitmap) {
    NodeSet set(node_record_count);
    for (int node = 0; bitmap != nullptr && node < node_record_count; ++node) {
        set[node] = bit_test(bitmap, node) != 0;
    }
    return set;
}

/// After a start of slurmctld, a node is unavailable until its slurmd has answered. A plan
/// without it would give away the nodes that a large job has been waiting for.
bool is_about_to_register(const node_record_t& node, time_t now) {
    constexpr time_t patience = 30;
    const node_record_t* const record = &node;
    return now < slurmctld_config.boot_time + patience &&
           bit_test(avail_node_bitmap, node.index) == 0 && !IS_NODE_DOWN(record) &&
           !IS_NODE_FUTURE(record) && !IS_NODE_DRAIN(record) && !IS_NODE_FAIL(record) &&
           !IS_NODE_NO_RESPOND(record);
}

/// A job that is over a limit of its account or QOS must not have nodes kept for it.
bool is_within_limits(job_record_t& job, const Entry& entry, const Shape& shape) {
    if (!acct_policy_job_runnable_pre_select(&job, false)) {
        return false;
    }
    if ((accounting_enforce & ACCOUNTING_ENFORCE_LIMITS) == 0 || job.tres_req_cnt == nullptr) {
        return true;
    }
    std::vector<uint64_t> amounts(job.tres_req_cnt, job.tres_req_cnt + slurmctld_tres_cnt);
    amounts[TRES_ARRAY_NODE] = entry.wants.fewest;
    if (entry.wants.cpus == 0) {
        amounts[TRES_ARRAY_CPU] =
            std::max(amounts[TRES_ARRAY_CPU], amounts[TRES_ARRAY_NODE] * shape.fewest_cpus);
    }
    return acct_policy_job_runnable_post_select(&job, amounts.data(), false);
}

}  // namespace

const part_record_t* partition_of(const schedule::Window& window) {
    std::string name = window.owner.partition;
    return name.empty() ? default_part_loc : find_part_record(name.data());
}

bool Queue::is_current() const {
    return node_table_ == node_record_table_ptr && configured_at_ == slurm_conf.last_update &&
           std::ssize(nodes.nodes) == node_record_count;
}

schedule::Facts Queue::facts_of(const job_record_t& job) {
    std::string& user = user_names_[job.user_id];
    if (user.empty()) {
        // Slurm keeps these names, and has looked this one up for the job's submission.
        user = uid_to_string_cached(job.user_id);
    }
    return {.name = std::string{text_of(job.name)},
            .user = user,
            .account = std::string{text_of(job.account)},
            .partition = job.part_ptr->name,
            .qos = job.qos_ptr == nullptr ? "" : job.qos_ptr->name,
            .slurm_priority = job.priority,
            .id = job.array_task_id == NO_VAL
                      ? std::to_string(job.job_id)
                      : std::to_string(job.array_job_id) + '_' + std::to_string(job.array_task_id)};
}

std::vector<Use> Queue::licences_in(list_t* list, time_t from, time_t until) {
    std::vector<Use> uses;
    for_each_in<licenses_t>(list, [&](const licenses_t& licence) {
        const auto [place, is_new] = licence_pools_.try_emplace(licence.name);
        place->second = is_new ? nodes.add_counter() : place->second;
        uses.push_back(
            {place->second, static_cast<int>(std::min(licence.total, 1U << 24)), from, until});
    });
    return uses;
}

void Queue::copy_nodes(time_t now, const std::vector<schedule::Window>& windows) {
    for (int index = 0; index < node_record_count; ++index) {
        const node_record_t* const node = node_record_table_ptr[index];
        // MaxNodeCount leaves empty places in the table.
        machine.nodes += node == nullptr ? 0 : 1;
        const bool is_due = node != nullptr && is_about_to_register(*node, now);
        const bool is_usable =
            is_due || (node != nullptr && bit_test(avail_node_bitmap, index) != 0);
        const bool is_free_soon = is_due || (is_usable && IS_NODE_COMPLETING(node));
        const bool is_busy = is_free_soon || (is_usable && node->run_job_cnt > 0);
        is_in_flux = is_in_flux || is_free_soon;
        nodes.nodes[index] = {is_usable, is_busy ? now + 1 : 0,
                              is_usable && !is_free_soon ? node->cpus : 0};
    }
    for_each_in<job_record_t>(job_list, [&](const job_record_t& job) {
        if ((job.job_state & JOB_STATE_BASE) != JOB_RUNNING &&
            (job.job_state & JOB_STATE_BASE) != JOB_SUSPENDED) {
            return;
        }
        const bool is_whole = job.part_ptr == nullptr || job.details == nullptr;
        // A suspended job has its time left when it goes on.
        const Time end = (job.job_state & JOB_STATE_BASE) == JOB_RUNNING
                             ? std::max(job.end_time, now + 1)
                             : job.end_time + now - job.suspend_time;
        const int window = windows.empty() || is_whole ? -1 : window_of(windows, facts_of(job));
        for_each_allocated(job, [&](int index, int cpus) {
            schedule::Node& node = nodes.nodes[index];
            if ((job.job_state & JOB_STATE_BASE) == JOB_SUSPENDED && job.priority == 0) {
                return;  // By an administrator, who wants its nodes for others.
            }
            node.spare_cpus = is_whole ? 0 : spare_cpus_after(job, index, node.spare_cpus, cpus);
            node.window = end >= node.busy_until ? window : node.window;
            node.busy_until = std::max(node.busy_until, end);
        });
        for (const Use& use : licences_in(job.license_list, now, end)) {
            machine.running.push_back(use);
        }
    });
}

void Queue::copy_reservations(time_t now) {
    for_each_in<slurmctld_resv_t>(resv_list, [&](const slurmctld_resv_t& reservation) {
        time_t from = reservation.start_time_first;
        time_t until = reservation.end_time;
        if ((reservation.flags & RESERVE_FLAG_TIME_FLOAT) != 0) {
            from = now + reservation.start_time;
            until = reservation.duration == INFINITE  ? from + YEAR_SECONDS
                    : given(reservation.duration) > 0 ? from + time_t{60} * reservation.duration
                                                      : until;
        }
        // One of single cores is left to Slurm's last word.
        if ((reservation.ctld_flags & RESV_CTLD_FULL_NODE) != 0 && until > now) {
            blocks_.push_back({to_set(reservation.node_bitmap), from, until});
        }
        for (const Use& use : licences_in(reservation.license_list, from, until)) {
            machine.reserved.push_back(use);
        }
    });
}

Shape* Queue::shape_of(job_record_t& job) {
    key_.clear();
    add_shape_to_key(key_, job);
    if (const auto known = shapes_.find(key_); known != shapes_.end()) {
        return &known->second;
    }
    if (shape_time_ > time_for_shapes) {
        return nullptr;
    }
    const auto start = std::chrono::steady_clock::now();
    const Bitmap bitmap{bit_copy(job.part_ptr->node_bitmap)};
    const job_details_t& details = *job.details;
    if (const slurmctld_resv_t* reservation = job.resv_ptr;
        reservation != nullptr && reservation->node_bitmap != nullptr &&
        (reservation->flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES)) == 0) {
        bit_and(bitmap.get(), reservation->node_bitmap);
    }
    if (details.exc_node_bitmap != nullptr) {
        bit_and_not(bitmap.get(), details.exc_node_bitmap);
    }
    job_req_node_filter(&job, bitmap.get(), true);
    Shape shape{.suitable = to_set(bitmap.get()),
                .licences = licences_in(job.license_list, 0, 0),
                .fewest_cpus = UINT16_MAX};
    for (int index = 0; index < node_record_count; ++index) {
        const node_record_t* const node = node_record_table_ptr[index];
        if (shape.suitable[index] && (node == nullptr || !has_gres_for(job, *node))) {
            shape.suitable[index] = false;
        } else if (shape.suitable[index]) {
            shape.fewest_cpus = std::clamp<int>(node->cpus_efctv, 1, shape.fewest_cpus);
            shape.most_cpus = std::max<int>(shape.most_cpus, node->cpus_efctv);
        }
        if (details.req_node_bitmap != nullptr && bit_test(details.req_node_bitmap, index) != 0) {
            shape.required.push_back(index);
        }
    }
    shape_time_ += std::chrono::steady_clock::now() - start;
    return &shapes_.emplace(key_, std::move(shape)).first->second;
}

void Queue::copy_job(const job_queue_rec_t& record, time_t now,
                     const std::vector<schedule::Window>& windows) {
    job_record_t& job = *record.job_ptr;
    job_details_t& details = *job.details;
    const uint32_t qos_flags = job.qos_ptr == nullptr ? 0 : job.qos_ptr->flags;
    uint32_t least = 0;
    uint32_t wanted = 0;
    uint32_t most = 0;
    if (job.part_ptr->node_bitmap == nullptr || !is_welcome(job) || !job_array_start_test(&job) ||
        (given(static_cast<uint32_t>(job.deadline)) != 0 &&
         !deadline_ok(&job, const_cast<char*>("sched/cairn"))) ||
        (job.resv_name != nullptr && !has_open_reservation(job, now)) ||
        get_node_cnts(&job, qos_flags, job.part_ptr, &least, &wanted, &most) != SLURM_SUCCESS) {
        return;
    }
    Shape* const shape = shape_of(job);
    if (shape == nullptr) {
        is_in_flux = true;
        return;
    }
    const auto nodes_of = [&](uint32_t cpus) {
        const uint32_t each =
            std::max(1U, cpus - cpus % std::max<uint32_t>(given(details.cpus_per_task), 1));
        const uint32_t count = details.overcommit != 0 ? 1 : (details.min_cpus + each - 1) / each;
        return static_cast<int>(std::min<std::size_t>(
            {std::max<std::size_t>({least, count, shape->required.size()}), most, INT_MAX}));
    };
    const int sure = nodes_of(shape->fewest_cpus);
    const bool shares = can_share(job);
    // Slurm takes as many as it can of a range, and spreads tasks over nodes that others use.
    const auto greatest = static_cast<int>(
        std::min<uint32_t>({most, INT_MAX,
                            std::max<uint32_t>({wanted, static_cast<uint32_t>(sure),
                                                shares || job.gres_list_req != nullptr ||
                                                        Memory{details.pn_min_memory}.per_cpu > 0
                                                    ? details.min_cpus
                                                    : 0})}));
    Entry entry{facts_of(job),
                job.job_id,
                job.resv_ptr == nullptr ? "" : job.resv_ptr->name,
                (job.bit_flags & JOB_MAGNETIC) != 0,
                {&shape->suitable, &shape->required, nodes_of(shape->most_cpus), greatest,
                 shares ? std::max(static_cast<int>(details.pn_min_cpus), 1) : 0},
                request_of(job),
                time_limit_of(job, now),
                job.time_limit};
    entry.slurm_priority = record.priority;
    if (!is_within_limits(job, entry, *shape)) {
        return;
    }
    shape->is_used = true;
    const Time eligible =
        std::clamp(details.begin_time, details.submit_time, std::max(now, details.submit_time));
    // The same job may be here for several partitions, QOSs and reservations.
    const std::size_t variant =
        std::hash<std::string>{}(entry.partition + ' ' + entry.qos + ' ' + entry.reservation) %
        1'000'003;
    const uint32_t tasks = job.array_recs == nullptr ? 1 : std::max(job.array_recs->task_cnt, 1U);
    jobs.push_back(
        {.id = uint64_t{job.job_id} << 20 | variant,
         .submit = eligible,
         .limit = Time{60} *
                  (given(job.time_min) > 0 ? std::min(job.time_min, entry.longest) : entry.longest),
         .nodes = sure - static_cast<int>(shape->required.size()),
         .copies = static_cast<int>(tasks - 1),
         .demand = &shape->demand,
         .tier = tier_of(job),
         .window = window_of(windows, entry),
         .is_flexible = shares || entry.wants.fewest < sure,
         .has_reservation = job.resv_ptr != nullptr,
         .may_have_guarantee = (qos_flags & QOS_FLAG_NO_RESERVE) == 0});
    jobs.back().facts = &entries_.emplace_back(std::move(entry));
}

void Queue::copy(time_t now, const std::vector<schedule::Window>& windows) {
    jobs.clear();
    entries_.clear();
    blocks_.clear();
    machine = {};
    is_in_flux = false;
    shape_time_ = {};
    std::erase_if(unsuited_at,
                  [&](const auto& each) { return each.second + schedule::minute < now; });
    // Pools only split, so those that jobs long gone have needed are cleared away at times.
    if (!is_current() ||
        (nodes.pools() > schedule::NodeMap::most_pools / 2 && now > reset_at_ + schedule::hour)) {
        node_table_ = node_record_table_ptr;
        configured_at_ = slurm_conf.last_update;
        reset_at_ = now;
        nodes.reset(node_record_count);
        shapes_.clear();
        licence_pools_.clear();
        user_names_.clear();
    }
    if (std::max({last_part_update, last_resv_update, now - shapes_last}) >= shapes_made_at_) {
        shapes_.clear();
        shapes_made_at_ = now;
    }
    copy_nodes(now, windows);
    copy_reservations(now);
    window_nodes_.clear();
    for (const schedule::Window& window : windows) {
        const part_record_t* const partition = partition_of(window);
        window_nodes_.push_back(to_set(partition == nullptr ? nullptr : partition->node_bitmap));
    }
    const std::unique_ptr<xlist, void (*)(list_t*)> records{
        build_job_queue(false, true), [](list_t* list) { list_destroy(list); }};
    for_each_in<job_queue_rec_t>(records.get(), [&](job_queue_rec_t& record) {
        job_record_t& job = *record.job_ptr;
        // --prefer is tried at the start.
        if (record.use_prefer || job.details == nullptr || job.het_job_id != 0 ||
            (job.job_state & JOB_STATE_BASE) != JOB_PENDING) {
            return;
        }
        job.part_ptr = record.part_ptr;
        take_qos(job, record);
        job.details->features_use = job.details->features;
        job.details->feature_list_use = job.details->feature_list;
        job.resv_list != nullptr ? job_queue_rec_resv_list(&record)
                                 : job_queue_rec_magnetic_resv(&record);
        job.last_sched_eval = now;
        copy_job(record, now, windows);
        job_resv_clear_magnetic_flag(&job);
    });
    preempts = slurm_preemption_enabled();
    to_tell.clear();
    for_each_in<job_record_t>(job_list, [&](const job_record_t& job) {
        if ((job.job_state & JOB_STATE_BASE) == JOB_PENDING || has_explanation(job)) {
            to_tell.push_back(job.job_id);
        }
    });
    licence_totals_.clear();
    for (const auto& [name, pool] : licence_pools_) {
        licence_totals_[pool] =
            static_cast<int>(std::min(get_total_license_cnt(std::string{name}.data()), 1U << 24));
    }
}

void Queue::make_demands() {
    const auto named = [&](const Shape& shape) {
        NodeSet set(nodes.nodes.size());
        for (const int node : shape.required) {
            set[node] = true;
        }
        return set;
    };
    for (const auto& [key, shape] : shapes_) {
        if (shape.is_used && shape.pools_known == 0) {
            nodes.distinguish(shape.suitable);
            nodes.distinguish(named(shape));
        }
    }
    std::vector<int> wanted_by(nodes.pools());
    for (auto& [key, shape] : shapes_) {
        if (shape.is_used && std::exchange(shape.pools_known, nodes.pools()) != nodes.pools()) {
            shape.demand = {.pools = {}, .extras = nodes.count(named(shape), false)};
            shape.demand.named_pools = static_cast<int>(shape.demand.extras.size());
            shape.demand.extras.insert(shape.demand.extras.end(), shape.licences.begin(),
                                       shape.licences.end());
            for (const Use& part : nodes.count(shape.suitable, false)) {
                shape.demand.pools.push_back(part.pool);
            }
        }
        for (const int pool : shape.is_used ? shape.demand.pools : std::vector<int>{}) {
            ++wanted_by[pool];
        }
    }
    // A guarantee leaves the nodes that many can use, such as those with GPUs, for last.
    for (auto& [key, shape] : shapes_) {
        if (std::exchange(shape.is_used, false)) {
            std::stable_sort(shape.demand.pools.begin(), shape.demand.pools.end(),
                             [&](int a, int b) { return wanted_by[a] < wanted_by[b]; });
        }
    }
}

void Queue::prepare() {
    for (const Block& block : blocks_) {
        nodes.distinguish(block.nodes);
    }
    for (const NodeSet& set : window_nodes_) {
        nodes.distinguish(set);
    }
    make_demands();
    nodes.describe(machine);
    for (const auto& [pool, total] : licence_totals_) {
        machine.capacity[pool] = total;
    }
    for (const Block& block : blocks_) {
        for (const Use& part : nodes.count(block.nodes, true)) {
            machine.reserved.push_back({part.pool, part.count, block.from, block.until});
        }
    }
    for (const NodeSet& set : window_nodes_) {
        auto& pools = machine.window_pools.emplace_back();
        for (const Use& part : nodes.count(set, false)) {
            pools.push_back(part.pool);
        }
    }
    // Slurm's priorities give the order, and the times of submission the scale.
    std::vector<Time> times;
    std::vector<schedule::Job*> ranked;
    for (schedule::Job& job : jobs) {
        times.push_back(job.submit);
        ranked.push_back(&job);
    }
    std::sort(times.begin(), times.end());
    std::sort(ranked.begin(), ranked.end(), [](const schedule::Job* a, const schedule::Job* b) {
        return std::tie(b->facts->slurm_priority, a->id) <
               std::tie(a->facts->slurm_priority, b->id);
    });
    for (std::size_t place = 0; place < ranked.size(); ++place) {
        ranked[place]->seniority = times[place];
    }
}

}  // namespace cairn::slurm
