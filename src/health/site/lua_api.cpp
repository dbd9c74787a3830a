// SPDX-License-Identifier: GPL-2.0-or-later
// Lua raises an error by longjmp. So these functions throw instead, and `guarded` raises the error
// once no C++ object is left; they call nothing that could run a script's metamethod.
#include "health/site/lua_api.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/error.hpp"
#include "health/checks/process_table.hpp"
#include "health/hardware/support.hpp"

namespace cairn::health {
namespace {

Node& node_of(lua_State* lua) {
    return *static_cast<Node*>(lua_touserdata(lua, lua_upvalueindex(1)));
}

std::string text_at(lua_State* lua, int index, std::string_view what) {
    if (lua_isstring(lua, index) == 0) {
        throw Error{fmt::format("{} must be a string, not {}", what, luaL_typename(lua, index))};
    }
    std::size_t size = 0;
    const char* const text = lua_tolstring(lua, index, &size);
    return {text, size};
}

/// For the kernel, which would cut it at a NUL.
std::string name_at(lua_State* lua, int index, std::string_view what) {
    std::string text = text_at(lua, index, what);
    if (text.find('\0') != std::string::npos) {
        throw Error{fmt::format("{} holds a NUL byte", what)};
    }
    return text;
}

void push(lua_State* lua, std::string_view text) {
    lua_pushlstring(lua, text.data(), text.size());
}

void push(lua_State* lua, std::integral auto number) {
    lua_pushinteger(lua, static_cast<lua_Integer>(number));
}

void set(lua_State* lua, const char* key, const auto& value) {
    push(lua, value);
    lua_setfield(lua, -2, key);
}

/// Moves the value on top to the end of the list below it.
void append(lua_State* lua) {
    lua_rawseti(lua, -2, static_cast<lua_Integer>(lua_rawlen(lua, -2)) + 1);
}

int push_failure(lua_State* lua, std::string_view cause) {
    lua_pushnil(lua);
    push(lua, cause);
    return 2;
}

template <Status Given>
int give_verdict(lua_State* lua) {
    const std::string message = text_at(lua, 1, "the message");
    if (message.empty()) {
        throw Error{"the message is empty"};
    }
    end_with_verdict(Given, message);
}

int get_variable(lua_State* lua) {
    const Variables& variables = node_of(lua).variables;
    if (const auto found = variables.find(text_at(lua, 1, "the name")); found != variables.end()) {
        push(lua, found->second);
    } else {
        lua_pushnil(lua);
    }
    return 1;
}

int get_processes(lua_State* lua) {
    Node& node = node_of(lua);
    lua_newtable(lua);
    for (const auto& [pid, process] : node.processes()) {
        // Its command line quotes the script's arguments, and would match what that looks for.
        if (pid == ::getpid()) {
            continue;
        }
        checks::ListedProcess* const listed = node.snapshot<checks::ProcessTable>().find(pid);
        lua_newtable(lua);
        set(lua, "pid", pid);
        set(lua, "parent", process.parent);
        set(lua, "uid", process.user);
        set(lua, "user", node.user_name(process.user));
        set(lua, "name", process.name);
        set(lua, "command", listed != nullptr ? listed->command_line() : "");
        set(lua, "state", std::string_view{&process.state, 1});
        set(lua, "cpu_seconds", process.cpu_time / checks::ticks_per_second());
        set(lua, "resident_kb", process.resident_kb);
        append(lua);
    }
    return 1;
}

int get_mounts(lua_State* lua) {
    lua_newtable(lua);
    for (const Mount& mount : node_of(lua).mounts()) {
        lua_newtable(lua);
        set(lua, "source", mount.source);
        set(lua, "path", mount.path);
        set(lua, "type", mount.type);
        set(lua, "options", mount.options);
        append(lua);
    }
    return 1;
}

int read_whole_file(lua_State* lua) {
    const std::string path = name_at(lua, 1, "the path");
    try {
        push(lua, read_file(path));
        return 1;
    } catch (const Error& error) {
        return push_failure(lua, error.what());
    }
}

int list_names(lua_State* lua) {
    const std::string path = name_at(lua, 1, "the path");
    try {
        check_system(::access(path.c_str(), F_OK), "cannot list", path);
        Words names = list_folder(path);
        std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
        lua_newtable(lua);
        for (const std::string& name : names) {
            push(lua, name);
            append(lua);
        }
        return 1;
    } catch (const Error& error) {
        return push_failure(lua, error.what());
    }
}

int run_command(lua_State* lua) {
    if (!lua_istable(lua, 1) || lua_rawlen(lua, 1) == 0) {
        throw Error{R"(the command must be a list of words, such as {"uname", "-r"})"};
    }
    constexpr double day = 86400;
    const double seconds = lua_isnoneornil(lua, 2) ? day : lua_tonumber(lua, 2);
    if (!(seconds > 0)) {
        throw Error{"the time must be a number of seconds above 0"};
    }
    ProcessSpec spec{.timeout = std::chrono::ceil<std::chrono::milliseconds>(
                         std::chrono::duration<double>{std::min(seconds, day)})};
    for (lua_Unsigned at = 1; at <= lua_rawlen(lua, 1); ++at) {
        lua_rawgeti(lua, 1, static_cast<lua_Integer>(at));
        spec.argv.push_back(name_at(lua, -1, "a word of the command"));
        lua_pop(lua, 1);
    }
    const Node& node = node_of(lua);
    if (!node.surroundings().may_repair) {
        end_with_verdict(Status::unknown,
                         "stopped: a dry run cannot tell what a command would change");
    }
    const ProcessResult result = node.run(spec);
    if (result.outcome != ProcessResult::Outcome::exited) {
        return push_failure(lua, spec.argv.front() + " " + result.describe());
    }
    lua_newtable(lua);
    set(lua, "status", result.code);
    set(lua, "output", result.output);
    set(lua, "errors", result.errors);
    return 1;
}

template <lua_CFunction Function>
int guarded(lua_State* lua) {
    try {
        return Function(lua);
    } catch (const std::exception& error) {
        luaL_where(lua, 1);
        lua_pushstring(lua, error.what());
    }
    lua_concat(lua, 2);
    return lua_error(lua);
}

}  // namespace

void end_with_verdict(Status status, std::string_view message) {
    static_assert(static_cast<int>(Status::failed) == 2 && static_cast<int>(Status::unknown) == 3);
    write_all(STDOUT_FILENO, message, "the verdict");
    ::_exit(static_cast<int>(status));
}

void open_cairn_table(lua_State* lua, Node& node) {
    constexpr std::array<luaL_Reg, 11> functions{{
        {"pass", guarded<give_verdict<Status::passed>>},
        {"warn", guarded<give_verdict<Status::warned>>},
        {"fail", guarded<give_verdict<Status::failed>>},
        {"unknown", guarded<give_verdict<Status::unknown>>},
        {"variable", guarded<get_variable>},
        {"processes", guarded<get_processes>},
        {"mounts", guarded<get_mounts>},
        {"read", guarded<read_whole_file>},
        {"list", guarded<list_names>},
        {"run", guarded<run_command>},
        {nullptr, nullptr},
    }};
    lua_newtable(lua);
    lua_pushlightuserdata(lua, &node);
    luaL_setfuncs(lua, functions.data(), 1);
    lua_setglobal(lua, "cairn");
}

}  // namespace cairn::health
