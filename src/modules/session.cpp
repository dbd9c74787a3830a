// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/session.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "common/account.hpp"
#include "common/text.hpp"
#include "modules/engine/watchdog.hpp"
#include "modules/lua/interpreter.hpp"
#include "modules/state/table_format.hpp"
#include "modules/tcl/interpreter.hpp"

namespace cairn::modules {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t deepest_nesting = 250;
constexpr std::size_t largest_modulefile = std::size_t{4} << 20;

/// How long a modulefile may compute. A listing has thousands of others to get to.
std::chrono::seconds time_limit(Mode mode) {
    return mode == Mode::spider ? 2s : 10s;
}

std::vector<std::string> existing(const std::vector<std::string>& files) {
    std::vector<std::string> found;
    std::copy_if(files.begin(), files.end(), std::back_inserter(found), is_file);
    return found;
}

std::vector<std::string> entries_of(std::string_view list) {
    std::vector<std::string> entries;
    for (const std::string_view entry : split(list, ':')) {
        if (!entry.empty()) {
            entries.emplace_back(entry);
        }
    }
    return entries;
}

}  // namespace

std::string_view name_of(Mode mode) {
    static constexpr auto names =
        std::to_array<std::string_view>({"load", "load", "unload", "load", "load", "checkSyntax",
                                         "show", "help", "whatis", "spider"});
    return names.at(static_cast<std::size_t>(mode));
}

void rethrow_at(const std::exception_ptr& error, const Location& where) {
    const auto locate = [&](const Failure& failure) {
        Failure placed{ConfigError{where, failure.what()}.what(), failure.key, failure.fields};
        placed.located = true;
        return placed;
    };
    try {
        std::rethrow_exception(error);
    } catch (const Failure& failure) {
        throw failure.located ? failure : locate(failure);
    } catch (const Error& other) {
        throw locate(Failure{other.what()});
    }
}

Session::Scope::Scope(Session& session, Frame& frame) : session_{session} {
    if (session.frames_.size() >= deepest_nesting) {
        throw Failure{fmt::format("modules load each other more than {} deep", deepest_nesting)};
    }
    session.frames_.push_back(&frame);
}

Session::Session(Shell caller, const char* const* inherited,
                 std::function<void(std::string_view)> say)
    : shell{caller},
      environment{inherited},
      settings{environment},
      say_{std::move(say)},
      home_{environment.get("HOME").value_or("")} {
    const auto numbers = split(lmod_version, '.');
    for (const auto& [name, value] :
         std::initializer_list<std::pair<const char*, std::string_view>>{
             {"LMOD_VERSION", lmod_version},
             {"LMOD_VERSION_MAJOR", numbers[0]},
             {"LMOD_VERSION_MINOR", numbers[1]},
             {"LMOD_VERSION_SUBMINOR", numbers[2]},
             {"ModuleTool", "Lmod"},
             {"ModuleToolVersion", lmod_version}}) {
        environment.pretend(name, std::string{value});
    }
}

Session::~Session() = default;

Lua& Session::lua() {
    if (!lua_) {
        lua_ = std::make_unique<Lua>(*this);
    }
    return *lua_;
}

Tcl& Session::tcl() {
    if (!tcl_) {
        tcl_ = std::make_unique<Tcl>(*this);
    }
    return *tcl_;
}

void Session::read_site_files() {
    const std::string folder = settings.text("LMOD_CONFIG_DIR");
    auto files = entries_of(settings.text("LMOD_SITEPACKAGE_PREPEND"));
    files.push_back(folder + "/lmod_config.lua");
    for (const std::string& file : existing(files)) {
        lua().run(text_of(file), file, Lua::Globals::site);
    }
    files.clear();
    for (const std::string& place : entries_of(settings.text("LMOD_PACKAGE_PATH") + ':' + folder)) {
        files.push_back(place + "/SitePackage.lua");
    }
    if (const auto file = std::find_if(files.begin(), files.end(), is_file); file != files.end()) {
        lua().run(text_of(*file), *file, Lua::Globals::site);
    }
    if (!settings.text("LMOD_SITE_MSG_FILE").empty()) {
        hooks.emplace("errWarnMsgHook");
    }
}

void Session::read_state() {
    std::optional<Table> stored;
    try {
        stored = read_table(environment);
    } catch (const ConfigError& error) {
        throw Failure{
            fmt::format("the record of loaded modules is damaged ({}). Start a new shell, or "
                        "unset _ModuleTable001_ to go on as if nothing were loaded.",
                        error.what()),
            "e_MT_corrupt"};
    }
    table = stored.value_or(Table{});
    follow_module_path();
    if (!stored) {
        table.base_path =
            environment.get("MODULEPATH") ? Setting{join(table.path, ":")} : Setting{};
        std::string depths = settings.text("LMOD_MAXDEPTH");
        std::replace(depths.begin(), depths.end(), ';', ':');
        const auto words = entries_of(depths);
        for (std::size_t place = 0; place + 1 < words.size(); place += 2) {
            table.name_depths[words[place]] = parse_integer<int>(words[place + 1]).value_or(-1);
        }
    }
}

void Session::follow_module_path() {
    table.path.clear();
    for (const std::string& entry : entries_of(environment.get("MODULEPATH").value_or(""))) {
        std::string folder = tidy_path(entry, home_);
        folder.resize(folder.ends_with("//") ? folder.size() - 2 : folder.size());
        if (std::find(table.path.begin(), table.path.end(), folder) == table.path.end()) {
            table.path.push_back(std::move(folder));
        }
    }
}

const std::string& Session::text_of(const std::string& file) {
    auto found = texts_.find(file);
    if (found == texts_.end()) {
        const std::string* const known = catalog.text_of(file);
        std::string text = known != nullptr ? *known
                                            : read_all(open_file(file, O_RDONLY | O_NONBLOCK).get(),
                                                       file, largest_modulefile);
        found = texts_.emplace(file, plain_script(std::move(text), file)).first;
    }
    return found->second;
}

void Session::evaluate() {
    const Modulefile& module = frame().module;
    const std::string& text = text_of(module.file);
    module.file.ends_with(".lua") ? evaluate_lua(text, module.file) : tcl().run(text, module.file);
    if (has_hook("decorate_module")) {
        note_unknown_input();
        const Value subject = Value::table()
                                  .with("path", module.file)
                                  .with("name", module.name)
                                  .with("version", Value::text_or_false(module.version))
                                  .with("contents", text);
        evaluate_lua(join(call_hook("decorate_module", {subject}).result.texts(), "\n"),
                     "decorate_module");
    }
}

void Session::evaluate_lua(const std::string& text, const std::string& origin) {
    // As in Lmod, the modulefiles of one command share their globals. What is kept in the index
    // must not depend on the files before it.
    lua().run(text, origin,
              frame().mode == Mode::spider ? Lua::Globals::fresh : Lua::Globals::shared);
}

void Session::read_rule_file(const std::string& file,
                             const std::function<void(const Values&)>& apply) {
    const std::string& text = text_of(file);
    Frame rules{{.file = file}, Mode::spider, [this](const Statement& statement) {
                    if (statement.verb == Verb::error || statement.verb == Verb::exit) {
                        throw Error{statement.verb == Verb::exit ? "it exits" : statement.text()};
                    }
                    if (statement.verb == Verb::raw_message && !quiet()) {
                        say(statement.text());
                    }
                }};
    const Scope scope{*this, rules};
    if (file.ends_with(".lua")) {
        lua().run_rules(text, file, apply);
    } else if (!trim(text).empty()) {
        tcl().run_rules(text, file, apply);
    }
}

void Session::perform(Verb verb, Values arguments) {
    Frame& current = frame();
    std::optional<Statement> statement;
    try {
        statement = Statement::make(verb, std::move(arguments));
    } catch (const Error& error) {
        // The rest of the file can still be undone or shown.
        if (current.mode != Mode::unload && current.mode != Mode::show) {
            throw;
        }
        warn(fmt::format("{}: {}", current.module.file, error.what()));
        return;
    }
    if (verb == Verb::exit && current.mode < Mode::refresh) {
        const Value& status = statement->arguments.empty() ? Value{true} : statement->arguments[0];
        throw Exit{status.number_or(status.truth() ? 0 : 1)};
    }
    current.perform(*statement);
}

const Setting& Session::read_variable(std::string_view name) {
    const Setting& value = environment.seen(name);
    if (Inputs* inputs = frame().inputs) {
        inputs->variables.emplace(name, value);
    }
    return value;
}

bool Session::is_loaded(const Request& request) {
    const bool holds =
        frame().mode != Mode::spider && frame().mode != Mode::fingerprint && table.holds(request);
    const Loaded* const entry = holds ? loaded_as(request) : nullptr;
    if (entry == nullptr || frames_.empty() || frame().mode != Mode::load) {
        return entry != nullptr;
    }
    // Under Lmod 8 a modulefile that is being loaded never sees a symbolic version as loaded.
    // EasyBuild's files then load Java/11 anew, which decides the order of PATH.
    const Modulefile& module = entry->module;
    return !request.name.starts_with(module.name + '/') || request.name == module.full_name() ||
           request.name == module.user_name || catalog.follow_aliases(request.name) == request.name;
}

const Loaded* Session::loaded_as(const Request& request) {
    const Loaded* const entry = table.match(request.name);
    if (entry == nullptr || request.name == entry->module.name ||
        request.name == entry->module.user_name || request.name == entry->alias ||
        request.name == entry->module.full_name()) {
        return entry;
    }
    const auto found = catalog.find({request.name}, Catalog::Search::quick);
    return found && found->module.full_name() == request.name ? nullptr : entry;
}

bool Session::is_available(const Request& request) {
    note_unknown_input();
    return catalog.find(request).has_value();
}

void Session::note_unknown_input() {
    if (Inputs* inputs = frame().inputs) {
        inputs->unknown = true;
    }
}

void Session::prepare_for_program() {
    note_unknown_input();
    environment.export_to_process();
    static_cast<void>(std::fflush(stdout));
    if (frame().inputs != nullptr) {
        end_children_after(time_limit(Mode::spider));
    }
}

void Session::check_time() {
    // A load may wait for its user; a listing may not even sleep.
    Frame& current = frame();
    const auto now = current.mode == Mode::spider
                         ? std::chrono::duration_cast<std::chrono::milliseconds>(
                               std::chrono::steady_clock::now().time_since_epoch())
                         : std::chrono::milliseconds{std::clock() / (CLOCKS_PER_SEC / 1000)};
    if (!current.busy_since) {
        current.busy_since = now;
    } else if (now - *current.busy_since > time_limit(current.mode)) {
        note_unknown_input();
        throw Failure{
            fmt::format("still running after {}", format_duration(time_limit(current.mode)))};
    }
}

bool Session::quiet() const {
    return !settings.text("LMOD_QUIET").empty() || !settings.text("LMOD_EXPERT").empty();
}

std::string Session::reword(std::string_view kind, const std::string& text, const std::string& key,
                            const Value& fields) {
    if (key.empty() || !has_hook("errWarnMsgHook")) {
        return text;
    }
    const Value result = call_hook("errWarnMsgHook", {kind, key, text, fields}).result;
    return result.is_text() ? result.text : text;
}

void Session::inform(const std::string& text, const std::string& key, const Value& fields) {
    if (!quiet()) {
        say(reword("lmodmessage", text, key, fields) + '\n');
    }
}

void Session::warn(const std::string& text, const std::string& key, const Value& fields) {
    if (!quiet()) {
        say(fmt::format("module: warning: {}\n", trim(reword("lmodwarning", text, key, fields))));
    }
}

void Session::trace(std::string_view text) {
    say(std::string(frames_.size() * 2, ' ').append(text) + '\n');
}

Session::HookResult Session::call_hook(std::string_view name, Values arguments) {
    if (!has_hook(name)) {
        return {};
    }
    arguments.insert(arguments.begin(), name);
    Values results = lua().call("hook", arguments);
    results.resize(2);
    return {std::move(results[0]), std::move(results[1])};
}

bool Session::matches(std::string_view text, const std::string& pattern) {
    return lua().call("matches", {text, pattern}).at(0).truth();
}

std::string Session::site_name() {
    const std::string name = has_hook("SiteName") ? call_hook("SiteName", {}).result.words()
                                                  : settings.text("LMOD_SITE_NAME");
    return name.empty() ? "LMOD" : name;
}

const Value& Session::property_kinds() {
    if (!property_kinds_) {
        auto files = entries_of(settings.text("LMOD_RC"));
        files.insert(files.begin(), {settings.text("LMOD_CONFIG_DIR") + "/lmodrc.lua",
                                     "/etc/lmodrc.lua", home_ + "/.lmodrc.lua"});
        property_kinds_ = lua().call("properties", {Value::list(existing(files))}).at(0);
    }
    return *property_kinds_;
}

bool Session::shows_hidden(std::string_view listing) const {
    if (!settings.on("LMOD_SHOW_HIDDEN")) {
        return false;
    }
    const auto wishes = entries_of(to_lower(settings.text("LMOD_SHOW_HIDDEN")));
    return std::any_of(wishes.begin(), wishes.end(), [&](const std::string& wish) {
        return wish == listing ||
               (wish != "list" && wish != "avail" && wish != "spider" && wish != "no");
    });
}

const Account& Session::account() {
    if (!account_) {
        account_ = {testing ? "lmodTestUser" : user_label(::geteuid())};
        std::vector<gid_t> ids(static_cast<std::size_t>(std::max(0, ::getgroups(0, nullptr))));
        ids.resize(static_cast<std::size_t>(
            std::max(0, ::getgroups(static_cast<int>(ids.size()), ids.data()))));
        std::erase(ids, ::getegid());
        ids.insert(ids.begin(), ::getegid());
        for (const gid_t id : ids) {
            if (const group* found = ::getgrgid(id)) {
                account_->groups.emplace_back(found->gr_name);
            }
        }
        if (testing) {
            account_->groups.emplace_back("lmodTestGroup");
        }
    }
    return *account_;
}

}  // namespace cairn::modules
