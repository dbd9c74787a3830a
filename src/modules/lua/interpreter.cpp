// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/lua/interpreter.hpp"

#include <lua.hpp>

#include "modules/lua/natives.hpp"

namespace cairn::modules {
namespace {

constexpr std::string_view prelude =
#include "modules/lua/prelude.lua.inc"
    ;

constexpr int steps_between_checks = 1'000'000;
/// The number of the function by which rc files state a rule.
constexpr std::size_t rule_function = 10000;

Lua& owner_of(lua_State* state) {
    return **static_cast<Lua**>(lua_getextraspace(state));
}

/// The innermost line that lies in a file.
Location place_in(lua_State* state) {
    lua_Debug level{};
    for (int depth = 0; lua_getstack(state, depth, &level) != 0; ++depth) {
        if (lua_getinfo(state, "Sl", &level) != 0 && level.source[0] == '@' &&
            level.currentline > 0) {
            return {level.source + 1, level.currentline};
        }
    }
    return {};
}

/// Gives every error the whole name of its file, which Lua cuts short or leaves out.
int name_the_place(lua_State* state) {
    luaL_tolstring(state, 1, nullptr);
    const auto whole = [&] {
        std::string message = lua_tostring(state, -1);
        const Location where = place_in(state);
        const std::string mark = ':' + std::to_string(where.line) + ": ";
        if (const std::size_t end = message.find(mark); end <= LUA_IDSIZE) {
            message.erase(0, end + mark.size());
        }
        return where.file.empty() ? message : where.file + mark + message;
    };
    push(state, whole());
    return 1;
}

}  // namespace

Lua::Lua(Session& session) : session_{session} {
    lua_State* const state = state_.get();
    *static_cast<Lua**>(lua_getextraspace(state)) = this;
    // LUA_PATH belongs to whatever Lua the user has loaded.
    lua_pushboolean(state, 1);
    lua_setfield(state, LUA_REGISTRYINDEX, "LUA_NOENV");
    luaL_openlibs(state);
    const auto add = [&](const char* name, std::size_t number) {
        lua_pushinteger(state, static_cast<lua_Integer>(number));
        lua_pushcclosure(state, enter, 1);
        lua_setfield(state, -2, name);
    };
    const int status = luaL_loadbuffer(state, prelude.data(), prelude.size(), "=module");
    std::size_t number = 0;
    lua_newtable(state);
    for (const Signature& signature : signatures()) {
        add(signature.name, number++);
    }
    lua_newtable(state);
    for (const Native& native : natives()) {
        add(native.name, number++);
    }
    add("rule", rule_function);
    if (status != LUA_OK || lua_pcall(state, 2, 1, 0) != LUA_OK) {
        throw Error{"cannot start Lua: " + to_value(state, 1).text};
    }
    exports_ = luaL_ref(state, LUA_REGISTRYINDEX);
}

bool Lua::guard(lua_State* state, const std::function<void()>& body) noexcept {
    try {
        if (!pending_) {
            body();
            return true;
        }
    } catch (...) {
        pending_ = std::current_exception();
        pending_at_ = place_in(state);
    }
    return false;
}

int Lua::dispatch(lua_State* state, std::size_t number) {
    int count = 0;
    const auto body = [&] {
        Values arguments;
        arguments.reserve(static_cast<std::size_t>(lua_gettop(state)));
        for (int index = 1; index <= lua_gettop(state); ++index) {
            arguments.push_back(to_value(state, index));
        }
        if (number < signatures().size()) {
            session_.perform(signatures()[number].verb, std::move(arguments));
        } else if (number == rule_function) {
            (*apply_rule_)(arguments);
        } else {
            arguments.resize(std::max<std::size_t>(arguments.size(), 3));
            push(state, natives()[number - signatures().size()].function(session_, arguments));
            count = 1;
        }
    };
    return guard(state, std::cref(body)) ? count : -1;
}

// lua_error jumps out, so no object with a destructor may be alive in these two.
int Lua::enter(lua_State* state) {
    const int count = owner_of(state).dispatch(
        state, static_cast<std::size_t>(lua_tointeger(state, lua_upvalueindex(1))));
    return count >= 0 ? count : luaL_error(state, "stopped");
}

void Lua::interrupt(lua_State* state, lua_Debug*) {
    Lua& lua = owner_of(state);
    if (const bool in_time = lua.guard(state, [&] { lua.session_.check_time(); }); !in_time) {
        // From now on at every step, to get out of any loop around a pcall.
        lua_sethook(state, interrupt, LUA_MASKCOUNT, 1);
        luaL_error(state, "stopped");
    }
}

Values Lua::call(const char* function, const Values& arguments, const std::string& file) {
    // A thread for each call, because one thread can nest only some sixty modulefiles.
    lua_State* const main = state_.get();
    lua_checkstack(main, 2);
    lua_State* const state = lua_newthread(main);
    const std::unique_ptr<lua_State, void (*)(lua_State*)> anchor{
        main, [](lua_State* s) { lua_pop(s, 1); }};
    lua_sethook(state, interrupt, LUA_MASKCOUNT, steps_between_checks);
    lua_pushcfunction(state, name_the_place);
    lua_rawgeti(state, LUA_REGISTRYINDEX, exports_);
    lua_getfield(state, -1, function);
    for (const Value& argument : arguments) {
        push(state, argument);
    }
    const int status = lua_pcall(state, static_cast<int>(arguments.size()), LUA_MULTRET, 1);
    if (pending_) {
        rethrow_at(std::exchange(pending_, nullptr),
                   pending_at_.file.empty() ? Location{file} : pending_at_);
    }
    if (status != LUA_OK) {
        const std::string message = to_value(state, -1).text;
        Failure failure{status == LUA_ERRRUN ? message : file + ": " + message};
        failure.located = true;
        throw std::move(failure);
    }
    Values results;
    for (int index = 3; index <= lua_gettop(state); ++index) {
        results.push_back(to_value(state, index));
    }
    return results;
}

void Lua::run(const std::string& text, const std::string& file, Globals globals) {
    const char* const kind = globals == Globals::shared  ? "shared"
                             : globals == Globals::fresh ? "fresh"
                                                         : "site";
    call("run", {text, file, kind}, file);
}

void Lua::run_rules(const std::string& text, const std::string& file,
                    const std::function<void(const Values&)>& apply) {
    apply_rule_ = &apply;
    call("run", {text, file, "rules"}, file);
}

}  // namespace cairn::modules
