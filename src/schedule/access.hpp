// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "schedule/plan.hpp"

namespace cairn::schedule {

/// Lifts Slurm's reservations from the plan while a job that has one is looked at.
class Access {
  public:
    Access(Plan& plan, const Machine& machine, const Job& job)
        : plan_{plan}, lifted_{job.has_reservation ? machine.reserved : std::span<const Use>{}} {
        if (!lifted_.empty()) {
            plan_.give(lifted_);
        }
    }
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;
    ~Access() {
        if (!lifted_.empty()) {
            plan_.take(lifted_);
        }
    }

  private:
    Plan& plan_;
    std::span<const Use> lifted_;
};

}  // namespace cairn::schedule
