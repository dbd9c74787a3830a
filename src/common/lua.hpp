// SPDX-License-Identifier: GPL-2.0-or-later
// An administrator's Lua file, run so that it can neither hang nor exhaust the daemon that calls
// it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace cairn {

/// std::monostate is nil.
using LuaValue = std::variant<std::monostate, bool, std::int64_t, double, std::string>;
/// A table with named fields.
using LuaRecord = std::vector<std::pair<const char*, LuaValue>>;
using LuaArgument = std::variant<LuaValue, LuaRecord>;

/// An integer or a float as a double; nothing for any other value.
std::optional<double> lua_number(const LuaValue& value);

struct LuaBudget {
    /// For all that the script holds at once.
    std::size_t memory = std::size_t{16} << 20;
    /// Between two calls of refill(), counted in hundreds.
    std::int64_t instructions = 10'000'000;
    /// CPU time, likewise. It stops a script whose few instructions each do much.
    std::chrono::milliseconds time = std::chrono::seconds{1};
};

/// The script has Lua's basic functions and `string`, `table`, `math` and `utf8`, but nothing that
/// reaches files, loads code, prints, or runs outside the budget (xpcall, metatables, coroutines).
/// A string holds at most 64 KiB. Each failure is a ConfigError that names the file and the line,
/// and leaves the object usable. One thread at a time.
class LuaScript {
  public:
    static constexpr std::size_t largest_source = std::size_t{1} << 20;

    /// Runs the file's top level on a budget of its own.
    LuaScript(std::string_view source, std::string file, const LuaBudget& budget = {});
    static LuaScript load(const std::string& path, const LuaBudget& budget = {});
    LuaScript(LuaScript&&) noexcept;
    LuaScript& operator=(LuaScript&&) noexcept;
    ~LuaScript();

    /// Calls share one budget until this renews it.
    void refill();

    /// The names of the globals that the script has set, sorted.
    [[nodiscard]] std::vector<std::string> globals();
    [[nodiscard]] bool has_function(const char* name);
    /// A table or a function is an error, here and as the result of a call.
    [[nodiscard]] LuaValue global(const char* name);
    /// The first result of the global function `name`.
    LuaValue call(const char* name, const std::vector<LuaArgument>& arguments);

    /// Throws a ConfigError at the line where the function `name` starts.
    [[noreturn]] void refuse(const char* name, std::string_view cause);

  private:
    struct Machine;
    std::unique_ptr<Machine> machine_;
};

}  // namespace cairn
