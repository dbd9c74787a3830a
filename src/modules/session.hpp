// SPDX-License-Identifier: GPL-2.0-or-later
// All that one command knows: the environment, the table, the catalog, the interpreters, and the
// modulefiles that are being evaluated.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "modules/catalog/catalog.hpp"
#include "modules/files.hpp"
#include "modules/shell.hpp"
#include "modules/state/environment.hpp"
#include "modules/state/settings.hpp"
#include "modules/state/table.hpp"
#include "modules/statement.hpp"

namespace cairn::modules {

class Lua;
class Tcl;

/// Why a modulefile is evaluated. `restore` loads it without the modules that it loads itself;
/// `fingerprint` only notes those.
enum class Mode { load, restore, unload, refresh, fingerprint, check, show, help, whatis, spider };

/// What mode() returns in Lua.
std::string_view name_of(Mode mode);

/// An error that a site can reword. `key` and `fields` are those of Lmod's message for it.
class Failure : public Error {
  public:
    explicit Failure(const std::string& message, std::string message_key = "",
                     Value message_fields = Value::table())
        : Error{message}, key{std::move(message_key)}, fields{std::move(message_fields)} {}

    std::string key;
    Value fields;
    /// Whether the message names its file and line already.
    bool located = false;
};

/// LmodBreak: this module is left out, and the command goes on.
struct Break : std::exception {};

/// os.exit: the command ends, and changes nothing.
struct Exit : std::exception {
    explicit Exit(int exit_status) : status{exit_status} {}
    int status;
};

/// Throws `error` again. An Error becomes a Failure that names the place, unless it names one.
[[noreturn]] void rethrow_at(const std::exception_ptr& error, const Location& where);

/// What an evaluation depended on, besides its own file.
struct Inputs {
    std::map<std::string, Setting, std::less<>> variables;
    /// Something that cannot be checked later: another file, a program, the time.
    bool unknown = false;
};

/// One modulefile that is being evaluated.
struct Frame {
    Modulefile module;
    Mode mode;
    std::function<void(const Statement&)> perform;
    Inputs* inputs = nullptr;
    /// When it was first seen to take long.
    std::optional<std::chrono::milliseconds> busy_since;
};

class Session {
  public:
    struct HookResult {
        Value result;
        /// The first argument, as the hook left it.
        Value argument;
    };

    /// Makes a frame the innermost one while it lives.
    class Scope {
      public:
        Scope(Session& session, Frame& frame);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope() { session_.frames_.pop_back(); }

      private:
        Session& session_;
    };

    /// `say` gets the messages for people.
    Session(Shell caller, const char* const* inherited, std::function<void(std::string_view)> say);
    ~Session();

    /// Runs the site's lmod_config.lua and SitePackage.lua.
    void read_site_files();
    /// Takes over the table of the environment, or starts one.
    void read_state();
    /// Brings `table.path` up to date with MODULEPATH.
    void follow_module_path();

    /// As Table::match, but "ssl/1.1" does not stand for ssl/1.1.1 if it is a module itself.
    const Loaded* loaded_as(const Request& request);

    /// Runs the innermost frame's file.
    void evaluate();
    /// Runs Lua statements as a part of it.
    void evaluate_lua(const std::string& text, const std::string& origin);
    /// Gives each call of an rc file to `apply`, in its Lua form.
    void read_rule_file(const std::string& file, const std::function<void(const Values&)>& apply);
    [[nodiscard]] const std::vector<Frame*>& frames() const { return frames_; }
    /// The innermost frame, or `outside`.
    [[nodiscard]] Frame& frame() { return frames_.empty() ? outside : *frames_.back(); }

    // What the interpreters call.
    void perform(Verb verb, Values arguments);
    const Setting& read_variable(std::string_view name);
    bool is_loaded(const Request& request);
    bool is_available(const Request& request);
    /// The modulefile looks at something that Inputs cannot record.
    void note_unknown_input();
    /// It may start a program, too.
    void prepare_for_program();
    /// Throws a Failure if the innermost modulefile has computed for too long.
    void check_time();

    void say(std::string_view text) const { say_(text); }
    /// A line for people, unless they asked for quiet.
    void inform(const std::string& text, const std::string& key = "",
                const Value& fields = Value::table());
    void warn(const std::string& text, const std::string& key = "",
              const Value& fields = Value::table());
    void trace(std::string_view text);
    /// The text as the site wants it. `kind` is "lmoderror", "lmodwarning" or "lmodmessage".
    std::string reword(std::string_view kind, const std::string& text, const std::string& key,
                       const Value& fields);
    [[nodiscard]] bool quiet() const;

    [[nodiscard]] bool has_hook(std::string_view name) const { return hooks.contains(name); }
    /// Nil results if there is no such hook.
    HookResult call_hook(std::string_view name, Values arguments);
    /// Whether the Lua pattern is found in the text.
    bool matches(std::string_view text, const std::string& pattern);
    /// "LMOD" unless the site has a name.
    std::string site_name();
    /// lmodrc.lua's propT.
    const Value& property_kinds();

    /// `listing` is "list", "avail" or "spider"; "all" asks whether it holds everywhere.
    [[nodiscard]] bool shows_hidden(std::string_view listing) const;
    [[nodiscard]] const std::string& home() const { return home_; }
    const Account& account();

    Shell shell;
    Environment environment;
    Settings settings;
    Table table;
    Catalog catalog{*this};
    /// Takes the statements that hooks make while no modulefile is evaluated.
    Frame outside{{}, Mode::load};
    std::set<std::string, std::less<>> hooks;
    /// The command line, under the names of Lmod's optionTbl().
    Value options = Value::table();
    /// --regression_testing: a fixed width, user and group.
    bool testing = false;
    /// How long spider and avail may spend on evaluating modulefiles; 0 is no limit.
    std::chrono::duration<double> survey_limit{};
    int width = 80;
    bool colour = false;

  private:
    Lua& lua();
    Tcl& tcl();
    const std::string& text_of(const std::string& file);

    std::function<void(std::string_view)> say_;
    std::string home_;
    std::vector<Frame*> frames_;
    std::map<std::string, std::string> texts_;
    std::optional<Account> account_;
    std::optional<Value> property_kinds_;
    std::unique_ptr<Lua> lua_;
    std::unique_ptr<Tcl> tcl_;
};

}  // namespace cairn::modules
