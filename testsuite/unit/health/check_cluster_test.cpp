// SPDX-License-Identifier: GPL-2.0-or-later
#include <fmt/core.h>
#include <rapidcheck.h>

#include <algorithm>
#include <set>

#include "../testing.hpp"
#include "cli/nodes_slurm.hpp"
#include "common/text.hpp"
#include "health/cluster/blame.hpp"
#include "health/cluster/summary.hpp"

namespace cairn::testing {
namespace {

using namespace health;
using Outcome = Trial::Outcome;
using Nodes = std::set<std::size_t>;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::size_t below(std::size_t end) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
}

Nodes some_of(std::size_t count, std::size_t most) {
    Nodes nodes;
    for (std::size_t left = below(most + 1); left > 0; --left) {
        nodes.insert(below(count));
    }
    return nodes;
}

Words names(std::size_t count) {
    Words nodes;
    for (std::size_t node = 0; node < count; ++node) {
        nodes.push_back(fmt::format("n{}", node));
    }
    return nodes;
}

Nodes with_status(const std::vector<Verdict>& verdicts, Status status) {
    Nodes nodes;
    for (std::size_t node = 0; node < verdicts.size(); ++node) {
        if (verdicts[node].status == status) {
            nodes.insert(node);
        }
    }
    return nodes;
}

/// Also makes sure that no node is in two trials at once.
RunTrials each(const std::function<Trial(const Group&)>& trial) {
    return [trial](const std::vector<Group>& groups) {
        Nodes busy;
        std::vector<Trial> trials;
        for (const Group& group : groups) {
            for (const std::size_t node : group) {
                EXPECT_TRUE(busy.insert(node).second);
            }
            trials.push_back(trial(group));
        }
        return trials;
    };
}

bool meets(const Group& group, const Nodes& bad) {
    return std::any_of(group.begin(), group.end(), [&](auto node) { return bad.contains(node); });
}

Trial works_unless(bool fails) {
    return fails ? Trial{Outcome::failed, "broken"} : Trial{};
}

TEST(Blame, FallsOnlyOnBadNodesAndOnAllOfThemIfMostAreGood) {
    EXPECT_TRUE(rc::check([] {
        const std::size_t count = 1 + below(24);
        const Nodes bad = some_of(count, 2 * count);
        const auto run = each([&](const Group& group) { return works_unless(meets(group, bad)); });
        for (const auto& verdicts :
             {judge_in_pairs(names(count), {}, run), judge_together(names(count), run)}) {
            const Nodes blamed = with_status(verdicts, Status::failed);
            const Nodes passed = with_status(verdicts, Status::passed);
            RC_ASSERT(std::includes(bad.begin(), bad.end(), blamed.begin(), blamed.end()));
            RC_ASSERT(!meets({passed.begin(), passed.end()}, bad));
            if (count > 1 && bad.size() * 2 <= count && count - bad.size() >= 2) {
                RC_ASSERT(blamed == bad);
                RC_ASSERT(passed.size() == count - bad.size());
            }
        }
    }));
}

TEST(Blame, FindsSlowNodesAmongNoisyPeers) {
    EXPECT_TRUE(rc::check([] {
        const std::size_t count = 3 + below(30);
        const Nodes slow = some_of(count, std::max<std::size_t>(1, count / 4));
        const bool higher_is_better = below(2) == 0;
        const Criteria criteria{{"speed", "u", higher_is_better, {.deviation = 3}}};
        const auto run = each([&](const Group& group) {
            const double time = (meets(group, slow) ? 3 : 1) * static_cast<double>(100 + below(11));
            return Trial{.values = {higher_is_better ? 1 / time : time}};
        });
        for (const auto& verdicts :
             {judge_in_pairs(names(count), criteria, run), judge_singly(count, criteria, run)}) {
            RC_ASSERT(with_status(verdicts, Status::failed) == slow);
            RC_ASSERT(with_status(verdicts, Status::passed).size() == count - slow.size());
        }
    }));
}

TEST(Blame, SparesNodesForABadMomentOrAFaultThatAllShare) {
    EXPECT_TRUE(rc::check([] {
        const std::size_t count = 3 + below(12);
        const std::size_t moment = below(2 * count);
        const bool lasts = below(2) == 0;
        std::size_t made = 0;
        const auto verdicts =
            judge_in_pairs(names(count), {}, each([&](const Group&) {
                               ++made;
                               return works_unless(lasts ? made > moment : made == moment);
                           }));
        RC_ASSERT(with_status(verdicts, Status::failed).empty());
        RC_ASSERT(lasts || with_status(verdicts, Status::passed).size() == count);
    }));
}

TEST(Blame, IsUnknownForABadPathOrAFaultOfSize) {
    const auto split = judge_in_pairs(names(8), {}, each([](const Group& pair) {
                                          return works_unless(pair[0] / 4 != pair[1] / 4);
                                      }));
    EXPECT_THAT(with_status(split, Status::unknown), ElementsAre(0, 3, 4, 7));
    EXPECT_THAT(with_status(split, Status::passed), ElementsAre(1, 2, 5, 6));

    const auto large = judge_together(
        names(4), each([](const Group& group) { return works_unless(group.size() > 2); }));
    EXPECT_EQ(with_status(large, Status::unknown).size(), 4);
    EXPECT_THAT(large[0].message, HasSubstr("not on 4 nodes at once"));
}

TEST(Blame, HoldsAbsoluteLimitsAndSaysWhenThereAreTooFewPeers) {
    const auto run =
        each([](const Group& pair) { return Trial{.values = {meets(pair, {2}) ? 36. : 35.}}; });
    const Criteria both{{"latency", "us", false, {.bound = 35, .deviation = 3}}};
    const auto three = judge_in_pairs(names(3), both, run);
    EXPECT_THAT(with_status(three, Status::failed), ElementsAre(2));
    EXPECT_THAT(three[2].message, HasSubstr("latency 36.00 us is above the limit of 35.00"));
    EXPECT_EQ(judge_in_pairs(names(2), both, run)[0].message,
              "latency 35.00 us; a deviation takes three nodes");
    EXPECT_EQ(judge_in_pairs(names(2), {{"latency", "us", false, {.deviation = 3}}}, run)[0].status,
              Status::unknown);
    EXPECT_NEAR(*peer_bound({100, 100, 1}, {.higher_is_better = true, .limit = {.deviation = 3}}),
                100 / 1.331, 0.01);
}

TEST(Blame, VotesOnEachEntry) {
    const auto verdicts = judge_by_majority({{2, {{"a", "1"}, {"b", "1"}}},
                                             {1, {{"a", "2"}, {"b", "1"}}},
                                             {1, {{"a", "1"}}},
                                             {1, {{"a", "1"}, {"b", "1"}, {"c", "1"}}}},
                                            5);
    EXPECT_THAT(with_status(verdicts, Status::passed), ElementsAre(0));
    EXPECT_EQ(verdicts[1].message, "a is 2 (most nodes: 1)");
    EXPECT_EQ(verdicts[2].message, "b is absent (most nodes: 1)");
    EXPECT_EQ(verdicts[3].message, "c is 1 (most nodes: absent)");
    const auto tie = judge_by_majority({{2, {{"a", "1"}}}, {2, {{"a", "2"}}}}, 4);
    EXPECT_THAT(with_status(tie, Status::unknown), ElementsAre(0, 1));
}

TEST(Folding, KeepsEveryResultOfEveryNodeAndJoinsTheEqual) {
    EXPECT_TRUE(rc::check([] {
        Survey survey;
        std::multiset<std::string> given;
        const auto describe = [](const NodeResult& result) {
            return fmt::format("{} {} {}", result.line, name_of(result.verdict.status),
                               result.verdict.message);
        };
        const Words stems{"nid000", "n", "n0", "r1n", "10-0-0-", "gpu.a"};
        for (const std::size_t id : some_of(120, 30)) {
            const std::string node = stems[id % stems.size()] + std::to_string(id / stems.size());
            for (const std::size_t line : some_of(4, 4)) {
                const NodeResult result{"check",
                                        static_cast<int>(line),
                                        {static_cast<Status>(below(5)), std::to_string(below(2))}};
                survey[node].results.push_back(result);
                given.insert(node + " " + describe(result));
            }
        }
        std::multiset<std::string> found;
        std::set<std::string> lines;
        for (const auto& [result, nodes] : fold_results(survey)) {
            RC_ASSERT(lines.insert(describe(result)).second);
            for (const std::string& node : nodes) {
                found.insert(node + " " + describe(result));
            }
        }
        RC_ASSERT(found == given);

        Words nodes{"login"};
        for (const auto& entry : survey) {
            nodes.push_back(entry.first);
        }
        const Words again = cli::hosts_named(cli::fold_hosts(nodes));
        RC_ASSERT(std::is_permutation(nodes.begin(), nodes.end(), again.begin(), again.end()));
    }));
}

TEST(ClusterConfig, GivesEachFabricItsLimitsAndBringsInWhatIsNeeded) {
    const ClusterConfig config = read_cluster_config(R"(<cluster><test><imb_pingpong_intel_mpi>
        <fabric><device>ib</device><bandwidth>620</bandwidth></fabric>
        <fabric><device>sock</device><Latency_Deviation> 2.5 </Latency_Deviation></fabric>
        <iterations>7</iterations></imb_pingpong_intel_mpi></test>
        <global_configuration><network><fabric name="IB" enabled="off">
        <device options="-genv A b">rdssm</device></fabric></network></global_configuration>
        </cluster>)",
                                                     "f");
    Words checks;
    for (const CrossCheck& check : config.checks) {
        checks.push_back(fmt::format("{} {} {} {} {} {}", check.name, check.implied,
                                     check.iterations, check.bandwidth.bound.value_or(0),
                                     check.latency.deviation.value_or(0),
                                     join(check.environment, " ")));
    }
    EXPECT_THAT(checks, ElementsAre("ping true 100 0 0 ", "intel_mpi_rt_internode true 100 0 0 ",
                                    "imb_pingpong_intel_mpi false 7 620 0 I_MPI_DEVICE=rdssm A=b",
                                    "imb_pingpong_intel_mpi false 7 0 2.5 I_MPI_DEVICE=sock"));
    EXPECT_TRUE(config.plan.spans_nodes);
    EXPECT_THAT(config.plan.notes.at(0).describe(), HasSubstr("f:3: <device> \"sock\" only sets"));
}

TEST(ClusterConfig, AnswersAnyTreeWithChecksOrFaults) {
    const Words tags{
        "test",     "fabric",        "device",         "ping",    "global_configuration",
        "network",  "deviation",     "disk_bandwidth", "options", "imb_pingpong_intel_mpi",
        "nodefile", "include_module"};
    const Words texts{"", "", "3", "ping", "-s", "-1", "/x", "'"};
    const std::function<std::string(int)> tree = [&](int depth) {
        std::string text = texts[below(depth == 0 ? texts.size() : 2)];
        for (std::size_t left = depth == 0 ? 0 : below(4); left > 0; --left) {
            text += fmt::format("<{0}>{1}</{0}>", tags[below(tags.size())],
                                tree(static_cast<int>(below(depth))));
        }
        return text;
    };
    EXPECT_TRUE(rc::check([&] {
        const Plan plan = read_cluster_checker("<cluster>" + tree(4) + "</cluster>", "f");
        RC_ASSERT(plan.total >= 2U);
        for (const Remark& fault : plan.faults) {
            RC_ASSERT(fault.describe().starts_with("f:1: "));
        }
    }));
}

}  // namespace
}  // namespace cairn::testing
