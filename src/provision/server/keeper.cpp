// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/server/keeper.hpp"

#include "common/deadline.hpp"
#include "common/text.hpp"
#include "inventory/publish.hpp"
#include "provision/reinstall.hpp"

namespace cairn::provision {

using namespace std::chrono_literals;

Keeper::Keeper(const inventory::Settings& settings, Log log)
    : inventory_{settings, inventory::Access::write},
      log_{std::move(log)},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void Keeper::note_change() {
    const std::scoped_lock lock{mutex_};
    ++noted_;
}

bool Keeper::is_behind() {
    const std::scoped_lock lock{mutex_};
    return published_ != noted_;
}

bool Keeper::publish() {
    std::unique_lock lock{mutex_};
    const std::uint64_t noted = noted_;
    lock.unlock();
    const inventory::Published result = inventory::publish(inventory_);
    for (const std::string& path : result.written) {
        log_("wrote " + path);
    }
    std::for_each(result.warnings.begin(), result.warnings.end(), log_);
    std::for_each(result.faults.begin(), result.faults.end(), log_);
    lock.lock();
    published_ = result.faults.empty() ? noted : published_;
    return result.faults.empty();
}

void Keeper::run(const std::stop_token& stop) {
    // After a fault, each task rests for this long.
    constexpr auto rest = 30s;
    Deadline publishing{0s};
    Deadline resuming{0s};
    while (!stop.stop_requested()) {
        try {
            if (is_behind() && publishing.passed()) {
                publishing = Deadline{rest};
                publishing = publish() ? Deadline{0s} : publishing;
            }
            if (resuming.passed()) {
                resuming = Deadline{rest};
                for (const std::string& name : resume_reinstalled(inventory_)) {
                    log_(name + ": resumed in Slurm");
                }
                resuming = Deadline{3s};
            }
        } catch (const std::exception& error) {
            log_(error.what());
        }
        std::unique_lock lock{mutex_};
        pause_.wait_for(lock, stop, 1s, [] { return false; });
    }
}

}  // namespace cairn::provision
