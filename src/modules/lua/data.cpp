// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/lua/data.hpp"

#include <lua.hpp>

#include <cstdlib>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

constexpr std::size_t memory_limit = std::size_t{256} << 20;
constexpr int deepest_table = 16;
constexpr int most_values = 1'000'000;
constexpr int most_data_steps = 10'000'000;

void* allocate(void* counter, void* block, std::size_t old_size, std::size_t new_size) {
    std::size_t& used = *static_cast<std::size_t*>(counter);
    const std::size_t others = used - (block == nullptr ? 0 : old_size);
    if (new_size == 0) {
        std::free(block);
        used = others;
        return nullptr;
    }
    void* const moved = others + new_size > memory_limit ? nullptr : std::realloc(block, new_size);
    used = moved == nullptr ? used : others + new_size;
    return moved;
}

std::string_view text_at(lua_State* state, int index) {
    std::size_t size = 0;
    const char* const text = lua_tolstring(state, index, &size);
    return {text, size};
}

Value convert(lua_State* state, int index, int depth, int& budget) {
    if (depth > deepest_table || --budget < 0 || lua_checkstack(state, 4) == 0) {
        throw Error{"a table is too large, or holds itself"};
    }
    const int type = lua_type(state, index);
    if (type == LUA_TSTRING) {
        return text_at(state, index);
    }
    if (type == LUA_TBOOLEAN) {
        return lua_toboolean(state, index) != 0;
    }
    Value value;
    if (type == LUA_TNUMBER) {
        lua_pushvalue(state, index);
        value = text_at(state, -1);
        value.kind = Value::Kind::number;
        lua_pop(state, 1);
    } else if (type == LUA_TTABLE) {
        value = Value::table();
        index = lua_absindex(state, index);
        for (lua_Integer place = 1; lua_rawgeti(state, index, place) != LUA_TNIL; ++place) {
            value.add(convert(state, -1, depth + 1, budget));
            lua_pop(state, 1);
        }
        // The nil that ended the items starts the walk over the fields.
        for (; lua_next(state, index) != 0; lua_pop(state, 1)) {
            if (lua_type(state, -2) == LUA_TSTRING) {
                value.fields.reserve(value.fields.empty() ? 4 : 0);
                value.with(text_at(state, -2), convert(state, -1, depth + 1, budget));
            }
        }
    }
    return value;
}

}  // namespace

LuaState::LuaState() : state_{lua_newstate(allocate, &used_)} {
    if (state_ == nullptr) {
        throw Error{"cannot start Lua: out of memory"};
    }
}

LuaState::~LuaState() {
    lua_close(state_);
}

Value to_value(lua_State* state, int index) {
    int budget = most_values;
    return convert(state, index, 0, budget);
}

void push(lua_State* state, const Value& value) {
    lua_checkstack(state, 4);
    if (value.is_table()) {
        lua_createtable(state, static_cast<int>(value.items.size()),
                        static_cast<int>(value.fields.size()));
        lua_Integer place = 0;
        for (const Value& item : value.items) {
            push(state, item);
            lua_rawseti(state, -2, ++place);
        }
        for (const auto& [key, member] : value.fields) {
            push(state, member);
            lua_setfield(state, -2, key.c_str());
        }
    } else if (value.is_text()) {
        lua_pushlstring(state, value.text.data(), value.text.size());
    } else if (value.kind == Value::Kind::boolean) {
        lua_pushboolean(state, value.truth() ? 1 : 0);
    } else if (value.is_nil() || lua_stringtonumber(state, value.text.c_str()) == 0) {
        lua_pushnil(state);
    }
}

Value read_lua_data(std::string_view source, const std::string& origin, const char* name) {
    const LuaState owner;
    lua_State* const state = owner.get();
    lua_gc(state, LUA_GCSTOP);
    lua_sethook(
        state, [](lua_State* running, lua_Debug*) { luaL_error(running, "it does not end"); },
        LUA_MASKCOUNT, most_data_steps);
    if (luaL_loadbufferx(state, source.data(), source.size(), "=", "t") != LUA_OK ||
        lua_pcall(state, 0, 0, 0) != LUA_OK) {
        // The chunk has no name, so the message is ":LINE: CAUSE".
        const std::string message = to_value(state, -1).text;
        const auto parts = split(message, ':');
        const int line = parts.size() > 2 ? parse_integer<int>(parts[1]).value_or(0) : 0;
        throw ConfigError{{origin, line},
                          line == 0 ? message : trim(message.substr(parts[1].size() + 2))};
    }
    lua_getglobal(state, name);
    try {
        return to_value(state, -1);
    } catch (const Error& error) {
        throw ConfigError{{origin}, error.what()};
    }
}

bool is_request(const Value& value) {
    return value["action"].is_text() && value["userName"].is_text();
}

Request to_request(const Value& value) {
    Request request = Request::named(value.is_table() ? value["userName"].text : value.text);
    request.lowest = value["is"].words();
    request.highest = value["ie"].words();
    if (!request.lowest.empty() || !request.highest.empty() || value["action"].text == "between") {
        request.selector = Request::Selector::range;
    } else if (value["action"].text == "latest") {
        request.selector = Request::Selector::latest;
    }
    return request;
}

}  // namespace cairn::modules
