// SPDX-License-Identifier: GPL-2.0-or-later
// Values into and out of Lua.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "modules/state/names.hpp"
#include "modules/state/value.hpp"

struct lua_State;

namespace cairn::modules {

/// A Lua state without libraries, and with a limit on its memory.
class LuaState {
  public:
    LuaState();
    LuaState(const LuaState&) = delete;
    LuaState& operator=(const LuaState&) = delete;
    ~LuaState();

    [[nodiscard]] lua_State* get() const { return state_; }

  private:
    std::size_t used_ = 0;
    lua_State* state_;
};

/// Functions become nil. Throws an Error for a table that is too deep or too large.
Value to_value(lua_State* state, int index);
void push(lua_State* state, const Value& value);

/// Runs a chunk that only assigns data, and returns the variable `name`. The chunk can call
/// nothing. Throws a ConfigError that names `origin`.
Value read_lua_data(std::string_view source, const std::string& origin, const char* name);

/// Whether it is what atleast, atmost, between or latest returned.
bool is_request(const Value& value);
/// From that, or from a name.
Request to_request(const Value& value);

}  // namespace cairn::modules
