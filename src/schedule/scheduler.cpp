// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/scheduler.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <numeric>

namespace cairn::schedule {
namespace {

using State = Job::State;
using Kind = Starter::Result::Kind;

/// Windows repeat weekly, so a job that leaves room for these leaves room for all later ones.
constexpr Time window_outlook = 16 * day;
constexpr Time hopeless_for = hour;
/// How long a refusal may be a passing one, before more nodes are drained for the job.
constexpr Time grace = 10;

int size_of(const Job& job) {
    const auto named = std::span{job.demand->extras}.first(job.demand->named_pools);
    return std::accumulate(named.begin(), named.end(), job.nodes,
                           [](int sum, const Use& use) { return sum + use.count; });
}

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

/// Counts the guarantees that each pool could serve, apart for the jobs in reservations. So one
/// partition's queue does not use up another's.
class Claims {
  public:
    Claims(std::size_t pools, int most) : counts_(2 * pools), most_{most} {}

    [[nodiscard]] bool has_room_for(const Job& job) const {
        return any_pool(job, [&](std::size_t place) { return counts_[place] < most_; });
    }

    void add(const Job& job) {
        any_pool(job, [&](std::size_t place) { return ++counts_[place] < 0; });
    }

  private:
    static bool any_pool(const Job& job, auto&& visit) {
        const auto at = [&](int pool) { return visit(2 * pool + (job.has_reservation ? 1 : 0)); };
        const auto& [pools, extras, named_pools] = *job.demand;
        return job.nodes > 0 ? std::any_of(pools.begin(), pools.end(), at)
                             : std::any_of(extras.begin(), extras.end(),
                                           [&](const Use& extra) { return at(extra.pool); });
    }

    std::vector<int> counts_;
    int most_;
};

}  // namespace

void Scheduler::set_windows(std::vector<Window> windows) {
    windows_ = std::move(windows);
    calendars_.assign(windows_.size(), {});
}

bool Scheduler::is_open_to_start(const Job& job) const {
    return job.state == State::waiting && job.held == nullptr && job.tier == tier_;
}

bool Scheduler::goes_before(const Job& a, const Job& b) {
    return a.tier != b.tier           ? a.tier > b.tier
           : a.priority != b.priority ? a.priority > b.priority
                                      : a.id < b.id;
}

void Scheduler::pass(Time now, const Machine& machine, std::span<Job> jobs, Policy& policy,
                     Starter& starter) {
    now_ = now;
    machine_ = &machine;
    starter_ = &starter;
    std::erase_if(hopeless_, [&](const auto& each) { return each.second + hopeless_for < now; });
    const Rules rules = policy.rank(jobs, {now, machine.nodes});
    plan_.reset(now, machine.capacity, machine.running);
    plan_.take(machine.reserved);
    only_windows_.reset();
    hold_windows(jobs);
    find_guaranteed(jobs);
    start_in_windows(jobs);
    std::erase_if(guarantees_,
                  [](const Guarantee& each) { return each.job->state != State::waiting; });
    // No tier sees the guarantees of those below it.
    for (const int tier : tiers_) {
        tier_ = tier;
        enter_guaranteed();
        advance_guaranteed();
        if (rules.plans_all) {
            plan_all(jobs);
            continue;
        }
        give_guarantees(jobs, rules.guarantees);
        if (rules.backfills) {
            backfill(jobs);
        }
    }
    generation_ = machine.generation;
    known_pools_ = machine.capacity.size();
}

bool Scheduler::accept(Job& job, Starter::Result result) {
    if (result.kind != Kind::started) {
        job.state = result.kind == Kind::barred ? State::barred : job.state;
        return false;
    }
    plan_.take(result.uses);
    if (job.window >= 0) {
        auto& own = calendars_[job.window].own;
        std::copy_if(result.uses.begin(), result.uses.end(), std::back_inserter(own),
                     [](const Use& use) { return use.window >= 0; });
    }
    job.state = job.copies == 0 ? State::started : State::waiting;
    job.start = job.copies == 0 ? now_ : never;
    job.copies = std::max(0, job.copies - 1);
    return true;
}

/// True if the job, or any of its copies, has started. No more than `most` of them do.
bool Scheduler::try_to_start(Job& job, Time until, int most) {
    const Access access{plan_, *machine_, job};
    bool any = false;
    while (job.state != State::started && most-- > 0 &&
           (job.is_flexible || plan_.fits(*job.demand, job.nodes, now_, until)) &&
           accept(job, starter_->start(job, plan_, until))) {
        any = true;
    }
    return any;
}

Demand Scheduler::demand_of_window(std::size_t window) const {
    return machine_->window_pools.empty() ? Demand{} : Demand{machine_->window_pools[window]};
}

bool Scheduler::is_shut_out(const Job& job) {
    if (windows_.empty() || job.window >= 0 || job.has_reservation) {
        return false;
    }
    if (!only_windows_) {
        only_windows_.emplace().reset(now_, machine_->capacity, {});
        for (std::size_t window = 0; window < windows_.size(); ++window) {
            for (const Time opening : calendars_[window].openings) {
                only_windows_->take(only_windows_->choose(demand_of_window(window),
                                                          windows_[window].nodes, opening,
                                                          opening + windows_[window].length));
            }
        }
    }
    const Time start = only_windows_->earliest(*job.demand, job.nodes, now_, job.limit);
    return start != never && start > now_ + window_outlook / 2;
}

/// Holds as many nodes as the window's own jobs leave of its size.
void Scheduler::hold_window(std::size_t window) {
    Calendar& calendar = calendars_[window];
    const Window& rule = windows_[window];
    const Demand demand = demand_of_window(window);
    calendar.held.clear();
    for (const Time opening : calendar.openings) {
        const Time closing = opening + rule.length;
        if (now_ >= std::max(opening, calendar.last_used) + rule.patience) {
            continue;
        }
        // The hold grows by a layer wherever one of them ends.
        int held = 0;
        for (Time from = std::max(opening, now_); from < closing;) {
            int wanted = rule.nodes - held;
            Time next = closing;
            for (const Use& use : calendar.own) {
                wanted -= use.until > from ? use.count : 0;
                next = use.until > from ? std::min(next, use.until) : next;
            }
            // Other jobs may still have some, if the window is new or was given back.
            for (const Use& use : machine_->running) {
                next = use.until > from ? std::min(next, use.until) : next;
            }
            const std::vector<Use> layer = plan_.choose(demand, wanted, from, closing);
            plan_.take(layer);
            for (const Use& use : layer) {
                held += use.count;
                calendar.held.push_back(use);
            }
            from = held < rule.nodes ? next : closing;
        }
    }
}

void Scheduler::hold_windows(std::span<Job> jobs) {
    for (std::size_t window = 0; window < windows_.size(); ++window) {
        Calendar& calendar = calendars_[window];
        if (std::abs(now_ - calendar.made_at) > hour) {
            calendar.openings = windows_[window].openings(now_, now_ + window_outlook);
            calendar.made_at = now_;
        }
        const auto is_own = [&](const auto& each) {
            return each.window == static_cast<int>(window);
        };
        calendar.own.clear();
        std::copy_if(machine_->running.begin(), machine_->running.end(),
                     std::back_inserter(calendar.own), is_own);
        if (!calendar.own.empty() || std::any_of(jobs.begin(), jobs.end(), is_own)) {
            calendar.last_used = now_;
        }
        hold_window(window);
    }
}

void Scheduler::start_in_windows(std::span<Job> jobs) {
    for (std::size_t window = 0; window < windows_.size(); ++window) {
        const Calendar& calendar = calendars_[window];
        const Time length = windows_[window].length;
        const auto open = std::find_if(calendar.openings.begin(), calendar.openings.end(),
                                       [&](Time opening) { return opening + length > now_; });
        if (open == calendar.openings.end() || *open > now_) {
            continue;
        }
        order_.clear();
        for (Job& job : jobs) {
            if (job.window == static_cast<int>(window) && job.held == nullptr) {
                order_.push_back(&job);
            }
        }
        std::sort(order_.begin(), order_.end(),
                  [](auto* a, auto* b) { return goes_before(*a, *b); });
        plan_.give(calendar.held);
        for (Job* job : order_) {
            int room = windows_[window].nodes;
            for (const Use& use : calendar.own) {
                room -= use.count;
            }
            // One that would fit the whole window may run past its end, rather than miss it.
            const Time end = now_ + job->limit;
            try_to_start(*job, job->limit <= length ? std::min(end, *open + length) : end,
                         room / std::max(size_of(*job), 1));
        }
        hold_window(window);
    }
}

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
        each.job->state = State::waiting;
        guarantee(*each.job, std::move(each));
    }
}

void Scheduler::give_guarantees(std::span<Job> jobs, int most) {
    Claims claims{machine_->capacity.size(), most};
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
        if (claims.has_room_for(job)) {
            order_.push_back(&job);
        } else if (!job.has_reservation && job.nodes > 0) {
            full = job.demand;
        }
    }
    const auto is_behind = [](const Job* a, const Job* b) { return goes_before(*b, *a); };
    std::make_heap(order_.begin(), order_.end(), is_behind);
    while (!order_.empty()) {
        Job& job = *order_.front();
        std::pop_heap(order_.begin(), order_.end(), is_behind);
        order_.pop_back();
        const int copies = job.copies;
        if (guarantee(job, {.id = job.id, .job = &job}) ||
            (job.copies < copies && job.state == State::waiting &&
             guarantee(job, {.id = job.id, .job = &job}))) {
            claims.add(job);
            if (!claims.has_room_for(job) || job.demand->pools.size() > 1) {
                std::erase_if(order_,
                              [&](const Job* other) { return !claims.has_room_for(*other); });
                std::make_heap(order_.begin(), order_.end(), is_behind);
            }
        }
    }
}

bool Scheduler::may_fit_now(const Job& job) const {
    return job.is_flexible || job.has_reservation ||
           plan_.fits(*job.demand, job.nodes, now_, now_ + job.limit);
}

void Scheduler::backfill(std::span<Job> jobs) {
    int idle = 0;
    for (std::size_t pool = 0; pool < machine_->capacity.size(); ++pool) {
        idle += plan_.spare(static_cast<int>(pool), now_, now_ + 1);
    }
    order_.clear();
    for (Job& job : jobs) {
        if (is_open_to_start(job) &&
            (job.nodes <= idle || job.is_flexible || job.has_reservation) && may_fit_now(job)) {
            order_.push_back(&job);
        }
    }
    std::sort(order_.begin(), order_.end(), [](const Job* a, const Job* b) {
        return std::tie(a->backfill_priority, b->id) > std::tie(b->backfill_priority, a->id);
    });
    for (Job* job : order_) {
        try_to_start(*job, now_ + job->limit);
    }
}

void Scheduler::put_in_order(std::span<Job> jobs, bool of_all_tiers) {
    order_.clear();
    for (Job& job : jobs) {
        if (of_all_tiers ? job.state == State::waiting && job.held == nullptr
                         : is_open_to_start(job)) {
            order_.push_back(&job);
        }
    }
    const auto is_before = [](const Job* a, const Job* b) { return goes_before(*a, *b); };
    if (!std::is_sorted(order_.begin(), order_.end(), is_before)) {
        std::sort(order_.begin(), order_.end(), is_before);
    }
    std::fill(shapes_.begin(), shapes_.end(), Shape{});
}

/// For jobs that come in their order, after put_in_order.
void Scheduler::find_start(Job& job) {
    // The plan only fills up, so no job can start before an earlier one of its shape.
    Shape& shape = shapes_[static_cast<std::size_t>(job.limit * 31 + job.nodes) % shapes_.size()];
    const bool is_special = job.has_reservation || job.window >= 0;
    if (shape.demand != job.demand || shape.nodes != job.nodes || shape.limit != job.limit ||
        is_special) {
        shape = {is_special ? nullptr : job.demand, job.nodes, job.limit, now_};
    }
    const Access access{plan_, *machine_, job};
    job.start = shape.start = shape.start == never || is_shut_out(job)
                                  ? never
                                  : plan_.earliest(*job.demand, job.nodes, shape.start, job.limit);
}

/// Enters the job for this pass alone. If `roughly`, its end is rounded up by under 2% of its
/// distance, so that many share a row.
void Scheduler::pencil_in(const Job& job, bool roughly) {
    if (job.start == never || job.state != State::waiting) {
        return;
    }
    const Access access{plan_, *machine_, job};
    const Time end = job.start + job.limit;
    const auto grain =
        static_cast<Time>(std::bit_floor(static_cast<std::uint64_t>(end - now_) / 64 + 1));
    const Time until = roughly ? (end + grain - 1) & -grain : end;
    if (const Demand& demand = *job.demand; demand.pools.size() == 1 && demand.extras.empty()) {
        plan_.take({{{demand.pools.front(), job.nodes, job.start, until}}});
        return;
    }
    auto uses = plan_.choose(*job.demand, job.nodes, job.start, end);
    for (Use& use : uses) {
        use.until = until;
    }
    plan_.take(uses);
}

void Scheduler::plan_all(std::span<Job> jobs) {
    put_in_order(jobs, false);
    // Behind the last job that could start now, the plan is of no use.
    for (std::size_t place = 0, last = order_.size(); place < last; ++place) {
        while (place % 16 == 0 && place < last && !may_fit_now(*order_[last - 1])) {
            --last;
        }
        Job& job = *order_[place];
        find_start(job);
        if (job.start == now_) {
            try_to_start(job, now_ + job.limit);
        }
        pencil_in(job, false);
    }
}

std::span<Job* const> Scheduler::estimate(std::span<Job> jobs) {
    constexpr std::size_t most_exact_rows = 1000;
    put_in_order(jobs, true);
    for (Job* job : order_) {
        find_start(*job);
        pencil_in(*job, plan_.rows() > most_exact_rows);
    }
    for (Job& job : jobs) {
        if (job.window >= 0 && job.state != State::started &&
            job.nodes <= windows_[job.window].nodes) {
            const auto& openings = calendars_[job.window].openings;
            const auto next = std::upper_bound(openings.begin(), openings.end(), now_);
            job.start = next == openings.end() ? job.start : std::min(job.start, *next);
        }
    }
    return order_;
}

Time Scheduler::next_event() const {
    Time next = never;
    const auto consider = [&](Time time) { next = time > now_ ? std::min(next, time) : next; };
    for (const Guarantee& each : guarantees_) {
        consider(each.start);
        consider(each.refused_since + grace);
    }
    for (std::size_t window = 0; window < windows_.size(); ++window) {
        for (const Time opening : calendars_[window].openings) {
            consider(opening);
            consider(std::max(opening, calendars_[window].last_used) + windows_[window].patience);
            consider(opening + windows_[window].length);
        }
    }
    return next;
}

bool Scheduler::drains_for(JobId id) const {
    return std::any_of(guarantees_.begin(), guarantees_.end(),
                       [&](const Guarantee& each) { return each.id == id && each.drains; });
}

}  // namespace cairn::schedule
