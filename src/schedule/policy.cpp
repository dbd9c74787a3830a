// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/policy.hpp"

#include <algorithm>
#include <cmath>

namespace cairn::schedule {
namespace {

class InOrder : public Policy {
  public:
    explicit InOrder(Rules rules) : rules_{rules} {}

    Rules rank(std::span<Job> jobs, const Situation& situation) override {
        for (Job& job : jobs) {
            job.priority = job.backfill_priority =
                static_cast<double>(situation.now - job.seniority);
        }
        return rules_;
    }

  private:
    Rules rules_;
};

/// doc/sched-policy.md gives the reasons for its numbers.
class LargeFirst : public Policy {
  public:
    Rules rank(std::span<Job> jobs, const Situation& situation) override {
        for (Job& job : jobs) {
            const double weight = weight_of(job, situation.nodes);
            job.priority = static_cast<double>(situation.now - job.seniority + hour) * weight;
            job.backfill_priority = job.priority * weight * std::max(job.size(), 1) *
                                    std::sqrt(static_cast<double>(job.limit));
        }
        return {.guarantees = 1};
    }

  private:
    static double weight_of(const Job& job, int machine_nodes) {
        if (!is_large(job.size(), machine_nodes)) {
            return 1;
        }
        const bool is_brief = job.limit <= 4 * hour * machine_nodes / std::max(job.size(), 1);
        return is_brief ? 8 : 1.5;
    }
};

}  // namespace

std::unique_ptr<Policy> built_in_policy(std::string_view name) {
    if (name == "cairn") {
        return std::make_unique<LargeFirst>();
    }
    if (name != "fcfs" && name != "easy" && name != "conservative") {
        return nullptr;
    }
    return std::make_unique<InOrder>(
        Rules{.backfills = name != "fcfs", .plans_all = name == "conservative"});
}

}  // namespace cairn::schedule
