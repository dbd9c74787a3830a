// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out the ledger's calls to ALPS on threads of its own, so that the batch system never
// waits for ALPS.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "cray/ledger.hpp"
#include "cray/state_files.hpp"
#include "libasil/client.hpp"

namespace cairn::cray {

/// What the agent needs of the batch system. It calls these from its own threads with its own
/// lock released, so they may take the batch system's locks and call the agent back.
class BatchSystem {
  public:
    virtual ~BatchSystem() = default;
    virtual Census census() = 0;
    /// `again`: a controller before this one has already carried out this start.
    virtual void carry_out(const Verdict& verdict, basil::Dialect dialect, bool again) = 0;
    /// ALPS no longer has the running job's reservation.
    virtual void reservation_lost(JobId job) = 0;
    virtual void update_nodes(const NodeFaults& faults) = 0;
    virtual void nodes_freed() = 0;
    /// From then on it must be left alone, or it may not save its state.
    [[nodiscard]] virtual bool is_ending() const = 0;
    virtual void warn(const std::string& message) = 0;
};

class Agent {
  public:
    /// How many calls to ALPS may be under way at once, beside the inventory.
    static constexpr int workers = 8;

    Agent(BatchSystem& batch, const std::string& state_folder, std::chrono::seconds kill_wait);
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent() { stop(); }

    /// Comes before start, and may come again. An inventory follows at once.
    void configure(basil::ClientOptions options, std::chrono::milliseconds inventory_interval);
    void start();
    /// Ends the calls under way. The caller must hold none of the batch system's locks.
    void stop();
    [[nodiscard]] bool stopped() const { return stop_.stop_requested(); }

    /// Tells the ledger something. It waits for neither ALPS nor the disk.
    void update(const std::function<void(Ledger&, Time now)>& change);
    void inspect(const std::function<void(const Ledger&)>& look) const;

  private:
    using Lock = std::unique_lock<std::mutex>;

    void keep_running(void (Agent::*step)());
    void work();
    void make_call(const basil::Client& client, Call call);
    void watch();
    void take_inventory(const basil::Client& client);
    bool record(basil::ReservationId id, JobId job, const std::string& user);
    void spread_news();

    BatchSystem& batch_;
    Journal journal_;
    std::stop_source stop_;
    std::vector<std::thread> threads_;

    mutable std::mutex mutex_;
    std::condition_variable call_due_;
    std::condition_variable inventory_due_;
    Ledger ledger_;
    std::optional<basil::Client> client_;
    basil::Dialect dialect_ = basil::Dialect::v1_0;
    std::chrono::milliseconds interval_{};
    Time next_periodic_;
    /// No inventory begins before this, however badly it is wanted.
    Time next_allowed_;
    std::chrono::milliseconds retry_pause_{};
    bool journal_checked_ = false;
};

}  // namespace cairn::cray
