// SPDX-License-Identifier: GPL-2.0-or-later
// The readers of traces, the figures, and the policies.
#include <fcntl.h>
#include <fmt/core.h>
#include <rapidcheck.h>

#include <filesystem>
#include <random>

#include "../testing.hpp"
#include "common/file.hpp"
#include "schedule/lua_policy.hpp"
#include "schedule/replay/report.hpp"

namespace cairn::testing {
namespace {

using namespace schedule;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// A Friday, at 09:00 UTC.
constexpr Time friday = 1'715'936'400;
constexpr int machine = 16;

/// Submit, runtime, limit and size.
using Shape = std::array<Time, 4>;

std::vector<Shape> random_jobs(unsigned seed, int count) {
    std::mt19937 random{seed};
    const auto up_to = [&](Time most) {
        return std::uniform_int_distribution<Time>{1, most}(random);
    };
    std::vector<Shape> jobs;
    for (Time submit = friday; std::ssize(jobs) < count; submit += up_to(8 * hour)) {
        const Time limit = up_to(2 * day);
        jobs.push_back({submit, up_to(limit), limit, up_to(up_to(machine))});
    }
    return jobs;
}

std::string as_swf(const std::vector<Shape>& jobs) {
    std::string text = fmt::format("; MaxProcs: {}\n", machine);
    for (int id = 0; const auto& [submit, runtime, limit, size] : jobs) {
        text += fmt::format("{} {} 5 {} -1 -1 -1 {} {} -1 1 7 8 -1 -1 -1 -1 -1\n", ++id, submit,
                            runtime, size, limit);
    }
    return text;
}

std::string as_sacct(const std::vector<Shape>& jobs) {
    std::string text = "JobID|JobName|Submit|Start|End|Timelimit|NNodes\n";
    for (int id = 0; const auto& [submit, runtime, limit, size] : jobs) {
        text +=
            fmt::format("{}|a|b|{}|{}|{}|{}{:02}:{:02}:{:02}|{}\n", ++id, submit, submit + 5,
                        submit + 5 + runtime, limit < day ? "" : fmt::format("{}-", limit / day),
                        limit % day / hour, limit % hour / minute, limit % minute, size);
        text += fmt::format("{0}.batch|batch|{1}|{1}|{2}||1\n", id, submit, submit + runtime);
    }
    return text;
}

std::vector<Shape> shapes_of(const Trace& trace) {
    std::vector<Shape> jobs;
    jobs.reserve(trace.jobs.size());
    for (const TraceJob& job : trace.jobs) {
        jobs.push_back({job.submit, job.runtime, job.limit, job.nodes});
    }
    return jobs;
}

Outcome replay(const Trace& trace, Policy& policy) {
    return measure("policy", trace, simulate(trace.jobs, trace.nodes, policy));
}

TEST(Trace, BothFormatsGiveBackTheirJobsHoweverTheyAreSaved) {
    EXPECT_TRUE(rc::check([](unsigned seed, bool is_swf) {
        const auto jobs = random_jobs(seed, *rc::gen::inRange(1, 20));
        const std::string line_end = *rc::gen::element("\n", "\r\n", "\r", " \n\n ");
        std::string text = *rc::gen::element("", "\xEF\xBB\xBF", "\n");
        for (const char letter : is_swf ? as_swf(jobs) : as_sacct(jobs)) {
            text += letter == '\n' ? line_end : std::string{letter};
        }
        RC_ASSERT(shapes_of(parse_trace(text, "t", {.size = machine})) == jobs);
    }));
}

TEST(Trace, ADamagedOneIsRefusedByNameOrCanBeReplayed) {
    EXPECT_TRUE(rc::check([](unsigned seed, bool is_swf) {
        std::string text = (is_swf ? as_swf : as_sacct)(random_jobs(seed, 4));
        for (int edits = *rc::gen::inRange(1, 4); edits > 0; --edits) {
            text.replace(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size())),
                         *rc::gen::inRange(0, 4),
                         *rc::gen::element("", "-", "|", " ", "\n", "0", "99999", "1e300", "nan",
                                           ":", "+", "K", ";"));
        }
        try {
            const Trace trace = parse_trace(text, "t", {.size = machine});
            for (const TraceJob& job : trace.jobs) {
                RC_ASSERT(job.runtime > 0 && job.runtime <= job.limit);
                RC_ASSERT(job.nodes > 0 && job.nodes <= machine);
            }
            const std::array outcomes{replay(trace, *built_in_policy("cairn"))};
            RC_ASSERT(outcomes[0].all.jobs == trace.jobs.size());
            RC_ASSERT(html_report(trace, outcomes).find("nan,") == std::string::npos);
        } catch (const ConfigError& error) {
            RC_ASSERT(std::string_view{error.what()}.starts_with("t:"));
        }
    }));
}

TEST(Trace, ScalesToALoadThatNoPolicyExceeds) {
    EXPECT_TRUE(rc::check([](unsigned seed) {
        Trace trace = parse_trace(as_swf(random_jobs(seed, 30)), "t");
        const double load = *rc::gen::element(0.3, 0.95, 2.0);
        trace.scale_to_load(load);
        RC_ASSERT(std::abs(trace.offered_load() - load) < 1e-4);
        const double bound = utilisation_bound(trace);
        RC_ASSERT(bound <= std::min(1.0, trace.offered_load()) + 1e-9);
        const auto policy = built_in_policy(*rc::gen::element("fcfs", "conservative", "cairn"));
        RC_ASSERT(replay(trace, *policy).utilisation <= bound + 1e-9);
    }));
}

TEST(Trace, WorkThatComesLateCannotFillTheTimeBefore) {
    const Trace trace = parse_trace(
        as_swf({{0, 50, 50, 8}, {75, 90, 90, 16}, {75, 90, 90, 16}, {100, 1, 1, 1}}), "t");
    EXPECT_DOUBLE_EQ(utilisation_bound(trace), 0.5);
}

class LuaPolicyTest : public ::testing::Test {
  protected:
    void write(std::string_view source) {
        write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(), source, path);
    }

    LuaPolicy load(std::string_view source) {
        write(source);
        return {path, [this](const std::string& fault) { reports.push_back(fault); }};
    }

    /// The first job's priority.
    double rank(Policy& policy, Time now = friday) {
        rules = policy.rank(jobs, {now, machine});
        return jobs.front().priority;
    }

    ScratchFolder folder{"policy"};
    std::string path = folder.path() + "/p.lua";
    std::vector<std::string> reports;
    Facts facts{"run\n1", "ann", "met", "batch", "high", 77, "12_3"};
    std::vector<Job> jobs{{.submit = friday - 90,
                           .seniority = friday - 90,
                           .limit = 600,
                           .nodes = 2,
                           .facts = &facts}};
    Rules rules;
};

TEST_F(LuaPolicyTest, SeesTheJobAndTheMachine) {
    LuaPolicy policy = load(R"(
        function priority(job) return job.nodes * job.limit + job.wait end
        function backfill_priority(job) return -job.slurm_priority end
        function guarantees(machine) return machine.nodes / 4 + machine.waiting end
        function hold(j, machine)
          return table.concat({j.id, j.name, j.user, j.account, j.partition, j.qos, machine.time}, " ")
        end)");
    EXPECT_EQ(rank(policy), 1290);
    EXPECT_EQ(jobs[0].backfill_priority, -77);
    EXPECT_STREQ(jobs[0].held, "12_3 run 1 ann met batch high 1715936400");
    EXPECT_EQ(rules.guarantees, 5);
    EXPECT_THAT(reports, IsEmpty());
}

TEST_F(LuaPolicyTest, CanBeEasyBackfillOrLeaveAllToTheBuiltInPolicy) {
    Trace trace = parse_trace(as_swf(random_jobs(1, 300)), "t");
    trace.scale_to_load(1);
    const auto starts = [&](Policy&& policy) { return replay(trace, policy).starts; };
    const auto easy = replay(trace, *built_in_policy("easy")).starts;
    const auto cairn = replay(trace, *built_in_policy("cairn")).starts;
    EXPECT_NE(easy, cairn);
    EXPECT_EQ(starts(load("function priority(job) return job.wait end\n"
                          "backfill_priority = priority guarantees = 1")),
              easy);
    EXPECT_EQ(starts(load("function hold() end")), cairn);
    EXPECT_EQ(starts(load("interval = 1 function priority() end\n"
                          "function backfill_priority(job) return job.backfill_priority end")),
              cairn);
    EXPECT_THAT(reports, IsEmpty());
}

TEST_F(LuaPolicyTest, AsksAboutAJobOnceInAnInterval) {
    LuaPolicy policy =
        load("local calls = 0 function priority() calls = calls + 1 return calls end");
    EXPECT_EQ(rank(policy), 1);
    jobs.emplace_back();
    EXPECT_EQ(rank(policy, friday + 59), 1);
    EXPECT_EQ(jobs[1].priority, 2);
    EXPECT_EQ(rank(policy, friday + 60), 3);
    EXPECT_EQ(rank(policy, friday), 5);
}

TEST_F(LuaPolicyTest, ABrokenFileIsReportedOnceAndTheLastGoodOneStays) {
    const std::vector<std::pair<std::string, std::string>> faults{
        {"\npriority = = 1", "p.lua:2: "},
        {"", "p.lua: the file sets none of priority"},
        {"function priorty() end", "did you mean \"priority\""},
        {"priority = 3", "priority is 3, not a function"},
        {"guarantees = 0", "guarantees is 0, not a whole number from 1 to 1000"},
        {"interval = '1m'", "interval is the text \"1m\", not a whole number"},
        {"while true do end", "more than"},
        {"function guarantees() return 1.5 end", "p.lua:1: guarantees is 1.5"},
        {"function priority() return 0/0 end", "nan, not a number"},
        {"function priority(job) return job.user end", "priority returned the text \"ann\""},
        {"function priority(job)\nreturn job.size + 1 end", "p.lua:2: attempt to perform"},
        {"function hold() return 0 end", "hold returned 0"},
        {"function hold() while true do end end", "the script ran for more than"},
        {"function hold() local t = {} for i = 1, 1e9 do t[i] = i end end", "the script"},
    };
    for (const auto& [source, cause] : faults) {
        reports.clear();
        LuaPolicy policy = load("function priority() return 42 end");
        EXPECT_EQ(rank(policy), 42);
        write(source);
        for (int pass = 0; pass < 2; ++pass) {
            policy.reload_if_changed();
            EXPECT_EQ(rank(policy), 42) << source;
        }
        EXPECT_THAT(reports, ElementsAre(HasSubstr(cause)));
        EXPECT_THAT(policy.fault(), HasSubstr(cause));
        write("function priority() return 43 end");
        EXPECT_TRUE(policy.reload_if_changed());
        EXPECT_FALSE(policy.reload_if_changed());
        EXPECT_EQ(rank(policy), 43);
        EXPECT_EQ(policy.fault(), "");
    }
}

TEST_F(LuaPolicyTest, WithoutAGoodFileTheBuiltInPolicyRanksAndHoldsNone) {
    const double built_in = rank(*built_in_policy("cairn"));
    LuaPolicy policy = load(
        "function priority() return 1 end\n"
        "function hold(job) return assert(job.nodes == 2) end");
    EXPECT_EQ(rank(policy), 1);
    EXPECT_STREQ(jobs[0].held, "the policy holds it");
    const Facts bob{.user = "bob"};
    const Facts eve{.user = "eve"};
    jobs.push_back({.facts = &bob});
    jobs.push_back({.facts = &eve});
    EXPECT_EQ(rank(policy), built_in);
    EXPECT_EQ(jobs[0].held, nullptr);
    EXPECT_THAT(reports, ElementsAre(HasSubstr("p.lua:2: assertion failed")));
}

TEST_F(LuaPolicyTest, OneUserCannotSetTheFileAside) {
    LuaPolicy policy = load(
        "function priority(job) while job.name == 'spin' do end return 7 end\n"
        "function hold(job) return job.user == 'eve' and 'not yet' end");
    const Facts eve{.name = "spin", .user = "eve"};
    jobs.insert(jobs.begin(), 10'000, {.facts = &eve});
    rank(policy);
    EXPECT_STREQ(jobs[9'999].held, "it fails on this user's jobs");
    EXPECT_EQ(jobs.back().priority, 7);
    EXPECT_EQ(jobs.back().held, nullptr);
    EXPECT_THAT(reports, ElementsAre(HasSubstr("p.lua:1: the script ran for more")));
    EXPECT_NE(policy.fault(), "");
    jobs.erase(jobs.begin(), jobs.end() - 1);
    EXPECT_EQ(rank(policy, friday + hour), 7);
    EXPECT_EQ(policy.fault(), "");
}

TEST_F(LuaPolicyTest, TheLastGoodVersionPassesToAnotherProcess) {
    const std::string good = "function priority() return 42 end";
    LuaPolicy first = load(good);
    rank(first);
    write("function priority() error('not yet seen') end");
    first.reload_if_changed();
    EXPECT_EQ(first.last_good_source(), good);

    for (const char* broken : {"priority = = 1", "function priority() error('x') end"}) {
        LuaPolicy next = load(broken);
        next.fall_back_on(good);
        EXPECT_EQ(rank(next), 42) << broken;
        EXPECT_THAT(next.fault(), HasSubstr("p.lua:1"));
        EXPECT_EQ(next.last_good_source(), good);
    }
    LuaPolicy mended = load("function priority() return 43 end");
    mended.fall_back_on(good);
    EXPECT_EQ(rank(mended), 43);
    EXPECT_THAT(std::string{mended.last_good_source()}, HasSubstr("43"));

    LuaPolicy alone = load("");
    alone.fall_back_on("(");
    EXPECT_EQ(alone.last_good_source(), "");
    EXPECT_THAT(reports.back(), HasSubstr("the former version: "));
}

TEST_F(LuaPolicyTest, AMistypedPathLeavesTheLastGoodFile) {
    LuaPolicy policy = load("function priority() return 42 end");
    policy.move_to("/nowhere/p.lua");
    EXPECT_FALSE(policy.reload_if_changed());
    EXPECT_EQ(rank(policy), 42);
    EXPECT_THAT(policy.fault(), HasSubstr("/nowhere/p.lua"));
}

TEST_F(LuaPolicyTest, AFileThatIsGoneStaysInForce) {
    LuaPolicy policy = load("function priority() return 42 end");
    std::filesystem::remove(path);
    EXPECT_FALSE(policy.reload_if_changed());
    EXPECT_FALSE(policy.reload_if_changed());
    EXPECT_EQ(rank(policy), 42);
    EXPECT_THAT(reports, ElementsAre(HasSubstr("No such file")));
    write("function priority() return 42 end");
    policy.reload_if_changed();
    EXPECT_EQ(policy.fault(), "");
}

TEST_F(LuaPolicyTest, TheBudgetGrowsWithTheQueue) {
    LuaPolicy policy =
        load("function priority() local n = 0 for i = 1, 200 do n = n + 1 end return n end");
    jobs.resize(10'000, jobs.front());
    rank(policy);
    EXPECT_EQ(jobs.back().priority, 200);
    EXPECT_THAT(reports, IsEmpty());
}

}  // namespace
}  // namespace cairn::testing
