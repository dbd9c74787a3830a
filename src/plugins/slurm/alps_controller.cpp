// SPDX-License-Identifier: GPL-2.0-or-later
// cairn_alps.so: joins slurmctld to the ALPS agent.
//
// Lock order: slurmctld's locks, then the agent's. The former guard all but the atomic members.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>

#include "common/config.hpp"
#include "cray/agent.hpp"
#include "cray/settings.hpp"
#include "plugins/slurm/alps_hooks.hpp"
#include "plugins/slurm/alps_jobs.hpp"
#include "plugins/slurm/handover.hpp"
#include "plugins/slurm/locks.hpp"
#include "plugins/slurm/versions.hpp"

namespace cairn::slurm {
namespace {

using std::chrono::seconds;

constexpr const char* plugin = "select/cray";

void refuse_unsupported_settings() {
    const auto refuse = [](bool present, const std::string& setting, const char* why) {
        if (present) {
            throw UsageError{"slurm.conf: " + setting + " cannot be used: " + why};
        }
    };
    refuse((slurm_conf.select_type_param & (CR_CPU | CR_CORE | CR_SOCKET)) != 0,
           "SelectTypeParameters=CR_CPU, CR_Core or CR_Socket", "ALPS gives out whole nodes");
    refuse((slurm_conf.preempt_mode & (PREEMPT_MODE_GANG | PREEMPT_MODE_SUSPEND)) != 0,
           "PreemptMode=SUSPEND or GANG", "a suspended job would keep its nodes in ALPS");
    refuse(xstrcasestr(slurm_conf.launch_params, "use_interactive_step") != nullptr,
           "LaunchParameters=use_interactive_step", "ALPS binds a reservation to salloc's session");
}

cray::NodeAction action_for(const node_record_t& node, const cray::NodeFault* fault) {
    const node_record_t* const record = &node;
    return cray::decide({.drained = IS_NODE_DRAIN(record) || IS_NODE_FAIL(record),
                         .down = IS_NODE_DOWN(record),
                         .allocated = node.run_job_cnt > 0,
                         .reason = std::string{text_of(node.reason)},
                         .age_of_reason = seconds{time(nullptr) - node.reason_time}},
                        fault, seconds{slurm_conf.slurmd_timeout});
}

void change_node(node_record_t& node, cray::NodeAction action, const cray::NodeFault* fault) {
    std::string reason = fault == nullptr ? "" : fault->reason;
    update_node_msg_t request;
    slurm_init_update_node_msg(&request);
    request.node_names = node.name;
    request.reason = fault == nullptr ? nullptr : reason.data();
    request.node_state = action == cray::NodeAction::drain      ? NODE_STATE_DRAIN
                         : action == cray::NodeAction::set_down ? uint32_t{NODE_STATE_DOWN}
                                                                : NODE_RESUME;
    if (const int status = update_node(&request, slurm_conf.slurm_user_id); status != 0) {
        error("%s: cannot update %s: %s", plugin, node.name, slurm_strerror(status));
    }
}

class Controller final : public AlpsHooks, cray::BatchSystem {
  public:
    int configured() noexcept override {
        index_of_.clear();
        const int status = guarded(plugin, [&] {
            for_each_node([&](const node_record_t& node) {
                if (const auto nid = nid_of_name(node.name)) {
                    index_of_[*nid] = static_cast<int>(node.index);
                }
            });
            mask_revision_ = 0;
            defers_scheduling_ = xstrcasestr(slurm_conf.sched_params, "defer") != nullptr;
            refuse_unsupported_settings();
            config_.read([&](const Config& config) { adopt(cray::read_settings(config)); });
        });
        if (text_of(slurm_conf.topology_plugin) != "topology/cairn") {
            error("%s: without TopologyPlugin=topology/cairn, nodes are not in ALPS's order",
                  plugin);
        }
        // A failure is fatal to slurmctld. One that is running keeps its earlier settings instead.
        return has_agent() ? SLURM_SUCCESS : status;
    }

    int synchronized() noexcept override {
        return guarded(plugin, [&] {
            if (!std::exchange(must_recover_, false) || is_dry_run()) {
                return;
            }
            for_each_in<job_record_t>(job_list, [&](job_record_t& job) { recover(job); });
            agent_->start();
        });
    }

    void shutting_down() noexcept override {
        // A backup controller that hands control back lives on, and must leave ALPS alone.
        if (agent_ && is_shutting_down()) {
            guarded(plugin, [&] { agent_->stop(); });
        }
    }

    /// Slurm 24.11 shuts down for a reconfiguration. If its successor cannot start, it goes on, and
    /// tells no plugin. Requests for the nodes' states come here too, but they hold no lock on the
    /// jobs, and are not served by the first thread.
    void serving() noexcept override {
        if (!CAIRN_SLURM_24 || ::gettid() != ::getpid() || !agent_ || has_agent() ||
            is_shutting_down()) {
            return;
        }
        guarded(plugin, [&] {
            for (const auto& [id, ticket] : waiting_) {
                if (job_record_t* const job = find_job_record(id)) {
                    undo_delay(*job);
                }
            }
            mask_revision_ = 0;
            adopt(settings_);
            synchronized();
        });
    }

    int hide_blocked_nodes(bitstr_t* candidates) noexcept override {
        return guarded(plugin, [&] {
            agent_->inspect([&](const cray::Ledger& ledger) {
                if (std::exchange(mask_revision_, ledger.revision()) != ledger.revision()) {
                    rebuild_mask(ledger);
                }
                // Under the agent's lock, so that nodes freed meanwhile cannot miss the flag.
                for (const int index : mask_) {
                    if (bit_test(candidates, index) != 0) {
                        bit_clear(candidates, index);
                        hid_nodes_ = true;
                    }
                }
            });
        });
    }

    int job_began(job_record_t& job) noexcept override {
        return guarded(plugin, [&] {
            cray::Job described = describe_job(job, settings_.whole_nodes);
            set_reservation(job, 0, described.nids.empty() ? "none" : "");
            if (described.nids.empty()) {
                return;
            }
            agent_->update([&](cray::Ledger& ledger, cray::Time now) {
                waiting_[job.job_id] = ledger.add(std::move(described), now);
            });
            delay_launch(job);
        });
    }

    int job_shrank(job_record_t& job, node_record_t& node) noexcept override {
        return guarded(plugin, [&] {
            if (const auto nid = nid_of_name(node.name); nid && agent_) {
                agent_->update(
                    [&](cray::Ledger& ledger, cray::Time) { ledger.shrink(job.job_id, *nid); });
            }
        });
    }

    int job_ended(job_record_t& job) noexcept override {
        return guarded(plugin, [&] {
            free_nodes_of_lost_front_end(job);
            taken_as_launched_.erase(job.job_id);
            if (waiting_.erase(job.job_id) > 0) {
                undo_delay(job);
            }
            if (agent_) {
                agent_->update(
                    [&](cray::Ledger& ledger, cray::Time now) { ledger.end(job.job_id, now); });
            }
        });
    }

  private:
    [[nodiscard]] bool has_agent() const { return agent_ && !agent_->stopped(); }

    void adopt(cray::Settings settings) {
        settings_ = std::move(settings);
        if (!has_agent()) {
            waiting_.clear();
            agent_ = std::make_unique<cray::Agent>(static_cast<cray::BatchSystem&>(*this),
                                                   slurm_conf.state_save_location,
                                                   seconds{slurm_conf.kill_wait});
            must_recover_ = true;
        }
        const seconds health{slurm_conf.health_check_interval};
        agent_->configure(settings_.client, settings_.inventory_interval.value_or(
                                                health.count() > 0 ? health : seconds{60}));
    }

    void recover(job_record_t& job) {
        const job_record_t* const record = &job;
        if (!IS_JOB_RUNNING(record) || job.details == nullptr) {
            return;
        }
        cray::Job described = describe_job(job, settings_.whole_nodes);
        // Slurm's saved state is some seconds old: a job that is CONFIGURING in it may have any
        // reservation or none by now, and one that it had may have expired.
        const bool waits = IS_JOB_CONFIGURING(record);
        const basil::ReservationId reservation = waits ? 0 : reservation_of(job);
        if (described.nids.empty() || (!waits && reservation == 0)) {
            return;
        }
        // Its launch may still have been queued, behind the prolog or since an earlier crash.
        // Then its reservation is unconfirmed, which ALPS bears for two minutes.
        constexpr time_t young = 180;
        if (!waits && job.batch_flag != 0 && time(nullptr) - job.start_time < young) {
            taken_as_launched_.insert(job.job_id);
        }
        agent_->update([&](cray::Ledger& ledger, cray::Time now) {
            const cray::Ticket ticket = ledger.recover(std::move(described), reservation, now);
            if (waits) {
                waiting_[job.job_id] = ticket;
                delay_launch(job);
            }
        });
    }

    void rebuild_mask(const cray::Ledger& ledger) {
        mask_.clear();
        if (!ledger.in_touch()) {
            for (const auto& [nid, index] : index_of_) {
                mask_.push_back(index);
            }
            return;
        }
        for (const Nid nid : ledger.blocked_nodes()) {
            if (const auto found = index_of_.find(nid); found != index_of_.end()) {
                mask_.push_back(found->second);
            }
        }
    }

    cray::Census census() override {
        if (is_shutting_down()) {
            throw Error{"slurmctld is shutting down"};
        }
        cray::Census census;
        {
            const Locked lock{reading};
            for (const auto& [nid, index] : index_of_) {
                census.nids.push_back(nid);
            }
            for_each_in<job_record_t>(job_list, [&](const job_record_t& job) {
                if ((job.job_state & JOB_STATE_BASE) == JOB_RUNNING) {
                    census.running.insert(job.job_id);
                }
            });
        }
        std::sort(census.nids.begin(), census.nids.end());
        return census;
    }

    void carry_out(const cray::Verdict& verdict, basil::Dialect dialect, bool again) override {
        const Locked lock{writing};
        const auto waiting = waiting_.find(verdict.job);
        job_record_t* const job = find_job_record(verdict.job);
        if (waiting == waiting_.end() || waiting->second != verdict.ticket || job == nullptr) {
            return;  // It has ended meanwhile.
        }
        if (verdict.kind == cray::Verdict::Kind::start) {
            waiting_.erase(waiting);
            set_reservation(*job, verdict.reservation, to_string(dialect));
            info("%s: JobId=%u has ALPS reservation %u", plugin, job->job_id, verdict.reservation);
            if (!allow_launch(*job, again)) {
                taken_as_launched_.insert(job->job_id);
            }
        } else {
            send_back(*job, verdict);
        }
        schedule_job_save();
    }

    /// A script confirms its reservation as it starts. So if the crash came between the journal's
    /// record and the launch, the reservation expires, and only that tells.
    void reservation_lost(cray::JobId id) override {
        const Locked lock{writing};
        job_record_t* const job = find_job_record(id);
        if (taken_as_launched_.erase(id) > 0 && job != nullptr) {
            send_back(*job, {.kind = cray::Verdict::Kind::requeue,
                             .reason = "it expired, since the launch was lost in a restart"});
            schedule_job_save();
        }
    }

    void update_nodes(const cray::NodeFaults& faults) override {
        if (is_shutting_down()) {
            return;
        }
        const auto each_change = [&](const auto& act) {
            for (const auto& [nid, index] : index_of_) {
                node_record_t* const node = node_record_table_ptr[index];
                const auto found = faults.find(nid);
                const cray::NodeFault* const fault =
                    found == faults.end() ? nullptr : &found->second;
                if (const auto action = action_for(*node, fault);
                    action != cray::NodeAction::none && !IS_NODE_FUTURE(node)) {
                    act(*node, action, fault);
                }
            }
        };
        bool needed = false;
        {
            const Locked lock{reading};
            each_change([&](const auto&...) { needed = true; });
        }
        if (needed) {
            const Locked lock{{READ_LOCK, WRITE_LOCK, WRITE_LOCK, WRITE_LOCK, READ_LOCK}};
            each_change(change_node);
            validate_all_reservations(false);
            schedule_node_save();
            queue_job_scheduler();
        }
    }

    /// As slurmctld does when a job's epilogs have ended. Neither call waits for the scheduler.
    void nodes_freed() override {
        if (!hid_nodes_.exchange(false)) {
            return;
        }
        if (defers_scheduling_) {
            queue_job_scheduler();
        } else {
            schedule(false);
        }
    }

    [[nodiscard]] bool is_ending() const override { return is_shutting_down(); }

    void warn(const std::string& message) override { error("%s: %s", plugin, message.c_str()); }

    ConfigReader config_{"alps"};
    cray::Settings settings_;
    std::unique_ptr<cray::Agent> agent_;
    bool must_recover_ = false;
    /// The jobs whose launch is delayed for a verdict.
    std::map<cray::JobId, cray::Ticket> waiting_;
    /// Batch jobs that an earlier slurmctld has launched, by the journal or the saved state.
    std::set<cray::JobId> taken_as_launched_;
    /// Each Cray node's place in Slurm's node table.
    std::unordered_map<Nid, int> index_of_;
    /// The places of the blocked nodes, at that revision of the ledger.
    std::vector<int> mask_;
    std::uint64_t mask_revision_ = 0;
    /// The scheduler has passed over a node because of the mask.
    std::atomic<bool> hid_nodes_ = false;
    std::atomic<bool> defers_scheduling_ = false;
};

}  // namespace
}  // namespace cairn::slurm

extern "C" cairn::slurm::AlpsHooks* cairn_alps_hooks() {
    // Never destroyed: slurmctld may call exit() while the agent's threads run.
    static auto* const controller = new cairn::slurm::Controller;
    return controller;
}
