// SPDX-License-Identifier: GPL-2.0-or-later
// The Lua in which modulefiles, rc files and the site's package run.
#pragma once

#include <exception>
#include <functional>
#include <string>

#include "modules/lua/data.hpp"
#include "modules/session.hpp"

struct lua_Debug;

namespace cairn::modules {

class Lua {
  public:
    /// Whose global variables a chunk gets: those that modulefiles share, its own, or the site's.
    enum class Globals { shared, fresh, site };

    explicit Lua(Session& session);

    /// Throws a Failure that names the file and the line.
    void run(const std::string& text, const std::string& file, Globals globals);
    void run_rules(const std::string& text, const std::string& file,
                   const std::function<void(const Values&)>& apply);

    /// Calls one of the functions that prelude.lua returns.
    Values call(const char* function, const Values& arguments, const std::string& file = "");

  private:
    static int enter(lua_State* state);
    static void interrupt(lua_State* state, lua_Debug*);
    /// Runs C++ for Lua. An exception is kept, so that no pcall can swallow it, and gives false.
    bool guard(lua_State* state, const std::function<void()>& body) noexcept;
    int dispatch(lua_State* state, std::size_t number);

    Session& session_;
    LuaState state_;
    int exports_ = 0;
    std::exception_ptr pending_;
    Location pending_at_;
    const std::function<void(const Values&)>* apply_rule_ = nullptr;
};

}  // namespace cairn::modules
