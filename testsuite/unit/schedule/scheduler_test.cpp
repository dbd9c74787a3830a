// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/scheduler.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "../testing.hpp"
#include "schedule/explanation.hpp"
#include "schedule/nodes.hpp"
#include "schedule/settings.hpp"
#include "schedule/simulator.hpp"

namespace cairn::testing {
namespace {

using namespace schedule;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using State = Job::State;

/// A Monday at midnight, UTC.
constexpr Time monday = 4 * day;

class Dice {
  public:
    explicit Dice(unsigned seed) : engine_{seed} {}
    int operator()(int least, int most) {
        return std::uniform_int_distribution{least, most}(engine_);
    }

  private:
    std::mt19937 engine_;
};

/// Single nodes behind the scheduler, as in slurmctld. Of the nodes on offer it takes any at
/// random.
class Cluster : public Starter {
  public:
    struct Task {
        NodeSet suitable;
        std::vector<int> named;
        int nodes = 1;
        Time limit = hour;
        Time runtime = hour;
        int licences = 0;
        int tier = 0;
        /// It starts only on nodes in a row, which no count can express.
        bool is_contiguous = false;
        Facts facts;
        Demand demand;
        Time submit = 0;
        Time start = never;
        Time promised = never;
        std::vector<int> taken;
    };

    explicit Cluster(int size, unsigned seed = 1) : dice_{seed} {
        map_.reset(size);
        licence_pool_ = map_.add_counter();
    }

    Task& submit(Task task) {
        task.suitable.resize(map_.nodes.size(), task.suitable.empty());
        task.submit = now;
        return tasks.emplace_back(std::move(task));
    }

    void pass() {
        describe();
        scheduler.pass(now, machine, jobs, *policy, *this);
        for (const Job& job : jobs) {
            Task& task = tasks[job.id];
            const Time start = job.state == State::waiting ? never : job.start;
            slips += start > task.promised ? 1 : 0;
            task.promised = start;
        }
    }

    [[nodiscard]] Time next_event() const {
        Time next = scheduler.next_event();
        for (const Task& task : tasks) {
            next = runs(task) ? std::min(next, task.start + task.runtime) : next;
        }
        return next;
    }

    void run_until(Time end) {
        for (pass(); next_event() < end; pass()) {
            now = next_event();
        }
        now = end;
    }

    std::string why(JobId id) {
        pass();
        const auto job =
            std::find_if(jobs.begin(), jobs.end(), [&](const Job& each) { return each.id == id; });
        return estimate_and_explain(scheduler, machine, jobs).at(job - jobs.begin()).text;
    }

    Result start(const Job& job, const Plan& plan, Time until) override {
        Task& task = tasks[job.id];
        std::vector<int> offer = map_.offer(
            task.demand, {&task.suitable, &task.named, task.nodes, task.nodes}, plan, until);
        std::sort(offer.begin(), offer.end());
        if (task.is_contiguous) {
            while (std::ssize(offer) >= task.nodes &&
                   offer[task.nodes - 1] - offer[0] >= task.nodes) {
                offer.erase(offer.begin());
            }
        } else {
            std::shuffle(offer.begin(), offer.end(), std::mt19937(dice_(0, 1000)));
            std::partition(offer.begin(), offer.end(), [&](int node) {
                return std::count(task.named.begin(), task.named.end(), node);
            });
        }
        if (std::ssize(offer) < task.nodes) {
            return {Result::Kind::no_room};
        }
        offer.resize(task.nodes);
        task.start = now;
        task.taken = offer;
        Result result{Result::Kind::started,
                      {{licence_pool_, task.licences, now, now + task.limit}}};
        for (const int node : offer) {
            map_.occupy(node, 0, {.from = now, .until = now + task.limit, .window = job.window},
                        result.uses);
        }
        return result;
    }

    static constexpr int all_licences = 3;

    Time now = monday;
    Scheduler scheduler;
    std::unique_ptr<Policy> policy = built_in_policy("cairn");
    std::deque<Task> tasks;
    Machine machine;
    std::vector<Job> jobs;
    int slips = 0;

  private:
    [[nodiscard]] bool runs(const Task& task) const {
        return task.start <= now && task.start + task.runtime > now;
    }

    [[nodiscard]] NodeSet named_by(const Task& task) const {
        NodeSet set(map_.nodes.size());
        for (const int node : task.named) {
            set[node] = true;
        }
        return set;
    }

    void describe() {
        machine = {.nodes = static_cast<int>(map_.nodes.size())};
        jobs.clear();
        std::fill(map_.nodes.begin(), map_.nodes.end(), Node{.is_usable = true});
        for (const Task& task : tasks) {
            if (task.start == never) {
                map_.distinguish(task.suitable);
                map_.distinguish(named_by(task));
            } else if (runs(task)) {
                machine.running.push_back(
                    {licence_pool_, task.licences, now, task.start + task.limit});
                for (const int node : task.taken) {
                    map_.nodes[node] = {true, task.start + task.limit, 0,
                                        window_of(scheduler.windows(), task.facts)};
                }
            }
        }
        map_.describe(machine);
        machine.capacity[licence_pool_] = all_licences;
        const auto pools_of = [&](const NodeSet& set) {
            std::vector<int> pools;
            for (const Use& part : map_.count(set, false)) {
                pools.push_back(part.pool);
            }
            return pools;
        };
        machine.window_pools.assign(scheduler.windows().size(),
                                    pools_of(NodeSet(map_.nodes.size(), true)));
        for (JobId id = 0; id < tasks.size(); ++id) {
            Task& task = tasks[id];
            if (task.start != never) {
                continue;
            }
            task.demand = {pools_of(task.suitable), map_.count(named_by(task), false)};
            task.demand.named_pools = static_cast<int>(task.demand.extras.size());
            if (task.licences > 0) {
                task.demand.extras.push_back({licence_pool_, task.licences});
            }
            jobs.push_back({.id = id,
                            .submit = task.submit,
                            .seniority = task.submit,
                            .limit = task.limit,
                            .nodes = task.nodes - static_cast<int>(task.named.size()),
                            .demand = &task.demand,
                            .facts = &task.facts,
                            .tier = task.tier,
                            .window = window_of(scheduler.windows(), task.facts)});
        }
    }

    NodeMap map_;
    int licence_pool_ = 0;
    Dice dice_;
};

Cluster::Task random_task(Dice& dice, int size) {
    Cluster::Task task{.suitable = NodeSet(size, true), .limit = dice(1, 20) * minute};
    const int kind = dice(0, 9);
    // Partitions and features: the lower half, the upper two thirds, or every other node.
    for (int node = 0; node < size; ++node) {
        task.suitable[node] = kind == 0   ? 2 * node < size
                              : kind == 1 ? 3 * node >= size
                                          : kind != 2 || node % 2 == 0;
    }
    task.nodes =
        dice(1, static_cast<int>(std::count(task.suitable.begin(), task.suitable.end(), true)));
    task.nodes = dice(0, 1) == 0 ? task.nodes : (task.nodes + 3) / 4;
    task.named = kind == 3 ? std::vector{dice(0, size - 1)} : std::vector<int>{};
    task.licences = kind == 4 ? dice(1, Cluster::all_licences) : 0;
    task.runtime = dice(0, 2) == 0 ? task.limit : dice(1, static_cast<int>(task.limit));
    return task;
}

void assert_all_ran_apart(const Cluster& cluster) {
    for (const Cluster::Task& task : cluster.tasks) {
        RC_ASSERT(task.start != never);
        RC_ASSERT(std::ssize(task.taken) == task.nodes);
        int licences = 0;
        for (const Cluster::Task& other : cluster.tasks) {
            if (other.start <= task.start && task.start < other.start + other.runtime) {
                licences += other.licences;
                RC_ASSERT(&other == &task ||
                          std::find_first_of(task.taken.begin(), task.taken.end(),
                                             other.taken.begin(),
                                             other.taken.end()) == task.taken.end());
            }
        }
        RC_ASSERT(licences <= Cluster::all_licences);
        RC_ASSERT(std::all_of(task.taken.begin(), task.taken.end(),
                              [&](int node) { return task.suitable[node]; }));
        RC_ASSERT(std::equal(task.named.begin(), task.named.end(), task.taken.begin()));
    }
}

RC_GTEST_PROP(Scheduler, GivesNoNodeTwiceLetsNoGuaranteeSlipAndRunsEveryJob, (unsigned seed)) {
    Dice dice{seed};
    const int size = dice(2, 12);
    Cluster cluster{size, seed};
    cluster.policy = built_in_policy(std::array{"cairn", "cairn", "easy", "fcfs"}[dice(0, 3)]);
    for (int count = 0; count < 25; ++count) {
        cluster.submit(random_task(dice, size));
        cluster.run_until(cluster.now + dice(0, 3) * minute);
    }
    cluster.run_until(cluster.now + 30 * day);
    assert_all_ran_apart(cluster);
    RC_ASSERT(cluster.slips == 0);
}

RC_GTEST_PROP(Scheduler, RunsEveryJobOfAnyTierAndOfShapesThatItCannotCount, (unsigned seed)) {
    Dice dice{seed};
    const int size = dice(2, 12);
    Cluster cluster{size, seed};
    for (int count = 0; count < 20; ++count) {
        Cluster::Task& task = cluster.submit(random_task(dice, size));
        task.tier = dice(0, 2);
        task.is_contiguous =
            task.named.empty() && task.suitable[0] && task.suitable[1] && dice(0, 2) == 0;
        cluster.run_until(cluster.now + dice(0, 3) * minute);
    }
    cluster.run_until(cluster.now + 30 * day);
    assert_all_ran_apart(cluster);
}

RC_GTEST_PROP(Plan, AgreesWithACountForEachSecond, (unsigned seed)) {
    Dice dice{seed};
    constexpr int end = 60;
    const std::vector capacity{6, 4};
    std::vector<std::vector<int>> free{std::vector(std::size_t{2} * end, 6),
                                       std::vector(std::size_t{2} * end, 4)};
    const auto spare = [&](int pool, Time from, Time until) {
        return std::max(0,
                        *std::min_element(free[pool].begin() + from, free[pool].begin() + until));
    };
    Plan plan;
    plan.reset(0, capacity, {});
    std::vector<Use> taken;
    for (int step = 0; step < 30; ++step) {
        const bool gives = !taken.empty() && dice(0, 2) == 0;
        const int from = dice(0, 1) * dice(0, end - 1);
        const Use use =
            gives ? taken.back() : Use{dice(0, 1), dice(1, 3), from, dice(from + 1, end)};
        gives ? plan.give({&use, 1}) : plan.take({&use, 1});
        gives ? taken.pop_back() : taken.push_back(use);
        for (Time time = use.from; time < use.until; ++time) {
            free[use.pool][time] += gives ? use.count : -use.count;
        }
        const Demand demand{dice(0, 1) == 0 ? std::vector{0} : std::vector{0, 1}};
        const int nodes = dice(1, 6);
        const Time length = dice(1, end / 2);
        Time first = from;
        while (spare(0, first, first + length) +
                   (demand.pools.size() > 1 ? spare(1, first, first + length) : 0) <
               nodes) {
            ++first;
        }
        RC_ASSERT(plan.spare(1, from, from + length) == spare(1, from, from + length));
        RC_ASSERT(plan.earliest(demand, nodes, from, length) == first);
        RC_ASSERT(plan.rows() <= 2 * taken.size() + 1);
    }
}

TEST(Scheduler, StartsAJobThatItCannotCountAmongAStreamOfOthers) {
    Cluster cluster{4};
    const auto feed = [&](int node) { cluster.submit({.named = {node}}); };
    feed(1);
    cluster.run_until(cluster.now + 30 * minute);
    feed(2);
    cluster.pass();
    const auto& picky = cluster.submit({.nodes = 2, .is_contiguous = true});
    for (int round = 0; round < 10; ++round) {
        feed(1);
        feed(2);
        cluster.run_until(cluster.now + hour);
    }
    EXPECT_LE(picky.start, monday + 3 * hour);
}

TEST(Scheduler, AgesASmallJobPastAStreamOfLargeOnes) {
    Cluster cluster{8};
    cluster.submit({.nodes = 8});
    cluster.pass();
    const auto& small = cluster.submit({.nodes = 1, .limit = 2 * hour});
    const auto& large = cluster.submit({.nodes = 8});
    for (int round = 0; round < 100; ++round) {
        cluster.submit({.nodes = 8});
        cluster.run_until(cluster.now + hour);
    }
    EXPECT_EQ(large.start, monday + hour);
    EXPECT_LT(small.start, monday + 100 * hour);
}

TEST(Scheduler, PutsAHigherTierBeforeAGuarantee) {
    Cluster cluster{2};
    cluster.submit({.nodes = 1});
    cluster.pass();
    const auto& wide = cluster.submit({.nodes = 2});
    const auto& low = cluster.submit({.limit = 2 * hour});
    cluster.pass();
    const auto& high = cluster.submit({.limit = 2 * hour, .runtime = 2 * hour, .tier = 1});
    cluster.run_until(monday + day);
    EXPECT_THAT((std::array{high.start, wide.start, low.start}),
                ElementsAre(monday, monday + 2 * hour, monday + 3 * hour));
}

TEST(Scheduler, GuaranteesAStartBeforeOneThatWaitsForALicence) {
    Cluster cluster{4};
    cluster.submit({.limit = 20 * hour, .runtime = 20 * hour, .licences = 3});
    cluster.pass();
    cluster.submit({});
    cluster.submit({.licences = 1});
    cluster.pass();
    const auto& wide = cluster.submit({.nodes = 3});
    cluster.pass();
    // Without a guarantee, one of these would always have a node.
    for (int round = 1; round < 30; ++round) {
        cluster.run_until(monday + 30 * minute * round);
        cluster.submit({});
    }
    EXPECT_EQ(wide.start, monday + hour);
}

TEST(BuiltInPolicy, CountsTheNodesThatAJobNames) {
    Cluster cluster{8};
    cluster.submit({.nodes = 8});
    cluster.pass();
    cluster.submit({.nodes = 4});
    cluster.submit({.named = {0, 1, 2, 3}, .nodes = 4});
    cluster.pass();
    EXPECT_EQ(cluster.jobs.at(1).priority, cluster.jobs.at(0).priority);
}

TEST(BuiltInPolicy, LetsBriefLargeJobsPassButNotThoseThatHaveWaitedLong) {
    const Facts facts;
    // The first job fills the machine, and no two of the others fit together.
    const auto order_after = [&](Time head_start) {
        const Time end = head_start + hour;
        const std::vector<TraceJob> jobs{{0, 0, end, end, 8, &facts},
                                         {1, 0, hour, 5 * hour, 8, &facts},
                                         {2, 0, hour, 5 * hour, 8, &facts},
                                         {3, head_start, hour, 4 * hour, 8, &facts}};
        const auto starts = simulate(jobs, 8, *built_in_policy("cairn"));
        return std::array{starts[1] - end, starts[2] - end, starts[3] - end};
    };
    EXPECT_THAT(order_after(5 * hour), ElementsAre(0, 2 * hour, hour));
    EXPECT_THAT(order_after(20 * hour), ElementsAre(0, hour, 2 * hour));
}

std::vector<Window> forecast() {
    return {Window::parse("forecast", "at=06:00 utc for=2h nodes=3 account=met")};
}

RC_GTEST_PROP(Windows, StartTheirJobsOnTime, (unsigned seed)) {
    Dice dice{seed};
    const Facts other;
    const Facts met{.account = "met"};
    std::vector<TraceJob> jobs;
    for (Time time = monday; time < monday + 3 * day; time += 20 * minute) {
        const Time limit = dice(1, 10) * hour;
        jobs.push_back(time % day == 6 * hour
                           ? TraceJob{0, time, 2 * hour, 2 * hour, 3, &met}
                           : TraceJob{0, time, dice(1, static_cast<int>(limit / 8)), limit,
                                      dice(1, 8), &other});
    }
    const auto starts = simulate(jobs, 8, *built_in_policy("cairn"), forecast());
    for (std::size_t job = 0; job < jobs.size(); ++job) {
        RC_ASSERT(starts[job] != never);
        RC_ASSERT(jobs[job].facts != &met || starts[job] == jobs[job].submit);
    }
}

TEST(Windows, LetOthersRunUpToThemAndAreGivenBackUnused) {
    Cluster cluster{4};
    cluster.scheduler.set_windows(forecast());
    cluster.now += 5 * hour;
    const auto& too_long = cluster.submit({.nodes = 4, .limit = hour + 1});
    const auto& just_fits = cluster.submit({.nodes = 4});
    cluster.run_until(monday + day);
    EXPECT_EQ(just_fits.start, monday + 5 * hour);
    EXPECT_EQ(too_long.start, monday + 6 * hour + 10 * minute);
}

TEST(Windows, GiveTheirJobsNoMoreThanTheirSize) {
    Cluster cluster{8};
    cluster.scheduler.set_windows(forecast());
    cluster.now += 5 * hour;
    cluster.submit({.nodes = 1, .limit = 90 * minute, .runtime = 90 * minute});
    cluster.pass();
    const auto& wide = cluster.submit({.nodes = 5, .limit = 9 * hour});
    cluster.run_until(monday + 6 * hour);
    const auto& own = cluster.submit({.nodes = 3, .facts = {.account = "met"}});
    const auto& beyond = cluster.submit({.nodes = 3, .facts = {.account = "met"}});
    cluster.run_until(monday + day);
    EXPECT_THAT((std::array{own.start, wide.start, beyond.start}),
                ElementsAre(monday + 6 * hour, monday + 390 * minute, monday + 7 * hour));
}

TEST(Windows, AJobOfTheirsThatCanNeverRunKeepsNoNodesIdle) {
    Cluster cluster{4};
    cluster.scheduler.set_windows(forecast());
    cluster.now += 5 * hour;
    cluster.submit({.nodes = 4, .limit = 2 * day, .facts = {.account = "met"}});
    const auto& other = cluster.submit({.nodes = 4, .limit = 2 * hour});
    cluster.run_until(monday + 7 * hour);
    EXPECT_EQ(other.start, monday + 6 * hour + 10 * minute);
    EXPECT_THAT(cluster.why(0), HasSubstr("to fit between the recurring windows"));
}

TEST(Explanations, NameWhatAJobWaitsFor) {
    Cluster cluster{4};
    cluster.scheduler.set_windows(forecast());
    cluster.policy = built_in_policy("easy");
    cluster.submit({.nodes = 2, .licences = 3});
    cluster.submit({.nodes = 4});
    cluster.submit({.nodes = 2, .limit = 2 * hour});
    cluster.submit({.licences = 1});
    cluster.submit({.nodes = 4, .limit = day});
    EXPECT_THAT(cluster.why(1), HasSubstr("Its start is guaranteed"));
    EXPECT_THAT(cluster.why(2), HasSubstr("number 1 in line"));
    EXPECT_THAT(cluster.why(2), HasSubstr("With a time limit of 60 min or less"));
    EXPECT_EQ(cluster.jobs[1].start, monday + 2 * hour);
    EXPECT_THAT(cluster.why(3), HasSubstr("licences are in use"));
    EXPECT_THAT(cluster.why(4), HasSubstr("to fit between the recurring windows"));
}

TEST(Settings, ReadWindowsAndNameTheLineOfAFault) {
    const auto read = [](const std::string& line) {
        return read_settings(Config::parse("[sched]\n" + line, "f"));
    };
    const Window window =
        read("Window.Met = AT=18:00,06:00 days=Fri-mon utc for=90m nodes=4 qos=ops").windows.at(0);
    EXPECT_THAT(window.openings(monday, monday + 4 * day + 7 * hour),
                ElementsAre(monday + 6 * hour, monday + 18 * hour, monday + 4 * day + 6 * hour));
    for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
             {"window. = at=06:00", "unknown key"},
             {"polcy = /a", "policy"},
             {"window.a = at=24:00 for=1h nodes=1 user=u", "a time such as 06:30"},
             {"window.a = at=06:00 for=1h nodes=1", "needs"},
             {"window.a = at=06:00 at=18:00 for=1h nodes=1 user=u", "given twice"},
             {"window.a = at=06:00 for=90 nodes=1 user=u", "with its unit"},
             {"window.a = at=06:00 for=2d nodes=1 user=u", "still be open"},
             {"window.a = at=06:00 for=1h nodes=1 user=u,v", "one name"},
             {"window.a = at=06:00,07:00 for=2h nodes=1 user=u", "still be open"}}) {
        const auto reading = [&, text = line] { read(text); };
        EXPECT_THAT(reading, ::testing::ThrowsMessage<ConfigError>(
                                 ::testing::AllOf(HasSubstr("f:2: "), HasSubstr(cause))));
    }
}

}  // namespace
}  // namespace cairn::testing
