// SPDX-License-Identifier: GPL-2.0-or-later
#include <rapidcheck.h>

#include <numeric>
#include <random>
#include <set>

#include "../testing.hpp"
#include "common/lua.hpp"
#include "placement/chooser.hpp"
#include "placement/curves.hpp"
#include "placement/replay.hpp"

namespace cairn::testing {
namespace {

using namespace std::chrono_literals;
using namespace placement;
using ::testing::ElementsAre;
using ::testing::StartsWith;

TEST(Lua, CallsFunctionsOfAFileAsPeopleSaveIt) {
    LuaScript script{
        "\xEF\xBB\xBF#!/usr/bin/lua\r\ndepth = 3\r\n"
        "function f(job, now)\r\n return job.name:match('^c(%d+)-(%d+)$') + now + 0.5 end\r\n"
        "function g() return {} end",
        "p.lua"};
    EXPECT_THAT(script.globals(), ElementsAre("depth", "f", "g"));
    EXPECT_EQ(script.global("depth"), LuaValue{3});
    EXPECT_FALSE(script.has_function("depth"));
    EXPECT_EQ(script.call("f", {LuaRecord{{"name", "c12-0"}}, LuaValue{30}}), LuaValue{42.5});
    EXPECT_THAT(error_of([&] { script.call("f", {}); }), StartsWith("p.lua:4: attempt to index"));
    EXPECT_EQ(error_of([&] { script.call("g", {}); }), "p.lua:5: g returned a table");
}

TEST(Lua, NothingEscapesTheBudget) {
    const std::vector<std::pair<std::string, std::string>> faults{
        {"while true do end", "the script ran for more than 100000 instructions"},
        {"while true do pcall(function() while true do end end) end", "the script ran for more"},
        {"local t = {} for i = 1, 1e4 do t[i] = ('x'):rep(1e4) .. i end", "the script needs more"},
        {"local s = 'x' while true do s = s .. s end", "the script needs more than 1024 KiB"},
        {"string.rep('', 1 << 60)", "rep is asked for too much work"},
        {"local s = ('a'):rep(60) s:find(('a-'):rep(20) .. 'b')", "find is asked for too much"},
        {"table.move({}, 1, 1 << 60, 2)", "move is asked for too much work"},
        {"setmetatable({}, {__gc = f})", "attempt to call a nil value"},
        {"xpcall(f, f)", "attempt to call a nil value"},
        {"io.open('/')", "attempt to index a nil value"},
        {"require 'os'", "attempt to call a nil value"},
        {"error({})", "the script raised an error that is not text"},
        {"x = = 1", "unexpected symbol"}};
    for (const auto& fault : faults) {
        EXPECT_THAT(error_of<ConfigError>([&] {
                        LuaScript{"\nfunction f() " + fault.first + " end", "p.lua",
                                  LuaBudget{.memory = 1 << 20, .instructions = 100'000}}
                            .call("f", {});
                    }),
                    StartsWith("p.lua:2: " + fault.second));
    }
    EXPECT_THAT(error_of([] { LuaScript{"\x1bLua", "p.lua"}; }), StartsWith("p.lua: attempt to"));
}

TEST(Lua, CallsShareABudgetUntilItIsRefilled) {
    LuaScript script{"function f() for i = 1, 600 do end end", "p.lua", {.instructions = 1000}};
    script.call("f", {});
    EXPECT_THROW(script.call("f", {}), ConfigError);
    script.refill();
    EXPECT_EQ(script.call("f", {}), LuaValue{});
    EXPECT_EQ(error_of([] {
                  LuaScript{"s = ('a'):rep(999) while true do s:find('.-b') end", "p.lua",
                            LuaBudget{.time = 20ms}};
              }),
              "p.lua:1: the script ran for more than 20 ms");
}

/// NIDs rise along Z first.
Geometry box(const Point& size, int per_router = 1, bool wraps = true) {
    Geometry geometry{.shape = {Axis{size[0], wraps}, Axis{size[1], wraps}, Axis{size[2], wraps}}};
    for (int nid = 0; nid < size[0] * size[1] * size[2] * per_router; ++nid) {
        const int router = nid / per_router;
        const Point at{router / size[2] / size[1], router / size[2] % size[1], router % size[2]};
        geometry.nodes.push_back({static_cast<Nid>(nid), at});
    }
    return geometry;
}

/// Of any shape, with holes.
Geometry any_machine() {
    const auto length = rc::gen::resize(100, rc::gen::inRange(1, 9));
    Geometry geometry = box({*length, *length, *length}, *rc::gen::element(1, 2));
    for (Axis& axis : geometry.shape) {
        axis.wraps = *rc::gen::arbitrary<bool>();
    }
    std::mt19937 random{*rc::gen::arbitrary<unsigned>()};
    std::erase_if(geometry.nodes,
                  [&](const Node& node) { return node.nid > 0 && random() % 8 == 0; });
    return geometry;
}

Places first_places(std::size_t count) {
    Places places(count);
    std::iota(places.begin(), places.end(), 0);
    return places;
}

double hops_of(const Geometry& geometry, const Places& places) {
    std::vector<Point> points;
    for (const Place place : places) {
        points.push_back(geometry.nodes[place].at);
    }
    return mean_hops(geometry.shape, points);
}

std::vector<int> jumps(const Geometry& geometry) {
    std::vector<int> all;
    for (std::size_t next = 1; next < geometry.nodes.size(); ++next) {
        all.push_back(hops(geometry.shape, geometry.nodes[next - 1].at, geometry.nodes[next].at));
    }
    return all;
}

TEST(Geometry, MeanHopsAreThoseOfAllPairs) {
    EXPECT_DOUBLE_EQ(hops_of(box({8, 1, 1}), {0, 1, 7}), 4.0 / 3);
    EXPECT_DOUBLE_EQ(hops_of(box({8, 1, 1}, 1, false), {0, 1, 7}), 14.0 / 3);
    EXPECT_TRUE(rc::check([] {
        const Geometry geometry = any_machine();
        std::vector<Point> points = geometry.points();
        points.resize(std::min<std::size_t>(points.size(), 40));
        points.push_back(geometry.nodes.back().at);
        double total = 0;
        for (const Point& from : points) {
            for (const Point& to : points) {
                total += hops(geometry.shape, from, to);
            }
        }
        const auto pairs = static_cast<double>(points.size() * (points.size() - 1));
        RC_ASSERT(mean_hops(geometry.shape, points) == total / pairs);
    }));
}

TEST(Geometry, ServiceNodesAndPulledBladesAreHoles) {
    const auto read = [](std::string_view text) {
        return make_geometry(basil::parse_topology(text, "f"), "f");
    };
    const Geometry geometry =
        read("nid,x,y,z,type\n0,0,0,0,Service\n1,,,,compute\n2,0,11,15,compute\n");
    EXPECT_EQ(to_string(geometry.shape), "1x12x16");
    EXPECT_THAT(geometry.points(), ElementsAre(Point{0, 11, 15}));
    EXPECT_EQ(error_of([&] { read("1 0 1024 0"); }),
              "f: axis y has 1025 positions, and placement allows 1024");
}

TEST(Curves, HilbertHasSlurmsRanks) {
    EXPECT_EQ(hilbert_rank({1, 0, 0}, 5), 3);
    EXPECT_EQ(hilbert_rank({0, 1, 0}, 5), 1);
    EXPECT_EQ(hilbert_rank({0, 0, 1}, 5), 7);
    EXPECT_EQ(hilbert_rank({15, 9, 11}, 5), 2787);
}

TEST(Curves, EachStepInABoxIsOneHop) {
    for (const Point& size : {Point{1, 12, 16}, {16, 6, 1}, {5, 7, 3}, {2, 1, 37}, {9, 4, 10}}) {
        Geometry geometry = box(size, 1, false);
        sort_along_curve(geometry);
        EXPECT_THAT(jumps(geometry), ::testing::Each(1)) << to_string(geometry.shape);
    }
}

TEST(Curves, AnEmptyPlaneIsPassedAtTheEndsAndHolesCostShortJumps) {
    Geometry geometry = box({12, 6, 1});
    std::erase_if(geometry.nodes, [](const Node& node) { return node.at[0] / 3 == 1; });
    sort_along_curve(geometry);
    EXPECT_THAT(jumps(geometry), ::testing::Each(1));
    geometry = box({7, 6, 5});
    std::erase_if(geometry.nodes, [](const Node& node) { return node.nid % 13 == 5; });
    sort_along_curve(geometry);
    EXPECT_THAT(jumps(geometry), ::testing::Each(::testing::Le(2)));
}

TEST(Choosers, ConsecutiveIsBestFit) {
    const auto chooser = consecutive_chooser();
    const Places free{0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 13};
    EXPECT_THAT(chooser->choose(free, {}, 2), ElementsAre(5, 6));
    EXPECT_THAT(chooser->choose(free, {}, 3), ElementsAre(11, 12, 13));
    EXPECT_THAT(chooser->choose(free, {}, 5), ElementsAre(0, 1, 2, 3, 5));
    EXPECT_THAT(chooser->choose(free, Places{7}, 3), ElementsAre(6, 8, 9));
    EXPECT_EQ(error_of([&] { return chooser->choose(free, {}, 12); }),
              "12 nodes are wanted, and 11 are free");
}

TEST(Choosers, CompactUsesTheWrapAndGathersRoundHeldNodes) {
    const Places free{0, 1, 5, 8, 9, 10, 14, 15};
    EXPECT_THAT(compact_chooser(box({16, 1, 1}))->choose(free, Places{2}, 4),
                ElementsAre(0, 1, 14, 15));
    EXPECT_THAT(compact_chooser(box({16, 1, 1}, 1, false))->choose(free, Places{11}, 3),
                ElementsAre(8, 9, 10));
    // Large enough to be sampled. A cube of 6x6x6 has 5.86 hops.
    Geometry geometry = box({16, 10, 12});
    sort_along_curve(geometry);
    EXPECT_LT(hops_of(geometry, compact_chooser(geometry)->choose(first_places(1920), {}, 216)),
              5.86);
}

/// Splits `size` places into free, held and busy ones, and checks the choice among them.
void check_any_choice(const Chooser& chooser, std::size_t size) {
    std::mt19937 random{*rc::gen::arbitrary<unsigned>()};
    const bool holds = *rc::gen::arbitrary<bool>();
    Places free;
    Places held;
    for (const Place place : first_places(size)) {
        if (random() % 3 > 0) {
            (holds && random() % 9 == 0 ? held : free).push_back(place);
        }
    }
    const std::size_t count = random() % (free.size() + 1);
    const Places chosen = chooser.choose(free, held, count);
    RC_ASSERT(chosen.size() == count);
    RC_ASSERT(std::is_sorted(chosen.begin(), chosen.end()));
    RC_ASSERT(std::includes(free.begin(), free.end(), chosen.begin(), chosen.end()));
}

TEST(Choosers, GiveTheRightNumberOfFreeNodes) {
    EXPECT_TRUE(rc::check([] {
        Geometry geometry = any_machine();
        const std::size_t size = geometry.nodes.size();
        sort_along_curve(geometry);
        RC_ASSERT(geometry.nodes.size() == size);
        check_any_choice(*compact_chooser(geometry), size);
        check_any_choice(*consecutive_chooser(), size);
    }));
}

TEST(Replay, WeighsByNodeSecondsAndGivesNoNodeTwice) {
    const std::vector<TimedJob> few{{10, 11, 8}, {0, 10, 2}, {0, 5, 1}};
    EXPECT_DOUBLE_EQ(replay(box({8, 1, 1}), few, Method::nid).mean_hops,
                     (20 * 1 + 8 * 16.0 / 7) / 28);
    EXPECT_THROW(replay(box({7, 1, 1}), few, Method::nid), Error);

    std::vector<TimedJob> jobs;
    for (std::int64_t start = 0; start < 200; ++start) {
        jobs.push_back(
            {start, start + 1 + start * 7 % 6, static_cast<std::size_t>(start * 11 % 31)});
    }
    const Geometry palu = box({1, 6, 16}, 2);
    std::vector<std::int64_t> busy_until(palu.nodes.size());
    const Replay own = replay(palu, jobs, parse_method("Cairn"), [&](auto job, const auto& nids) {
        EXPECT_EQ(nids.size(), jobs[job].size);
        for (const Nid nid : nids) {
            EXPECT_LE(std::exchange(busy_until[nid], jobs[job].end), jobs[job].start);
        }
    });
    EXPECT_LT(own.mean_hops, 0.95 * replay(palu, jobs, Method::hilbert).mean_hops);
    EXPECT_LT(own.mean_hops, 0.88 * replay(palu, jobs, Method::nid).mean_hops);
}

}  // namespace
}  // namespace cairn::testing
