// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugins/slurm/sched_start.hpp"

#include <algorithm>
#include <thread>

namespace cairn::slurm {
namespace {

using namespace std::chrono_literals;
using schedule::Time;
using schedule::Use;
using Kind = schedule::Starter::Result::Kind;
using Cause = schedule::Explanation::Cause;
using Clock = std::chrono::steady_clock;

bool is_waiting(const job_record_t* job) {
    return job != nullptr && IS_JOB_PENDING(job) && !IS_JOB_COMPLETING(job) &&
           !IS_JOB_REVOKED(job) && job->priority != 0 && job->details != nullptr;
}

/// The comment may hold something else, such as why an update was refused.
void set_comment(job_record_t& job, const std::string& text) {
    const std::string_view old = text_of(job.system_comment);
    const std::size_t own = old.find(schedule::comment_mark);
    std::string comment{own == std::string_view::npos ? old : old.substr(0, own > 0 ? own - 1 : 0)};
    if (!text.empty()) {
        ((comment += comment.empty() ? "" : " ") += schedule::comment_mark) += text;
    }
    if (comment != old) {
        xfree(job.system_comment);
        job.system_comment = comment.empty() ? nullptr : xstrdup(comment.c_str());
        last_job_update = time(nullptr);
    }
}

/// Puts the job into the entry's partition, QOS and reservation. False if it has left them.
bool enter(job_record_t& job, const Entry& entry) {
    bool is_member = job.part_ptr_list == nullptr && job.part_ptr != nullptr &&
                     entry.partition == job.part_ptr->name;
    for_each_in<part_record_t>(job.part_ptr_list, [&](part_record_t& partition) {
        if (entry.partition == partition.name) {
            job.part_ptr = &partition;
            is_member = true;
        }
    });
    bool has_qos = qos_choices(job) == nullptr;
    for_each_in<slurmdb_qos_rec_t>(qos_choices(job), [&](slurmdb_qos_rec_t& qos) {
        if (entry.qos == qos.name) {
            job.qos_ptr = &qos;
            has_qos = true;
        }
    });
    is_member = is_member && has_qos;
    if (!is_member || entry.reservation.empty()) {
        return is_member;
    }
    job_queue_rec_t record{.job_ptr = &job,
                           .resv_ptr = find_resv_name(std::string{entry.reservation}.data())};
    if (entry.is_magnetic && job.resv_name == nullptr) {
        job_queue_rec_magnetic_resv(&record);
    } else if (job.resv_list != nullptr) {
        job_queue_rec_resv_list(&record);
    }
    return record.resv_ptr != nullptr && job.resv_ptr == record.resv_ptr;
}

/// What Slurm's own schedulers check besides select_nodes.
bool may_start(job_record_t& job) {
    job_record_t* pointer = &job;
    if (assoc_mgr_validate_assoc_id(acct_db_conn, job.assoc_id, accounting_enforce) !=
        SLURM_SUCCESS) {
        set_reason(job, FAIL_ACCOUNT);
        return false;
    }
    assoc_mgr_lock_t locks{.assoc = READ_LOCK, .qos = READ_LOCK};
    assoc_mgr_lock(&locks);
    const slurmdb_assoc_usage_t* const usage =
        job.assoc_ptr == nullptr ? nullptr : job.assoc_ptr->usage;
    const uint32_t qos = job.qos_ptr != nullptr ? job.qos_ptr->id : job.qos_id;
    const bool lost_qos = qos != 0 && job.assoc_ptr != nullptr &&
                          (accounting_enforce & ACCOUNTING_ENFORCE_QOS) != 0 &&
                          job.limit_set.qos == 0 &&
                          (qos >= g_qos_count || usage == nullptr || usage->valid_qos == nullptr ||
                           bit_test(usage->valid_qos, qos) == 0);
    assoc_mgr_unlock(&locks);
    if (lost_qos) {
        // It may still have another of its choices.
        if (qos_choices(job) == nullptr) {
            job_fail_qos(&job, "sched/cairn", false);
        }
        return false;
    }
    if (license_job_test(&job, time(nullptr), true) != SLURM_SUCCESS) {
        set_reason(job, WAIT_LICENSES);
        return false;
    }
    return avail_front_end(&job) && job_independent(&job) && job_array_start_test(&job) &&
           job_limits_check(&pointer, true) == WAIT_NO_REASON;
}

int select_among(job_record_t& job, const std::vector<int>& offer) {
    job_details_t& details = *job.details;
    Bitmap own{std::exchange(details.exc_node_bitmap, nullptr)};
    const auto copy_of_own = [&] { return own ? bit_copy(own.get()) : nullptr; };
    details.exc_node_bitmap = bit_alloc(node_record_count);
    bit_set_all(details.exc_node_bitmap);
    for (const int node : offer) {
        bit_clear(details.exc_node_bitmap, node);
    }
    const bool is_array = job.array_recs != nullptr;
    const int result = give_nodes(job);
    // The rest of an array is a copy of the record, with the offer in it.
    for (job_record_t* each : {&job, is_array ? find_job_record(job.array_job_id) : nullptr}) {
        if (each != nullptr && each->details != nullptr) {
            const Bitmap gone{std::exchange(each->details->exc_node_bitmap, copy_of_own())};
        }
    }
    return result;
}

int select_with_preference(job_record_t& job, const std::vector<int>& offer) {
    job_details_t& details = *job.details;
    if (details.prefer != nullptr) {
        details.features_use = details.prefer;
        details.feature_list_use = details.prefer_list;
        if (select_among(job, offer) == SLURM_SUCCESS) {
            return SLURM_SUCCESS;
        }
    }
    details.features_use = details.features;
    details.feature_list_use = details.feature_list;
    return select_among(job, offer);
}

/// The nodes of the jobs that it may preempt; empty if there are none.
schedule::NodeSet nodes_of_victims(job_record_t& job) {
    list_t* victims = slurm_find_preemptable_jobs(&job);
    schedule::NodeSet nodes(victims == nullptr ? 0 : node_record_count);
    for_each_in<job_record_t>(victims, [&](const job_record_t& victim) {
        for_each_allocated(victim, [&](int node, int /*cpus*/) { nodes[node] = true; });
    });
    FREE_NULL_LIST(victims);
    return nodes;
}

/// Slurm sets this time when it signals the victims, and again while they outlast this wait.
bool is_preempting(const job_record_t& job) {
    return job.details->preempt_start_time >=
           time(nullptr) - slurm_conf.kill_wait - slurm_conf.msg_timeout;
}

/// Whether the select plugin could fit the job to the nodes if they were idle. select_nodes would
/// write a line to the log each time that it cannot.
bool could_suit(job_record_t& job, const schedule::Wants& wants, const std::vector<int>& offer) {
    const Bitmap nodes{bit_alloc(node_record_count)};
    for (const int node : offer) {
        bit_set(nodes.get(), node);
    }
    return test_if_idle(job, nodes.get(), wants.fewest, wants.most) == SLURM_SUCCESS;
}

/// Whether select_nodes has failed for its nodes alone.
bool is_for_nodes(int result) {
    return result == ESLURM_NODES_BUSY || result == ESLURM_NODE_NOT_AVAIL ||
           result == ESLURM_RESERVATION_BUSY ||
           result == ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE ||
           result == ESLURM_REQUESTED_PART_CONFIG_UNAVAILABLE;
}

void launch(job_record_t& job) {
    sched_info("Allocate %s NodeList=%s Partition=%s",
               ("JobId=" + std::to_string(job.job_id)).c_str(), job.nodes, job.part_ptr->name);
    set_comment(job, "");
    last_job_update = time(nullptr);
    tell_power_plugin(job);
    if (job.batch_flag == 0) {
        srun_allocate(&job);
    } else if (!IS_JOB_CONFIGURING((&job))) {
        launch_job(&job);
    }
}

}  // namespace

bool Turns::take(const std::function<void()>& work) {
    const auto start = Clock::now();
    if (held_ > 10ms) {
        std::this_thread::sleep_for(std::exchange(held_, {}) / 4);
    }
    if (is_shutting_down()) {
        return false;
    }
    const Locked locked{writing};
    const auto since = Clock::now();
    waited += since - start;
    work();
    held_ += Clock::now() - since;
    return true;
}

std::vector<Use> JobStarter::occupy(job_record_t& record, const schedule::Job& job,
                                    const schedule::Plan& plan) {
    const Entry& entry = Queue::entry_of(job);
    const auto uses_until = [&](schedule::NodeMap& nodes, Time until) {
        std::vector<Use> uses;
        for_each_allocated(record, [&](int node, int cpus) {
            nodes.occupy(node, spare_cpus_after(record, node, nodes.nodes[node].spare_cpus, cpus),
                         {.from = plan.now(), .until = until, .window = job.window}, uses);
        });
        const auto& extras = job.demand->extras;
        for (auto licence = extras.begin() + job.demand->named_pools; licence != extras.end();
             ++licence) {
            uses.push_back({licence->pool, licence->count, plan.now(), until});
        }
        return uses;
    };
    // A job with --time-min gets as much more as the plan has room for.
    auto minutes = static_cast<uint32_t>(job.limit / 60);
    if (minutes < entry.longest) {
        schedule::NodeMap trial = queue_.nodes;
        const std::vector<Use> most = uses_until(trial, schedule::never);
        for (uint32_t above = entry.longest + 1; minutes + 1 < above;) {
            const uint32_t middle = (minutes + above) / 2;
            schedule::Plan after = plan;
            const Time until = plan.now() + Time{60} * middle;
            const bool fits = std::all_of(most.begin(), most.end(), [&](Use use) {
                use.until = until;
                const bool has_room =
                    use.from >= until || after.spare(use.pool, use.from, until) >= use.count;
                after.take({&use, 1});
                return has_room;
            });
            (fits ? minutes : above) = middle;
        }
        acct_policy_alter_job(&record, minutes);
        record.time_limit = minutes;
        job_time_adj_resv(&record);
        job_end_time_reset(&record);
        record_new_limit(record);
    }
    return uses_until(queue_.nodes, plan.now() + Time{60} * minutes);
}

JobStarter::Result JobStarter::allocate(job_record_t& record, const schedule::Job& job,
                                        const schedule::Plan& plan, const std::vector<int>& offer) {
    const Entry& entry = Queue::entry_of(job);
    if (queue_.unsuited_at.contains(entry.request) && !could_suit(record, entry.wants, offer)) {
        return {Kind::no_room};
    }
    if (!may_start(record) || fed_mgr_job_lock(&record) != SLURM_SUCCESS) {
        return {Kind::barred};
    }
    ++tried;
    const auto reason = static_cast<job_state_reason>(record.state_reason);
    const bool is_cut =
        job.limit < Time{60} * entry.longest || given(static_cast<uint32_t>(record.deadline)) != 0;
    record.time_limit = is_cut ? static_cast<uint32_t>(job.limit / 60) : record.time_limit;
    record.priority = has_several_priorities(record) ? entry.slurm_priority : record.priority;
    const int result = select_with_preference(record, offer);
    // What is left of an array has been copied from it.
    if (job_record_t* rest = is_cut ? find_job_record(entry.job_id) : nullptr;
        rest != nullptr && is_waiting(rest)) {
        rest->time_limit = entry.asked_limit;
    }
    if (result == SLURM_SUCCESS) {
        ++started;
        fed_mgr_job_start(&record, record.start_time);
        // A job of no nodes has ended already.
        if (!IS_JOB_RUNNING((&record))) {
            return {Kind::started};
        }
        Result outcome{Kind::started, occupy(record, job, plan)};
        launch(record);
        return outcome;
    }
    fed_mgr_job_unlock(&record);
    if (result == ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE) {
        queue_.unsuited_at.emplace(entry.request, plan.now());
    }
    if (!is_for_nodes(result)) {
        return {Kind::barred};
    }
    // Slurm has judged the offer, and not the machine.
    set_reason(record, reason);
    return {is_preempting(record) ? Kind::preempting : Kind::no_room};
}

JobStarter::Result JobStarter::attempt(const schedule::Job& job,
                                       const std::function<Result(job_record_t&)>& action) {
    const Entry& entry = Queue::entry_of(job);
    Result outcome{Kind::barred};
    turns_.take([&] {
        // The locks were free since the copy, so anything may have changed.
        job_record_t* const record = queue_.is_current() ? find_job_record(entry.job_id) : nullptr;
        if (record == nullptr || !is_waiting(record)) {
            return;
        }
        if (enter(*record, entry) && request_of(*record) == entry.request &&
            record->time_limit == entry.asked_limit) {
            outcome = action(*record);
        }
        for (job_record_t* each : {record, find_job_record(entry.job_id)}) {
            if (each != nullptr) {
                job_resv_clear_magnetic_flag(each);
            }
        }
    });
    return outcome;
}

JobStarter::Result JobStarter::start(const schedule::Job& job, const schedule::Plan& plan,
                                     Time until) {
    const Entry& entry = Queue::entry_of(job);
    if (const auto known = failures_.find(entry.request); known != failures_.end() &&
                                                          known->second.first == plan.gains() &&
                                                          known->second.second <= until) {
        return {Kind::no_room};
    }
    const std::vector<int> offer = queue_.nodes.offer(*job.demand, entry.wants, plan, until);
    Result result = offer.empty() && entry.wants.fewest > 0
                        ? Result{Kind::no_room}
                        : attempt(job, [&](job_record_t& record) {
                              return allocate(record, job, plan, offer);
                          });
    if (result.kind == Kind::no_room) {
        failures_[entry.request] = {plan.gains(), until};
    }
    return result;
}

JobStarter::Result JobStarter::preempt_for(const schedule::Job& job, const schedule::Plan& plan) {
    const Entry& entry = Queue::entry_of(job);
    const std::string rank = entry.partition + ' ' + entry.qos + ' ' + entry.reservation;
    if (!queue_.preempts || without_victims_.contains(rank)) {
        return {Kind::no_room};
    }
    return attempt(job, [&](job_record_t& record) {
        const schedule::NodeSet yielding = nodes_of_victims(record);
        if (yielding.empty()) {
            without_victims_.insert(rank);
            return Result{Kind::no_room};
        }
        schedule::Wants wants = entry.wants;
        wants.yielding = &yielding;
        const std::vector<int> offer =
            queue_.nodes.offer(*job.demand, wants, plan, plan.now() + job.limit);
        return offer.empty() ? Result{Kind::no_room} : allocate(record, job, plan, offer);
    });
}

void publish(const Queue& queue, const std::vector<schedule::Explanation>& explanations,
             const std::string& notice, Turns& turns) {
    // Of a job's entries, the one that starts first speaks for it.
    std::unordered_map<uint32_t, const schedule::Job*> speakers(queue.jobs.size());
    for (const schedule::Job& job : queue.jobs) {
        const schedule::Job*& speaker = speakers[Queue::entry_of(job).job_id];
        speaker = speaker == nullptr || job.start < speaker->start ? &job : speaker;
    }
    const auto tell = [&](const schedule::Job& job, job_record_t& record) {
        const bool is_barred = job.state == schedule::Job::State::barred;
        const auto& [cause, text] = explanations[&job - queue.jobs.data()];
        if (const time_t start = job.start == schedule::never ? 0 : job.start;
            std::exchange(record.start_time, start) != start) {
            last_job_update = time(nullptr);
        }
        set_comment(record, is_barred ? "" : text + notice);
        if (!is_barred) {
            set_reason(record,
                       cause == Cause::resources     ? WAIT_RESOURCES
                       : cause == Cause::licences    ? WAIT_LICENSES
                       : cause == Cause::unavailable ? WAIT_NODE_NOT_AVAIL
                                                     : WAIT_PRIORITY,
                       cause == Cause::policy ? "SitePolicy" : "");
        }
    };
    const auto tell_some = [&](std::span<const uint32_t> ids) {
        for (const uint32_t id : ids) {
            job_record_t* const record = find_job_record(id);
            const auto speaker = speakers.find(id);
            if (speaker != speakers.end() && is_waiting(record)) {
                tell(*speaker->second, *record);
            } else if (record != nullptr && has_explanation(*record)) {
                set_comment(*record, "");
                record->start_time = IS_JOB_PENDING(record) ? 0 : record->start_time;
            }
        }
    };
    constexpr std::size_t jobs_in_a_turn = 2000;
    for (std::span<const uint32_t> rest = queue.to_tell; !rest.empty();) {
        const std::size_t count = std::min(rest.size(), jobs_in_a_turn);
        turns.take([&] { tell_some(rest.first(count)); });
        rest = rest.subspan(count);
    }
}

}  // namespace cairn::slurm
