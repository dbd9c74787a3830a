// SPDX-License-Identifier: GPL-2.0-or-later
// sched/cairn: a thread that copies the queue, plans without slurmctld's locks, and takes them
// again for each start.
#include <atomic>
#include <thread>

#include "common/text.hpp"
#include "plugins/slurm/handover.hpp"
#include "plugins/slurm/sched_start.hpp"
#include "schedule/lua_policy.hpp"
#include "schedule/settings.hpp"

CAIRN_SLURM_PLUGIN("sched/cairn", "Cairn's scheduler");

namespace cairn::slurm {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* plugin = "sched/cairn";

/// Slurm tells a scheduler of nothing, so its counters are read without their locks.
template <typename Number>
Number peek(const Number& number) {
    return __atomic_load_n(&number, __ATOMIC_RELAXED);
}

uint32_t job_events() {
    const diag_stats_t& counts = slurmctld_diag_stats;
    return peek(counts.jobs_submitted) + peek(counts.jobs_completed) + peek(counts.jobs_canceled) +
           peek(counts.jobs_failed);
}

time_t last_change() {
    return std::max({peek(last_job_update), peek(last_node_update), peek(last_part_update),
                     peek(last_resv_update)});
}

class Agent {
  public:
    void stop() {
        stops_ = true;
        thread_.join();
    }

    void reconfigure() { is_configured_ = false; }

  private:
    void run() {
        pthread_setname_np(pthread_self(), "sched_cairn");
        // slurmctld starts that thread last, when it has read its state.
        while (!stops_ && peek(slurmctld_config.thread_id_purge_files) == 0) {
            std::this_thread::sleep_for(20ms);
        }
        while (!stops_) {
            const uint32_t events = job_events();
            const time_t now = time(nullptr);
            const auto start = Clock::now();
            guarded(plugin, [&] { pass(now); });
            const auto cost = Clock::now() - start;
            // At most a third of the time goes to passes, and far less while nothing happens.
            const auto is_due = [&] {
                const auto passed = Clock::now() - start;
                return passed >= 3 * cost &&
                       (events != job_events() || !is_configured_ ||
                        (queue_.is_in_flux && passed >= 100ms) ||
                        (last_change() >= now && time(nullptr) > now) ||
                        time(nullptr) >= scheduler_.next_event() ||
                        passed >= std::clamp<Clock::duration>(100 * cost, 1s, 30s));
            };
            do {
                std::this_thread::sleep_for(20ms);
            } while (!stops_ && !is_due());
        }
    }

    void complain(const std::string& fault) {
        error("%s: %s", plugin, fault.c_str());
        (settings_fault_ += " Note: ") += fault;
    }

    /// Needs the locks.
    void check_sizes_of_windows() {
        for (const schedule::Window& window : scheduler_.windows()) {
            const part_record_t* const partition = partition_of(window);
            const std::string name = "window." + window.name;
            if (partition == nullptr) {
                complain(name +
                         (window.owner.partition.empty()
                              ? ": it names no partition, and none is the default."
                              : ": there is no partition " + quote(window.owner.partition) + "."));
            } else if (std::cmp_greater(window.nodes, partition->total_nodes)) {
                complain(name + ": its partition has only " +
                         std::to_string(partition->total_nodes) + " nodes.");
            }
        }
    }

    void configure() {
        try {
            config_.read([&](const Config& config) {
                schedule::Settings settings = schedule::read_settings(config);
                scheduler_.set_windows(std::move(settings.windows));
                if (settings.policy.empty()) {
                    lua_.reset();
                } else if (lua_) {
                    lua_->move_to(settings.policy);
                } else {
                    lua_ = std::make_unique<schedule::LuaPolicy>(
                        settings.policy,
                        [](const std::string& fault) { error("%s: %s", plugin, fault.c_str()); });
                    lua_->fall_back_on(handed_over("policy").value_or(""));
                }
            });
            settings_fault_.clear();
        } catch (const Error& fault) {
            error("%s: %s; the former settings stay", plugin, fault.what());
            settings_fault_ = std::string{" Note: "} + fault.what();
        }
        for (const schedule::Window& window : scheduler_.windows()) {
            uid_t uid = 0;
            if (const std::string& user = window.owner.user;
                !user.empty() && uid_from_string(user.c_str(), &uid) != 0) {
                complain("window." + window.name + ": there is no user " + quote(user) + ".");
            }
        }
        turns_.take([&] {
            queue_.forget();
            check_sizes_of_windows();
            const std::string parameters = ',' + to_lower(text_of(slurm_conf.sched_params)) + ',';
            if (parameters.find(",sched_interval=-1,") == std::string::npos ||
                parameters.find(",defer,") == std::string::npos) {
                complain(
                    "SchedulerParameters lacks sched_interval=-1,defer, so Slurm's main scheduler "
                    "starts jobs against the plan.");
            }
        });
    }

    void hand_over_policy(time_t now) {
        const std::string_view source = lua_ ? lua_->last_good_source() : "";
        if (source != handed_policy_ && now >= hand_over_from_ &&
            !hand_over("policy", handed_policy_.emplace(source))) {
            // Each failure is logged, so not every pass tries again.
            handed_policy_.reset();
            hand_over_from_ = now + 60;
        }
    }

    void pass(time_t now) {
        if (!is_configured_.exchange(true)) {
            configure();
        }
        if (lua_) {
            lua_->reload_if_changed();
        }
        hand_over_policy(now);
        if (peek(slurmctld_config.scheduling_disabled) || !fed_mgr_sibs_synced()) {
            return;
        }
        if (now >= buffers_read_at_ + 30) {
            buffers_read_at_ = now;
            bb_g_load_state(false);
        }
        const auto start = Clock::now();
        turns_.waited = {};
        if (!turns_.take([&] { queue_.copy(now, scheduler_.windows()); })) {
            return;
        }
        queue_.prepare();
        JobStarter starter{queue_, turns_};
        scheduler_.pass(now, queue_.machine, queue_.jobs, lua_ ? *lua_ : *built_in_, starter);
        hand_over_policy(now);
        const bool is_broken = lua_ && !lua_->fault().empty();
        publish(queue_, estimate_and_explain(scheduler_, queue_.machine, queue_.jobs),
                settings_fault_ + (is_broken ? " Note: " + lua_->fault() : ""), turns_);
        if (!queue_.jobs.empty()) {
            turns_.take(
                [&] { count_for_sdiag(starter, Clock::now() - start - turns_.waited, now); });
        }
    }

    void count_for_sdiag(const JobStarter& starter, Clock::duration cost, time_t now) const {
        diag_stats_t& counts = slurmctld_diag_stats;
        ++counts.bf_cycle_counter;
        counts.bf_when_last_cycle = now;
        counts.bf_cycle_sum += counts.bf_cycle_last = static_cast<uint32_t>(cost / 1us);
        counts.bf_cycle_max = std::max(counts.bf_cycle_max, counts.bf_cycle_last);
        counts.bf_queue_len_sum += counts.bf_queue_len = queue_.jobs.size();
        counts.bf_depth_sum += counts.bf_last_depth = queue_.jobs.size();
        counts.bf_depth_try_sum += counts.bf_last_depth_try = starter.tried;
        counts.bf_table_size_sum += counts.bf_table_size = scheduler_.plan().rows();
        counts.backfilled_jobs += starter.started;
        counts.last_backfilled_jobs += starter.started;
        if (starter.started > 0) {
            schedule_job_save();
            schedule_node_save();
        }
    }

    ConfigReader config_{"sched"};
    Queue queue_;
    Turns turns_;
    schedule::Scheduler scheduler_;
    std::unique_ptr<schedule::Policy> built_in_ = schedule::built_in_policy("cairn");
    std::unique_ptr<schedule::LuaPolicy> lua_;
    std::optional<std::string> handed_policy_;
    std::string settings_fault_;
    time_t hand_over_from_ = 0;
    time_t buffers_read_at_ = 0;
    std::atomic<bool> is_configured_ = false;
    std::atomic<bool> stops_ = false;
    std::thread thread_{[this] { run(); }};
};

/// Not destroyed at exit: slurmctld may exit while the thread runs.
Agent* agent = nullptr;

}  // namespace
}  // namespace cairn::slurm

using namespace cairn::slurm;

extern "C" int init() {
    return guarded(plugin, [] { agent = agent != nullptr ? agent : new Agent; });
}

extern "C" void fini() {
    guarded(plugin, [] {
        if (const std::unique_ptr<Agent> ending{std::exchange(agent, nullptr)}) {
            ending->stop();
        }
    });
}

extern "C" int sched_p_reconfig() {
    if (agent != nullptr) {
        agent->reconfigure();
    }
    return SLURM_SUCCESS;
}
