// SPDX-License-Identifier: GPL-2.0-or-later
#include "cray/agent.hpp"

#include <algorithm>
#include <utility>

#include "cray/confirm.hpp"

namespace cairn::cray {
namespace {

using namespace std::chrono_literals;
using basil::ErrorKind;
using Clock = std::chrono::steady_clock;

bool is_final(const basil::BasilError& error) {
    return (error.kind() == ErrorKind::refused && !error.transient()) ||
           error.kind() == ErrorKind::unsupported || error.kind() == ErrorKind::invalid_request;
}

basil::ReservationId reserve(const basil::Client& client, basil::ReserveRequest request) {
    if (client.dialect() < basil::Dialect::v1_2) {
        // Such an ALPS knows of no GPUs. The job has whole nodes, and so their GPUs, all the same.
        for (auto& param : request.params) {
            param.accelerator.reset();
        }
    }
    return client.reserve(request).id;
}

}  // namespace

Agent::Agent(BatchSystem& batch, const std::string& state_folder, std::chrono::seconds kill_wait)
    : batch_{batch}, journal_{state_folder}, ledger_{kill_wait} {
    try {
        journal_.load();
    } catch (const Error& error) {
        batch_.warn(error.what());
    }
}

void Agent::configure(basil::ClientOptions options, std::chrono::milliseconds inventory_interval) {
    options.stop = stop_.get_token();
    const Lock lock{mutex_};
    client_.emplace(std::move(options));
    interval_ = inventory_interval;
    next_periodic_ = next_allowed_ = Clock::now();
    inventory_due_.notify_one();
}

void Agent::start() {
    threads_.emplace_back([this] { keep_running(&Agent::watch); });
    for (int i = 0; i < workers; ++i) {
        threads_.emplace_back([this] { keep_running(&Agent::work); });
    }
}

void Agent::stop() {
    {
        const Lock lock{mutex_};
        if (!stop_.request_stop()) {
            return;
        }
    }
    call_due_.notify_all();
    inventory_due_.notify_all();
    for (auto& thread : threads_) {
        thread.join();
    }
}

void Agent::update(const std::function<void(Ledger&, Time)>& change) {
    const Lock lock{mutex_};
    change(ledger_, Clock::now());
    call_due_.notify_one();
    inventory_due_.notify_one();
}

void Agent::inspect(const std::function<void(const Ledger&)>& look) const {
    const Lock lock{mutex_};
    look(ledger_);
}

void Agent::keep_running(void (Agent::*step)()) {
    while (!stopped()) {
        try {
            (this->*step)();
            spread_news();
        } catch (const std::exception& error) {
            batch_.warn(error.what());
            std::this_thread::sleep_for(100ms);
        }
    }
}

void Agent::work() {
    Lock lock{mutex_};
    auto call = ledger_.take_call(Clock::now());
    if (call) {
        const basil::Client client = *client_;
        lock.unlock();
        call_due_.notify_one();  // More may be due, or the next may now be due at another time.
        make_call(client, std::move(*call));
    } else if (!stopped()) {
        call_due_.wait_until(lock, ledger_.next_call_due().value_or(Clock::now() + 1min));
    }
}

void Agent::make_call(const basil::Client& client, Call call) {
    basil::ReservationId reserved = 0;
    bool done = true;
    try {
        if (call.kind == Call::Kind::reserve) {
            reserved = reserve(client, call.job.request);
        } else if (call.kind == Call::Kind::confirm) {
            record(call.reservation, call.job.id, call.job.request.user_name);
            confirm(client, call.reservation, call.job.session.value(), call.job.id,
                    call.tried_before);
        } else {
            if (call.applications) {
                // Its failures are mostly applications that have just ended; RELEASE tells.
                client.kill_applications(*call.applications, call.signal);
            }
            done = client.release(call.reservation).gone;
        }
    } catch (const std::exception& error) {
        const auto* const from_alps = dynamic_cast<const basil::BasilError*>(&error);
        const bool final = from_alps != nullptr && is_final(*from_alps);
        update([&](Ledger& ledger, Time now) { ledger.failed(call, error.what(), final, now); });
        return;
    }
    update([&](Ledger& ledger, Time now) {
        if (done) {
            ledger.succeeded(call, reserved, now);
        } else {
            ledger.still_held(call, now);
        }
    });
}

void Agent::watch() {
    Lock lock{mutex_};
    const Time wanted =
        std::min(next_periodic_, ledger_.next_inventory_due().value_or(Time::max()));
    const Time due = std::max(wanted, next_allowed_);
    const Time began = Clock::now();
    if (due > began) {
        if (!stopped()) {
            inventory_due_.wait_until(lock, due);
        }
        return;
    }
    const basil::Client client = *client_;
    next_periodic_ = began + interval_;
    ledger_.begin_inventory();
    lock.unlock();
    try {
        take_inventory(client);
        lock.lock();
        retry_pause_ = 0ms;
        // A large inventory is costly for ALPS too: leave it alone for as long as it took.
        next_allowed_ = Clock::now() + std::clamp<Clock::duration>(Clock::now() - began, 250ms, 5s);
    } catch (const std::exception& error) {
        lock.lock();
        ledger_.inventory_failed(error.what(), Clock::now());
        retry_pause_ = std::clamp<std::chrono::milliseconds>(retry_pause_ * 2, 500ms, 15s);
        next_periodic_ = next_allowed_ = Clock::now() + retry_pause_;
    }
}

void Agent::take_inventory(const basil::Client& client) {
    const basil::Inventory inventory = client.inventory();
    const basil::Dialect dialect = client.dialect();
    const Census census = batch_.census();
    if (inventory.nodes.empty()) {
        throw Error{"ALPS's inventory lists no node"};
    }
    const NodeFaults faults = find_faults(inventory, census.nids);
    const JournalRecords journal = journal_.records();
    if (!std::exchange(journal_checked_, true)) {
        for (const auto& [id, owner] : journal) {
            if (inventory.find_reservation(id) == nullptr) {
                journal_.forget(id);
            }
        }
    }
    update([&](Ledger& ledger, Time now) {
        dialect_ = dialect;
        ledger.apply_inventory(inventory, census, faults, journal, now);
    });
    batch_.update_nodes(faults);
}

/// Comes before a reservation can be confirmed; one that is not confirmed expires by itself.
/// True if the journal had it already.
bool Agent::record(basil::ReservationId id, JobId job, const std::string& user) {
    try {
        return !journal_.add(id, {job, user});
    } catch (const Error& error) {
        batch_.warn(error.what());
        return false;
    }
}

void Agent::spread_news() {
    Lock lock{mutex_};
    const News news = ledger_.take_news();
    const basil::Dialect dialect = dialect_;
    lock.unlock();
    if (stopped() || batch_.is_ending()) {
        return;  // Calls that were cut short are no verdict on a job; the next start reviews all.
    }
    for (const auto& warning : news.warnings) {
        batch_.warn(warning);
    }
    for (const auto id : news.gone) {
        journal_.forget(id);
    }
    for (const auto& verdict : news.verdicts) {
        const bool again = verdict.kind == Verdict::Kind::start &&
                           record(verdict.reservation, verdict.job, verdict.user);
        batch_.carry_out(verdict, dialect, again);
    }
    for (const JobId job : news.bereft) {
        batch_.reservation_lost(job);
    }
    if (news.nodes_freed) {
        batch_.nodes_freed();
    }
}

}  // namespace cairn::cray
