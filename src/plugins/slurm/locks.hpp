// SPDX-License-Identifier: GPL-2.0-or-later
// slurmctld's locks, for threads that a plugin has started.
#pragma once

#include "plugins/slurm/slurm.hpp"

namespace cairn::slurm {

class Locked {
  public:
    explicit Locked(slurmctld_lock_t locks) : locks_{locks} { lock_slurmctld(locks_); }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() { unlock_slurmctld(locks_); }

  private:
    slurmctld_lock_t locks_;
};

constexpr slurmctld_lock_t reading{.conf = READ_LOCK, .job = READ_LOCK, .node = READ_LOCK};
constexpr slurmctld_lock_t writing{READ_LOCK, WRITE_LOCK, WRITE_LOCK, READ_LOCK, READ_LOCK};

/// slurmctld skips its last save of the state if any lock is held at that instant.
inline bool is_shutting_down() {
    return slurmctld_config.shutdown_time != 0;
}

}  // namespace cairn::slurm
