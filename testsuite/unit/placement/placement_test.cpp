// SPDX-License-Identifier: GPL-2.0-or-later
#include "../testing.hpp"
#include "common/lua.hpp"

namespace cairn::testing {
namespace {

using namespace std::chrono_literals;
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

}  // namespace
}  // namespace cairn::testing
