// SPDX-License-Identifier: GPL-2.0-or-later
// The part of a pass that keeps, advances and gives guarantees.
#include <algorithm>
#include <bitset>

#include "schedule/access.hpp"
#include "schedule/scheduler.hpp"

namespace cairn::schedule {
namespace {

using State = Job::State;
using Kind = Starter::Result::Kind;

/// How many jobs are looked at in vain, for a guarantee before a loose one or for preemption.
constexpr std::size_t most_tries = 32;

/// Counts the guarantees that each pool could serve, apart for the jobs in reservations. So one
/// partition's queue does not use up another's.
class Claims {
  public:
    Claims(std::size_t pools, const Rules& rules) : places_(2 * pools), most_{rules.guarantees} {}

    /// For a job that would end at `end`.
    [[nodiscard]] bool has_room_for(const Job& job, Time end) const {
        return any_pool(job, [&](std::size_t index) {
            const auto& [firm, loose] = places_[index];
            return firm < most_ && firm + std::ranges::count_if(loose, [&](Time start) {
                                       return start < end;
                                   }) < most_;
        });
    }

    /// One that waits for a licence or a named node is *loose*: it leaves nodes to the jobs
    /// that end before it starts, and those need guarantees against each other.
    void add(const Job& job) {
        const bool is_loose = !job.demand->extras.empty();
        any_pool(job, [&](std::size_t index) {
            is_loose ? places_[index].loose.push_back(job.start) : void(++places_[index].firm);
            return false;
        });
    }

  private:
    struct Place {
        int firm = 0;
        std::vector<Time> loose;
    };

    static bool any_pool(const Job& job, auto&& visit) {
        const auto at = [&](int pool) { return visit(2 * pool + (job.has_reservation ? 1 : 0)); };
        const auto& [pools, extras, named_pools] = *job.demand;
        return job.nodes > 0 ? std::any_of(pools.begin(), pools.end(), at)
                             : std::any_of(extras.begin(), extras.end(),
                                           [&](const Use& extra) { return at(extra.pool); });
    }

    std::vector<Place> places_;
    int most_;
};

}  // namespace

int Scheduler::nodes_for(const Guarantee& guarantee) const {
    const Demand& demand = *guarantee.job->demand;
    if (!guarantee.drains) {
        return guarantee.job->nodes;
    }
    int nodes = 0;
    for (const int pool : demand.pools) {
        nodes += machine_->capacity[pool];
        for (const Use& extra : demand.extras) {
            nodes -= extra.pool == pool ? extra.count : 0;
        }
    }
    return nodes;
}

/// Enters it at its first possible start. False if there is none.
bool Scheduler::place(Guarantee& guarantee, Time from) {
    Job& job = *guarantee.job;
    const Access access{plan_, *machine_, job};
    const int nodes = nodes_for(guarantee);
    job.start = guarantee.start =
        is_shut_out(job) ? never : plan_.earliest(*job.demand, nodes, from, job.limit);
    if (job.start == never) {
        job.state = State::waiting;
        return false;
    }
    guarantee.uses = plan_.choose(*job.demand, nodes, job.start, job.start + job.limit);
    plan_.take(guarantee.uses);
    job.state = State::guaranteed;
    return true;
}

/// Enters it as it was, in the same pools or the parts that they have split into.
bool Scheduler::keep_in_place(Guarantee& guarantee) {
    Job& job = *guarantee.job;
    const Time end = guarantee.start + job.limit;
    if (guarantee.start < now_ || generation_ != machine_->generation) {
        return false;
    }
    const Access access{plan_, *machine_, job};
    const auto& [pools, extras, named_pools] = *job.demand;
    int missing = nodes_for(guarantee);
    for (const Use& extra : extras) {
        missing += extra.count;
    }
    std::vector<Use> uses;
    for (const Use& old : guarantee.uses) {
        int wanted = old.count;
        const auto take_from = [&](int pool) {
            const bool may_use = std::find(pools.begin(), pools.end(), pool) != pools.end() ||
                                 std::any_of(extras.begin(), extras.end(),
                                             [&](const Use& extra) { return extra.pool == pool; });
            if (const int count =
                    may_use ? std::min(wanted, plan_.spare(pool, guarantee.start, end)) : 0;
                count > 0) {
                plan_.take({&uses.emplace_back(Use{pool, count, guarantee.start, end}), 1});
                wanted -= count;
                missing -= count;
            }
        };
        take_from(old.pool);
        for (std::size_t pool = known_pools_; pool < machine_->parents.size(); ++pool) {
            auto origin = static_cast<int>(pool);
            while (origin >= static_cast<int>(known_pools_) &&
                   machine_->parents[origin] != origin) {
                origin = machine_->parents[origin];
            }
            if (origin == old.pool) {
                take_from(static_cast<int>(pool));
            }
        }
    }
    if (missing != 0) {
        plan_.give(uses);
        return false;
    }
    guarantee.uses = std::move(uses);
    job.start = guarantee.start;
    job.state = State::guaranteed;
    return true;
}

void Scheduler::find_guaranteed(std::span<Job> jobs) {
    std::unordered_map<JobId, Guarantee*> by_id(guarantees_.size());
    std::bitset<4093> may_be_there;
    for (Guarantee& each : guarantees_) {
        each.job = nullptr;
        by_id.emplace(each.id, &each);
        may_be_there.set(each.id % may_be_there.size());
    }
    tiers_.clear();
    for (Job& job : jobs) {
        job.state = State::waiting;
        job.start = never;
        if (std::find(tiers_.begin(), tiers_.end(), job.tier) == tiers_.end()) {
            tiers_.push_back(job.tier);
        }
        if (may_be_there[job.id % may_be_there.size()] && job.held == nullptr) {
            if (const auto found = by_id.find(job.id); found != by_id.end()) {
                found->second->job = &job;
            }
        }
    }
    std::sort(tiers_.begin(), tiers_.end(), std::greater{});
    std::erase_if(guarantees_, [](const Guarantee& each) { return each.job == nullptr; });
}

void Scheduler::enter_guaranteed() {
    // In the order of their starts, so that a delay moves them all and lets none overtake.
    std::stable_sort(guarantees_.begin(), guarantees_.end(),
                     [](const Guarantee& a, const Guarantee& b) { return a.start < b.start; });
    std::erase_if(guarantees_, [&](Guarantee& each) {
        return each.job->tier == tier_ && !keep_in_place(each) &&
               !place(each, std::max(each.start, now_));
    });
}

/// Starts the job, or else gives it `wanted` as early as can be. False if it gets no guarantee.
bool Scheduler::guarantee(Job& job, Guarantee wanted) {
    if (try_to_start(job, now_ + job.limit) ||
        accept(job, job.state == State::barred ? Starter::Result{Kind::barred}
                                               : starter_->preempt_for(job, plan_))) {
        return false;
    }
    while (job.state != State::barred && !hopeless_.contains(job.id) && place(wanted, now_)) {
        wanted.refused_since = wanted.start > now_ ? never : std::min(wanted.refused_since, now_);
        if (now_ < wanted.refused_since + grace) {
            guarantees_.push_back(std::move(wanted));
            return true;
        }
        // Enough nodes are free, and yet it has not started: it needs more than a count can say.
        plan_.give(wanted.uses);
        job.state = State::waiting;
        job.start = wanted.refused_since = never;
        if (std::exchange(wanted.drains, true)) {
            hopeless_.emplace(job.id, now_);
        }
    }
    return false;
}

void Scheduler::advance_guaranteed() {
    for (Guarantee& each : std::exchange(guarantees_, {})) {
        if (each.job->tier != tier_) {
            guarantees_.push_back(std::move(each));
            continue;
        }
        plan_.give(each.uses);
        Job& job = *each.job;
        job.state = State::waiting;
        guarantee(job, std::move(each));
    }
}

void Scheduler::give_guarantees(std::span<Job> jobs, const Rules& rules) {
    Claims claims{machine_->capacity.size(), rules};
    for (const Guarantee& each : guarantees_) {
        if (each.job->tier == tier_) {
            claims.add(*each.job);
        }
    }
    order_.clear();
    const Demand* full = nullptr;
    for (Job& job : jobs) {
        if (!is_open_to_start(job) || !job.may_have_guarantee ||
            (job.demand == full && !job.has_reservation)) {
            continue;
        }
        if (claims.has_room_for(job, now_ + job.limit)) {
            order_.push_back(&job);
        } else if (!job.has_reservation && job.nodes > 0 && !claims.has_room_for(job, now_)) {
            full = job.demand;
        }
    }
    const auto is_behind = [](const Job* a, const Job* b) { return goes_before(*b, *a); };
    std::make_heap(order_.begin(), order_.end(), is_behind);
    const auto has_room = [&](const Job& job) {
        if (claims.has_room_for(job, never)) {
            return true;
        }
        const Access access{plan_, *machine_, job};
        return claims.has_room_for(
            job, plan_.earliest(*job.demand, job.nodes, now_, job.limit) + job.limit);
    };
    for (std::size_t misses = 0; !order_.empty();) {
        Job& job = *order_.front();
        std::pop_heap(order_.begin(), order_.end(), is_behind);
        order_.pop_back();
        if (misses < most_tries ? !has_room(job) : !claims.has_room_for(job, never)) {
            ++misses;
            continue;
        }
        const int copies = job.copies;
        if (guarantee(job, {.id = job.id, .job = &job}) ||
            (job.copies < copies && job.state == State::waiting &&
             guarantee(job, {.id = job.id, .job = &job}))) {
            claims.add(job);
            if (!claims.has_room_for(job, never) || job.demand->pools.size() > 1) {
                std::erase_if(order_, [&](const Job* other) {
                    return !claims.has_room_for(*other, now_ + other->limit);
                });
                std::make_heap(order_.begin(), order_.end(), is_behind);
            }
        }
    }
}

/// A job need not wait for its turn at a guarantee to preempt. Once it has, it gets one, or else
/// others would take the nodes that it has freed.
void Scheduler::preempt(std::span<Job> jobs) {
    order_.clear();
    for (Job& job : jobs) {
        if (is_open_to_start(job)) {
            order_.push_back(&job);
        }
    }
    const auto first = std::span{order_}.first(std::min(order_.size(), most_tries));
    std::partial_sort(order_.begin(), order_.begin() + std::ssize(first), order_.end(),
                      [](const Job* a, const Job* b) { return goes_before(*a, *b); });
    for (Job* job : first) {
        Starter::Result result = starter_->preempt_for(*job, plan_);
        if (result.kind != Kind::preempting) {
            accept(*job, std::move(result));
        } else if (Guarantee wanted{.id = job->id, .job = job}; place(wanted, now_)) {
            guarantees_.push_back(std::move(wanted));
        }
    }
}

bool Scheduler::drains_for(JobId id) const {
    return std::any_of(guarantees_.begin(), guarantees_.end(),
                       [&](const Guarantee& each) { return each.id == id && each.drains; });
}

}  // namespace cairn::schedule
