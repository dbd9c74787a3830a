// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/lua.hpp"

#include <fmt/core.h>
#include <lua.hpp>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

constexpr int instructions_per_hook = 100;
constexpr std::size_t longest_string = (std::size_t{64} << 10) + 64;  // With Lua's header.
constexpr std::string_view script_chunk = "=script";

/// Lua counts no instructions inside a library function, a finalizer, or xpcall's handler after an
/// error in a hook. So each of those is either bounded here or taken away.
constexpr std::string_view prelude = R"lua(
local error, tostring, type, rawlen, gsub = error, tostring, type, rawlen, string.gsub
local function bound(library, name, most, work)
  local inner = library[name]
  library[name] = function(...)
    if work(...) > most then error(name .. " is asked for too much work", 0) end
    return inner(...)
  end
end
local find, byte = string.find, string.byte
local function count(text, class) local _, found = gsub(text, class, "") return found end
local function escape(letter) return find("b123456789", letter, 1, true) and "*" or "x" end
-- The most steps of a match: each repeat, and a start that is not anchored, may end at any place of
-- the text, and each option doubles the ways.
local function matching(text, pattern, has_no_anchors)
  if text == nil or pattern == nil then return 0 end
  local size, bare = #tostring(text), gsub(pattern, "%%(.)", escape)
  if #bare < 1000 and not find(pattern, "%b", 1, true) then bare = gsub(bare, "%[%^?.[^%]]*%]", "x") end
  local steps = (#tostring(pattern) + 1.0) * 2 ^ count(bare, "%?")
  local starts = byte(bare) == byte("^") and not has_no_anchors and 0 or 1
  for choice = 1, count(bare, "[-+*]") + starts do steps = steps * (size + choice) / choice end
  return steps
end
local function length(list) return type(list) == "table" and rawlen(list) or 0 end
for _, name in ipairs{"match", "gmatch", "gsub"} do
  bound(string, name, 1e8, function(text, pattern) return matching(text, pattern, name == "gmatch") end)
end
bound(string, "find", 1e8, function(text, pattern, _, plain)
  return plain and 0 or matching(text, pattern)
end)
bound(string, "rep", 65536, function(_, count) return (count or 0) + 0 end)
bound(table, "insert", 1e7, length)
bound(table, "remove", 1e7, length)
bound(table, "move", 1e7, function(_, first, last) return (last or 0) + 0.0 - (first or 0) end)
bound(table, "unpack", 1e4, function(list, first, last)
  return (last or length(list)) + 0.0 - (first or 1)
end)
local sort = table.sort
function table.sort(list, less)
  sort(list, function(a, b) if less then return less(a, b) end return a < b end)
end
math.randomseed(0)
collectgarbage, dofile, getmetatable, load, loadfile, print = nil
setmetatable, warn, xpcall, string.dump = nil
)lua";

std::chrono::nanoseconds thread_time() {
    timespec now{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

void push(lua_State* state, const LuaValue& value) {
    if (const auto* truth = std::get_if<bool>(&value)) {
        lua_pushboolean(state, *truth ? 1 : 0);
    } else if (const auto* whole = std::get_if<std::int64_t>(&value)) {
        lua_pushinteger(state, *whole);
    } else if (const auto* real = std::get_if<double>(&value)) {
        lua_pushnumber(state, *real);
    } else if (const auto* text = std::get_if<std::string>(&value)) {
        lua_pushlstring(state, text->data(), text->size());
    } else {
        lua_pushnil(state);
    }
}

void push(lua_State* state, const LuaRecord& record) {
    lua_createtable(state, 0, static_cast<int>(record.size()));
    for (const auto& [key, value] : record) {
        push(state, value);
        lua_setfield(state, -2, key);
    }
}

/// The value on top of the stack, unless it is a table or a function.
std::optional<LuaValue> top_value(lua_State* state) {
    switch (lua_type(state, -1)) {
        case LUA_TNIL:
            return LuaValue{};
        case LUA_TBOOLEAN:
            return lua_toboolean(state, -1) != 0;
        case LUA_TNUMBER:
            return lua_isinteger(state, -1) != 0 ? LuaValue{std::int64_t{lua_tointeger(state, -1)}}
                                                 : LuaValue{lua_tonumber(state, -1)};
        case LUA_TSTRING:
            return std::string{lua_tostring(state, -1), lua_rawlen(state, -1)};
        default:
            return std::nullopt;
    }
}

}  // namespace

struct LuaScript::Machine {
    using Clock = std::chrono::steady_clock;
    struct Close {
        void operator()(lua_State* state) const noexcept { lua_close(state); }
    };

    std::string file;
    LuaBudget budget;
    std::size_t memory_used = 0;
    std::int64_t instructions_left = 0;
    /// Reading the CPU clock is a system call, so a quick script never does.
    Clock::time_point next_reading;
    std::optional<std::chrono::nanoseconds> first_reading;
    bool out_of_time = false;
    int error_line = 0;
    std::vector<std::string> own_globals;
    std::unique_ptr<lua_State, Close> lua;

    static Machine& of(lua_State* state) {
        void* machine = nullptr;
        lua_getallocf(state, &machine);
        return *static_cast<Machine*>(machine);
    }

    /// For a new block, `old_size` is the type of the object.
    static void* allocate(void* owner, void* block, std::size_t old_size, std::size_t new_size) {
        Machine& self = *static_cast<Machine*>(owner);
        const std::size_t others = self.memory_used - (block == nullptr ? 0 : old_size);
        void* moved = nullptr;
        if (new_size == 0) {
            std::free(block);
        } else {
            const bool is_string = block == nullptr && old_size == LUA_TSTRING;
            if (new_size > (is_string ? longest_string : self.budget.memory) ||
                others + new_size > self.budget.memory ||
                (moved = std::realloc(block, new_size)) == nullptr) {
                return nullptr;
            }
        }
        self.memory_used = others + new_size;
        return moved;
    }

    /// Once the budget is spent, every instruction fails, so pcall gains the script nothing.
    static void count(lua_State* state, lua_Debug* /*where*/) {
        Machine& self = of(state);
        self.instructions_left -= instructions_per_hook;
        if (const auto now = Clock::now(); now >= self.next_reading) {
            const auto reading = thread_time();
            self.first_reading = self.first_reading.value_or(reading);
            self.out_of_time = reading - *self.first_reading > self.budget.time;
            self.next_reading = now + std::chrono::milliseconds{1};
        }
        if (self.out_of_time || self.instructions_left < 0) {
            lua_sethook(state, count, LUA_MASKCOUNT, 1);
            lua_pushnil(state);
            lua_error(state);
        }
    }

    static int note_line(lua_State* state) {
        lua_Debug frame{};
        for (int level = 0; lua_getstack(state, level, &frame) != 0; ++level) {
            if (lua_getinfo(state, "Sl", &frame) != 0 && frame.source == script_chunk) {
                of(state).error_line = frame.currentline;
                break;
            }
        }
        return 1;
    }

    /// Runs `body`, and leaves the one value that it pushes on top of the stack. Lua's errors jump
    /// out of `body`, so it must hold nothing that has a destructor.
    template <typename Body>
    void protect(Body body, const char* function = nullptr) {
        lua_State* const state = lua.get();
        lua_settop(state, 0);
        error_line = 0;
        lua_pushcfunction(state, note_line);
        lua_pushcfunction(state, [](lua_State* inner) {
            (*static_cast<Body*>(lua_touserdata(inner, 1)))(inner);
            return 1;
        });
        lua_pushlightuserdata(state, &body);
        if (const int status = lua_pcall(state, 1, 1, 1); status != LUA_OK) {
            fail(status, function);
        }
    }

    [[noreturn]] void fail(int status, const char* function) {
        lua_State* const state = lua.get();
        std::string cause = "the script raised an error that is not text";
        if (status == LUA_ERRMEM) {
            cause =
                fmt::format("the script needs more than {} KiB of memory, or a string over 64 KiB",
                            budget.memory >> 10);
        } else if (lua_type(state, -1) == LUA_TSTRING) {
            cause = lua_tostring(state, -1);
            const auto parts = split(cause, ':');
            if (parts.size() > 2 && (parts[0] == "script" || parts[0] == "prelude")) {
                if (parts[0] == "script") {
                    error_line = parse_integer<int>(parts[1]).value_or(error_line);
                }
                cause = std::string{trim(cause.substr(parts[0].size() + parts[1].size() + 2))};
            }
        } else if (out_of_time) {
            cause = "the script ran for more than " + format_duration(budget.time);
        } else if (instructions_left < 0) {
            cause =
                fmt::format("the script ran for more than {} instructions", budget.instructions);
        }
        const int line = error_line == 0 && function != nullptr ? line_of(function) : error_line;
        throw ConfigError{{file, line}, cause};
    }

    /// Allocates nothing, so it works when the memory is spent.
    int line_of(std::string_view function) {
        lua_State* const state = lua.get();
        lua_settop(state, 0);
        lua_pushglobaltable(state);
        for (lua_pushnil(state); lua_next(state, 1) != 0; lua_pop(state, 1)) {
            if (lua_type(state, -2) == LUA_TSTRING && lua_tostring(state, -2) == function &&
                lua_isfunction(state, -1)) {
                lua_Debug about{};
                lua_getinfo(state, ">S", &about);
                return about.source == script_chunk ? about.linedefined : 0;
            }
        }
        return 0;
    }

    void run(std::string_view source, std::string_view chunk) {
        protect([&](lua_State* state) {
            if (luaL_loadbufferx(state, source.data(), source.size(), chunk.data(), "t") !=
                LUA_OK) {
                lua_error(state);
            }
            lua_call(state, 0, 1);
        });
    }
};

std::optional<double> lua_number(const LuaValue& value) {
    if (const auto* whole = std::get_if<std::int64_t>(&value)) {
        return static_cast<double>(*whole);
    }
    const auto* real = std::get_if<double>(&value);
    return real == nullptr ? std::nullopt : std::optional{*real};
}

LuaScript::LuaScript(std::string_view source, std::string file, const LuaBudget& budget)
    : machine_{std::make_unique<Machine>(Machine{.file = std::move(file), .budget = budget})} {
    if (source.size() > largest_source) {
        throw ConfigError{{machine_->file}, "a Lua file holds at most 1 MiB"};
    }
    std::string text;
    for (const std::string_view line : split_lines(source, machine_->file)) {
        text.append(text.empty() && line.starts_with('#') ? "" : line).push_back('\n');
    }
    machine_->lua.reset(lua_newstate(Machine::allocate, machine_.get()));
    if (!machine_->lua) {
        throw Error{"cannot start Lua: out of memory"};
    }
    machine_->protect([](lua_State* state) {
        luaL_requiref(state, LUA_GNAME, luaopen_base, 1);
        luaL_requiref(state, LUA_STRLIBNAME, luaopen_string, 1);
        luaL_requiref(state, LUA_TABLIBNAME, luaopen_table, 1);
        luaL_requiref(state, LUA_MATHLIBNAME, luaopen_math, 1);
        luaL_requiref(state, LUA_UTF8LIBNAME, luaopen_utf8, 1);
    });
    machine_->run(prelude, "=prelude");
    machine_->own_globals = globals();
    refill();
    machine_->run(text, script_chunk);
    refill();
}

LuaScript LuaScript::load(const std::string& path, const LuaBudget& budget) {
    std::string source;
    try {
        source = read_file(path, largest_source);
    } catch (const Error& error) {
        throw UsageError{error.what()};
    }
    return {source, path, budget};
}

LuaScript::LuaScript(LuaScript&&) noexcept = default;
LuaScript& LuaScript::operator=(LuaScript&&) noexcept = default;
LuaScript::~LuaScript() = default;

void LuaScript::refill() {
    machine_->instructions_left = machine_->budget.instructions;
    machine_->next_reading = Machine::Clock::now() + std::chrono::milliseconds{1};
    machine_->first_reading.reset();
    machine_->out_of_time = false;
    lua_sethook(machine_->lua.get(), Machine::count, LUA_MASKCOUNT, instructions_per_hook);
}

std::vector<std::string> LuaScript::globals() {
    lua_State* const state = machine_->lua.get();
    const std::vector<std::string>& own = machine_->own_globals;
    std::vector<std::string> names;
    lua_settop(state, 0);
    lua_pushglobaltable(state);
    for (lua_pushnil(state); lua_next(state, 1) != 0; lua_pop(state, 1)) {
        if (lua_type(state, -2) == LUA_TSTRING &&
            !std::binary_search(own.begin(), own.end(), lua_tostring(state, -2))) {
            names.emplace_back(lua_tostring(state, -2));
        }
    }
    std::sort(names.begin(), names.end());
    return names;
}

bool LuaScript::has_function(const char* name) {
    machine_->protect([&](lua_State* state) { lua_getglobal(state, name); });
    return lua_isfunction(machine_->lua.get(), -1);
}

LuaValue LuaScript::global(const char* name) {
    machine_->protect([&](lua_State* state) { lua_getglobal(state, name); });
    if (auto value = top_value(machine_->lua.get())) {
        return *std::move(value);
    }
    refuse(name, fmt::format("{} is a {}", name, luaL_typename(machine_->lua.get(), -1)));
}

LuaValue LuaScript::call(const char* name, const std::vector<LuaArgument>& arguments) {
    const auto count = static_cast<int>(arguments.size());
    machine_->protect(
        [&](lua_State* state) {
            if (lua_getglobal(state, name) != LUA_TFUNCTION) {
                luaL_error(state, "there is no function %s", name);
            }
            luaL_checkstack(state, count + 2, nullptr);
            for (const LuaArgument& argument : arguments) {
                std::visit([&](const auto& value) { push(state, value); }, argument);
            }
            lua_call(state, count, 1);
        },
        name);
    if (auto value = top_value(machine_->lua.get())) {
        return *std::move(value);
    }
    refuse(name, fmt::format("{} returned a {}", name, luaL_typename(machine_->lua.get(), -1)));
}

void LuaScript::refuse(const char* name, std::string_view cause) {
    throw ConfigError{{machine_->file, machine_->line_of(name)}, cause};
}

}  // namespace cairn
