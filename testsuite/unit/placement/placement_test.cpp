// SPDX-License-Identifier: GPL-2.0-or-later
#include <rapidcheck.h>

#include <bit>
#include <numeric>
#include <random>
#include <set>

#include "../testing.hpp"
#include "common/file.hpp"
#include "common/lua.hpp"
#include "common/text.hpp"
#include "placement/arrangement.hpp"
#include "placement/chooser.hpp"
#include "placement/curves.hpp"
#include "placement/layout.hpp"
#include "placement/replay.hpp"
#include "placement/spans.hpp"

namespace cairn::testing {
namespace {

using namespace std::chrono_literals;
using namespace placement;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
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

TEST(Lua, EverydayPatternsAreWithinTheBudget) {
    LuaScript script{
        "function f(name) return name:match('^([a-z0-9_-]+)%-([a-f+-]+)%.?x?$') == nil end",
        "p.lua",
        {}};
    EXPECT_EQ(script.call("f", {LuaValue{std::string(1024, 'a')}}), LuaValue{true});
}

TEST(Lua, NothingEscapesTheBudget) {
    const std::vector<std::pair<std::string, std::string>> faults{
        {"while true do end", "the script ran for more than 100000 instructions"},
        {"while true do pcall(function() while true do end end) end", "the script ran for more"},
        {"local t = {} for i = 1, 1e4 do t[i] = ('x'):rep(1e4) .. i end", "the script needs more"},
        {"local s = 'x' while true do s = s .. s end", "the script needs more than 1024 KiB"},
        {"string.rep('', 1 << 60)", "rep is asked for too much work"},
        {"local s = ('a'):rep(60) s:find(('a-'):rep(20) .. 'b')", "find is asked for too much"},
        {"local s = ('a'):rep(60) s:find('^' .. ('a?'):rep(40) .. 'b')",
         "find is asked for too much"},
        {"local s = ('a'):rep(60) s:find('%b[]' .. ('a-'):rep(20) .. '[b]')",
         "find is asked for too"},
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

TEST(Choosers, CompactNarrowsALargeMachineAndBeatsBestFit) {
    Geometry geometry = box({20, 14, 16}, 2);
    sort_along_curve(geometry);
    const auto chooser = compact_chooser(geometry);
    const Places all = first_places(geometry.nodes.size());
    EXPECT_TRUE(rc::check([&] { check_any_choice(*chooser, all.size()); }));
    for (const std::size_t count : {1, 2, 7, 95, 96, 601, 4000, 8359, 8865, 8959}) {
        const Places chosen = chooser->choose(all, {}, count);
        EXPECT_EQ(std::set(chosen.begin(), chosen.end()).size(), count);
        EXPECT_LE(hops_of(geometry, chosen), 1.001 * hops_of(geometry, first_places(count)))
            << count;
    }
}

/// Leaves of `width` nodes, `fan` of them under each switch of level 1, and a root.
std::vector<Switch> tree(Place width, Place fan, Place groups) {
    std::vector<Switch> switches;
    const Places all = first_places(std::size_t{width} * fan * groups);
    int level = 0;
    for (const Place size : {width, width * fan, width * fan * groups}) {
        for (auto first = all.begin(); first != all.end(); first += size) {
            switches.push_back({level, {first, first + size}});
        }
        ++level;
    }
    return switches;
}

TEST(Switches, LeavesComeFirstInATreeAndGroupsInADragonfly) {
    // Free on each leaf: 3 1 1 | 3 0 0 | 2 0 0
    const Places free{0, 1, 2, 4, 8, 12, 13, 14, 24, 25};
    const auto in_tree = switch_chooser(tree(4, 3, 3), false);
    EXPECT_THAT(in_tree->choose(free, {}, 2), ElementsAre(24, 25));
    EXPECT_THAT(in_tree->choose(free, {}, 4), ElementsAre(0, 1, 2, 4));
    EXPECT_THAT(in_tree->choose(free, {}, 5), ElementsAre(0, 1, 2, 24, 25));
    EXPECT_THAT(in_tree->choose(free, Places{15}, 2), ElementsAre(12, 13));
    EXPECT_THAT(switch_chooser(tree(4, 3, 3), true)->choose(free, {}, 5),
                ElementsAre(0, 1, 2, 4, 8));
    const std::vector<Switch> islands{{0, {0, 1}}, {0, {2, 3}}};
    EXPECT_THAT(switch_chooser(islands, false)->choose(first_places(5), {}, 3), ElementsAre());
}

TEST(Switches, NoChoiceSpansFewer) {
    EXPECT_TRUE(rc::check([] {
        const bool dragonfly = *rc::gen::arbitrary<bool>();
        const auto chooser = switch_chooser(tree(4, 2, 4), dragonfly);
        check_any_choice(*chooser, 32);
        std::mt19937 random{*rc::gen::arbitrary<unsigned>()};
        const Place held = random() % 32;
        Places free = first_places(32);
        std::erase_if(free, [&](Place place) { return place == held || random() % 2 == 0; });
        const std::size_t count = random() % (free.size() + 1);
        const auto bit_of = [&](Place place) { return 1U << place / (dragonfly ? 8 : 4); };
        unsigned spanned = bit_of(held);
        for (const Place place : chooser->choose(free, Places{held}, count)) {
            spanned |= bit_of(place);
        }
        for (unsigned some = 0; some < 256; ++some) {
            const auto room = std::count_if(
                free.begin(), free.end(), [&](Place place) { return (some & bit_of(place)) != 0; });
            const bool fits = (some & bit_of(held)) != 0 && std::cmp_greater_equal(room, count);
            RC_ASSERT(!fits || std::popcount(some) >= std::popcount(spanned));
        }
    }));
}

TEST(Switches, SpansCountANodeOnceAtEachLevel) {
    const std::string listing =
        "SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1-2]\nSwitchName=b Level=0 Nodes=n[3-5]\n"
        "SwitchName=s Level=1 Nodes=n[1-5] Switches=a,b\nSwitchName=t Level=1 Nodes=n[1-5]\n";
    const Span span = SwitchLevel{listing, 0}.span_of({"n2", "n3", "n4", "login"});
    EXPECT_EQ(span.used, 2);
    EXPECT_EQ(span.fewest, 1);
    EXPECT_EQ((SwitchLevel{listing, 1}.size()), 1);
}

TEST(Switches, TheLimitIsForAllListsOfALevel) {
    const std::string twins = "Level=0 Nodes=n[1-5]\nLevel=0 Nodes=n[1-5]\n";
    EXPECT_EQ((SwitchLevel{twins, 0, 5}.size()), 1);
    EXPECT_THAT(error_of([&] {
                    SwitchLevel{twins + "Level=0 Nodes=m[1-4]", 0, 8};
                }),
                "the switches of level 0 list more than 8 nodes");
}

TEST(Hosts, ShortListsCannotTakeMuchMemory) {
    EXPECT_EQ(expand_hosts(std::string(251, 'n') + "[1][2]").front().size(), 253);
    EXPECT_EQ(error_of([] { expand_hosts(std::string(252, 'n') + "[1][2]"); }),
              "a node's name has at most 253 letters");
    EXPECT_EQ(error_of([] { expand_hosts(std::string(240, 'n') + "[0-499][0-499]"); }),
              "the list's names have more than 32000000 letters");
}

TEST(Hosts, ListsExpandInTheOrderWritten) {
    EXPECT_THAT(expand_hosts("cn[10,08-09] r[1-2]n[3],7-8"),
                ElementsAre("cn10", "cn08", "cn09", "r1n3", "r2n3", "7", "8"));
    EXPECT_THAT(error_of([] { expand_hosts("cn[1-2"); }), HasSubstr("without its mate"));
    EXPECT_EQ(error_of([] { expand_hosts("a[0-999]b[0-999]", 50); }),
              "the list has more than 50 nodes");
    EXPECT_TRUE(rc::check([] {
        auto nids = *rc::gen::unique<std::vector<Nid>>(rc::gen::inRange<Nid>(0, 200));
        std::sort(nids.begin(), nids.end());
        std::vector<std::string> names(nids.size());
        std::transform(nids.begin(), nids.end(), names.begin(), nid_name);
        RC_ASSERT(expand_hosts(format_nid_hosts(nids)) == names);
        const auto noise =
            *rc::gen::container<std::string>(rc::gen::elementOf(std::string{"a1[]-, "}));
        std::vector<std::string> any;
        error_of<UsageError>([&] { any = expand_hosts(noise, 99); });
        RC_ASSERT(any.size() <= 99U && join(any, "").find('[') == std::string::npos);
    }));
}

/// The order of five nodes, of which the first four of a 2x3 mesh have coordinates, or the error.
std::string order_of(const std::string& setting, std::string_view file = "") {
    const ScratchFolder folder{"cairn-test"};
    const std::string path = folder.path() + "/f";
    write_file_atomically(path, file);
    Sources sources{box({2, 3, 1}), [] { return std::vector<Nid>{3, 9, 1}; }};
    sources.geometry->nodes[2].cname = "top";
    std::string text;
    try {
        const Config config = Config::parse(
            "[placement]\nprefix = CN\n" + setting + (setting.ends_with(':') ? path : ""), "c");
        const Layout layout = lay_out({"login", "cn03", "Top", "cn01", "cn00"},
                                      read_settings(config).value_or(Settings{}), sources);
        for (const Host& host : layout.hosts) {
            text += (text.empty() ? "" : " ") + host.name;
        }
    } catch (const UsageError& error) {
        text = error.what();
    }
    return text.starts_with(path) ? text.substr(path.size() - 1) : text;
}

TEST(Orderings, AreChosenByName) {
    EXPECT_EQ(order_of("order = NID"), "cn00 cn01 Top cn03 login");
    EXPECT_EQ(order_of("order = alps"), "cn03 cn01 cn00 Top login");
    EXPECT_EQ(order_of("order = hilbert"), "cn00 cn01 cn03 Top login");
    EXPECT_EQ(order_of(""), order_of("order = curve"));
    EXPECT_EQ(
        order_of("order = file:", "\xEF\xBB\xBF# cairn-order 1\r\n\r\n LOGIN # c\r\ncn[3,5],2"),
        "login cn03 Top cn00 cn01");
    EXPECT_EQ(
        order_of("order = lua:", "function rank(n, m) return (1 << 60) - n.y * m.x - n.x end"),
        "Top cn01 cn03 cn00 login");
}

TEST(Orderings, FaultsNameTheLineAndCause) {
    EXPECT_THAT(order_of("order = hilbret"), HasSubstr("did you mean \"hilbert\"?"));
    EXPECT_EQ(order_of("order = lua:f"),
              "c:3: order: \"lua:f\" is not an ordering with an absolute path");
    EXPECT_EQ(order_of("mesh = w"), "c:3: mesh: \"w\" is not none, or a list of x, y and z");
    EXPECT_EQ(order_of("order = file:", "cn01\ncn7"), "f:2: there is no node \"cn7\"");
    EXPECT_EQ(order_of("order = file:", "cn01\n1"), "f:2: \"1\" is listed twice, first on line 1");
    EXPECT_EQ(order_of("order = file:", "# none"), "f: the file lists no nodes");
    EXPECT_THAT(order_of("order = file:", "# cairn-order 2"), StartsWith("f:1: this Cairn reads"));
    EXPECT_EQ(order_of("order = lua:", "\nfunction rank() return 0/0 end"),
              "f:2: rank returned no number for cn00");
    EXPECT_EQ(order_of("order = lua:"), "f: there is no function rank");
}

TEST(Arrangements, ComeBackAsTheyWereWritten) {
    Geometry mesh = box({2, 3, 1});
    mesh.nodes[2].cname = "top";
    const Settings settings{
        .order = parse_ordering("nid"), .mesh = {false, true, false}, .prefix = "cn"};
    Arrangement written{lay_out({"log\tin", "cn03", "Top"}, settings, {mesh}),
                        Settings::Choice::consecutive};
    written.layout.ordering = parse_ordering("lua:/a\n%b");
    const std::string text = format_arrangement(written);
    const auto [layout, choose] = parse_arrangement(text, "f");
    EXPECT_EQ(choose, Settings::Choice::consecutive);
    EXPECT_EQ(layout.ordering.path, "/a\n%b");
    EXPECT_FALSE(layout.geometry().shape[1].wraps);
    EXPECT_EQ(layout.geometry().points(), written.layout.geometry().points());
    EXPECT_EQ(layout.hosts.back().name, "log\tin");
    EXPECT_EQ(format_arrangement({layout, choose}), text);
    EXPECT_EQ(format_arrangement(parse_arrangement("\tnid\nn\t\t", "f")), "\tnid\nn\t\t");
}

TEST(Arrangements, APointOutsideTheShapeIsRefused) {
    const auto fault = [](const std::string& text) {
        return error_of([&] { parse_arrangement(text, "f"); });
    };
    EXPECT_EQ(fault("0\tnid\t2\t1\t1\t1\t1\t1\nn\t1\t\t2\t0\t0"), "f:2: damaged record");
    EXPECT_EQ(fault("0\tnid\nn\t1\t\t0\t0\t0"), "f:2: damaged record");
    EXPECT_EQ(fault("0\tnid\t0\t1\t1\t1\t1\t1"), "f:1: damaged record");
    EXPECT_EQ(fault("3\tnid"), "f:1: damaged record");
    EXPECT_EQ(fault(""), "f:1: damaged record");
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
