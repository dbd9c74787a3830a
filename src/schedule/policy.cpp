// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/policy.hpp"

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

class LargeFirst : public Policy {
  public:
    Rules rank(std::span<Job> jobs, const Situation& situation) override {
        for (Job& job : jobs) {
            const auto age = static_cast<double>(situation.now - job.seniority + hour);
            job.priority = age * (is_large(job.nodes, situation.nodes) ? 3 : 1);
            job.backfill_priority = job.priority;
        }
        return {.guarantees = 2};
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
