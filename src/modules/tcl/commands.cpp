// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/tcl/commands.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/process.hpp"
#include "common/text.hpp"
#include "modules/tcl/arguments.hpp"

namespace cairn::modules {
namespace {

using Words = std::vector<std::string>;

std::string truth(bool value) {
    return value ? "1" : "0";
}

/// Lmod drops these, and modulefiles were written against that.
std::string without_final_spaces(std::string text) {
    text.resize(text.find_last_not_of(' ') + 1);
    return text;
}

std::string_view tcl_mode(const TclCall& call) {
    const Mode mode = call.session.frame().mode;
    return mode == Mode::unload   ? "remove"
           : mode == Mode::spider ? "spider"
           : mode >= Mode::show   ? "display"
                                  : "load";
}

template <Verb verb>
std::string on_variable(TclCall& call) {
    bool respect = false;
    Value table = take_options(call, respect);
    table.add(word(call, 0));
    if (verb != Verb::unsetenv) {
        table.add(call.words.size() > 1 ? without_final_spaces(call.words[1]) : "");
    }
    if (respect && verb == Verb::setenv) {
        table.add(true);
    }
    call.session.perform(verb, {std::move(table)});
    return "";
}

template <Verb verb>
std::string on_path(TclCall& call) {
    bool respect = false;
    Value table = take_options(call, respect);
    table.add(word(call, 0));
    if (call.words.size() == 3 && parse_integer<int>(call.words[2])) {
        table.with("priority", call.words[2]);
        call.words.pop_back();
    }
    // The hash in Lmod's collections has the delimiter of a Tcl statement, given or not.
    if (table["delim"].is_nil()) {
        table.with("delim", ":");
    }
    table.add(join({call.words.begin() + 1, call.words.end()}, table["delim"].text));
    call.session.perform(verb, {std::move(table)});
    return "";
}

std::string on_modules(TclCall& call, Verb verb) {
    bool respect = false;
    Value table = take_options(call, respect);
    for (const std::string& names : call.words) {
        for (const std::string_view name : split_words(names)) {
            table.add(name);
        }
    }
    if (!table.items.empty()) {
        call.session.perform(verb, {std::move(table)});
    }
    return "";
}

template <Verb verb>
std::string on_modules(TclCall& call) {
    return on_modules(call, verb);
}

template <Verb verb>
std::string on_words(TclCall& call) {
    Values arguments;
    for (const std::string& text : call.words) {
        arguments.emplace_back(without_final_spaces(text));
    }
    call.session.perform(verb, std::move(arguments));
    return "";
}

/// The words from `first` on are one argument.
template <Verb verb, std::size_t first = 0>
std::string on_text(TclCall& call) {
    if (call.words.size() > first + 1) {
        call.words[first] = join({call.words.begin() + first, call.words.end()}, " ");
        call.words.resize(first + 1);
    }
    if (verb == Verb::whatis && !call.words.empty()) {
        std::replace(call.words[0].begin(), call.words[0].end(), '\n', ' ');
    }
    return on_words<verb>(call);
}

std::string module_command(TclCall& call) {
    static const std::map<std::string_view, Verb> verbs{
        {"load", Verb::load},        {"add", Verb::load},          {"try-load", Verb::try_load},
        {"try-add", Verb::try_load}, {"load-any", Verb::load_any}, {"add-any", Verb::load_any},
        {"unload", Verb::unload},    {"rm", Verb::unload},         {"del", Verb::unload},
        {"remove", Verb::unload}};
    const std::string action = word(call, 0);
    call.words.erase(call.words.begin());
    if (verbs.contains(action)) {
        return on_modules(call, verbs.at(action));
    }
    if (action == "swap" || action == "switch") {
        const Loaded* old =
            call.words.size() == 1 ? call.session.table.namesake(call.words[0]) : nullptr;
        call.session.perform(
            Verb::unload,
            {old != nullptr && call.session.frame().mode == Mode::load ? old->module.name
                                                                       : word(call, 0)});
        call.session.perform(Verb::load, {call.words.back()});
    } else if (action == "use" || action == "unuse") {
        Verb verb = action == "use" ? Verb::prepend_path : Verb::remove_path;
        for (const std::string& folder : call.words) {
            if (!folder.starts_with('-')) {
                call.session.perform(verb, {"MODULEPATH", folder});
            } else if (action == "use" && (folder == "-a" || folder.ends_with("-append"))) {
                verb = Verb::append_path;
            } else if (action != "use" || (folder != "-p" && !folder.ends_with("-prepend"))) {
                throw Error{fmt::format("module {} has no option {}", action, quote(folder))};
            }
        }
    } else if (action == "purge") {
        call.session.perform(Verb::purge, {});
    } else {
        throw Error{fmt::format("a modulefile cannot use \"module {}\"", action)};
    }
    return "";
}

std::string module_info(TclCall& call) {
    Session& session = call.session;
    const std::string& what = word(call, 0);
    const std::string wanted = call.words.size() > 1 ? call.words[1] : "";
    const auto answer = [&](std::string_view value) {
        return wanted.empty() ? std::string{value} : truth(value == wanted);
    };
    const bool indexing = session.frame().inputs != nullptr;
    if (what == "mode") {
        return answer(tcl_mode(call));
    }
    if (what == "name" || what == "specified") {
        return what == "name" ? session.frame().module.full_name()
                              : session.frame().module.user_name;
    }
    if (what == "shell" || what == "shelltype") {
        return answer(what == "shell" ? (indexing ? "bash" : session.shell.name())
                      : indexing      ? "sh"
                                      : session.shell.type());
    }
    if (what == "version") {
        return wanted.find('/') == std::string::npos ? wanted + "/default" : wanted;
    }
    if (what == "user" || what == "symbols" || what == "flags") {
        return wanted.empty() && what != "flags" ? "" : "0";
    }
    session.note_unknown_input();
    if (what == "username") {
        return answer(session.account().name);
    }
    if (what == "usergroups") {
        const Words& groups = session.account().groups;
        return wanted.empty() ? join(groups, " ")
                              : truth(std::count(groups.begin(), groups.end(), wanted) > 0);
    }
    throw Error{fmt::format("module-info {} is not supported", quote(what))};
}

std::string is_loaded(TclCall& call) {
    return truth(std::any_of(call.words.begin(), call.words.end(), [&](const std::string& name) {
        const Request request = Request::named(name);
        return call.session.is_loaded(request) && call.session.table.match(request.name)->active();
    }));
}

std::string system_name(TclCall& call) {
    call.session.note_unknown_input();
    utsname names{};
    ::uname(&names);
    const std::map<std::string_view, const char*> facts{
        {"sysname", names.sysname},  {"nodename", names.nodename}, {"node", names.nodename},
        {"release", names.release},  {"version", names.version},   {"machine", names.machine},
        {"domain", names.domainname}};
    return facts.contains(word(call, 0)) ? facts.at(call.words[0])
                                         : throw Error{"uname has no " + quote(call.words[0])};
}

std::string run_command(TclCall& call) {
    if (const Mode mode = call.session.frame().mode; mode != Mode::load && mode != Mode::restore) {
        return "";
    }
    call.session.prepare_for_program();
    // The modulefile's author wrote this for a shell. Its output is not code for the caller's.
    // NOLINTNEXTLINE(bugprone-command-processor)
    const int status = std::system(("exec >/dev/null 2>&1\n" + join(call.words, " ")).c_str());
    return std::to_string(shell_status(status));
}

std::string require_full_name(TclCall& call) {
    const Modulefile& module = call.session.frame().module;
    if (module.user_name != module.full_name()) {
        call.session.perform(
            Verb::error,
            {fmt::format("name the version too, as in \"module load {}\"", module.full_name())});
    }
    return "";
}

/// module-hide and module-forbid, as Lua's table.
Value restriction(const TclCall& call) {
    static const std::map<std::string_view, const char*> keys{
        {"--before", "before"},     {"--after", "after"},
        {"--message", "message"},   {"--nearly-message", "nearly_message"},
        {"--user", "userA"},        {"--group", "groupA"},
        {"--not-user", "notUserA"}, {"--not-group", "notGroupA"}};
    Value table = Value::table();
    Value names = Value::table();
    for (std::size_t place = 0; place < call.words.size(); ++place) {
        const std::string& text = call.words[place];
        if (keys.contains(text)) {
            const std::string_view key = keys.at(text);
            std::string value = word(call, ++place);
            std::replace(value.begin(), value.end(), ',', key.ends_with('A') ? ' ' : ',');
            const auto people = split_words(value);
            table.with(key, key.ends_with('A') ? Value::list({people.begin(), people.end()})
                                               : Value{value});
        } else if (text == "--soft" || text == "--hard") {
            table.with("kind", text.substr(2));
        } else if (text == "--hidden-loaded") {
            table.with("hidden_loaded", true);
        } else if (text.starts_with("--")) {
            throw Error{fmt::format("{} has no option {}", call.command, quote(text))};
        } else {
            names.add(text);
        }
    }
    return table.with("name", std::move(names));
}

std::string state_rule(TclCall& call) {
    if (call.apply_rule == nullptr) {
        throw Error{fmt::format("{} belongs in a .modulerc file", call.command)};
    }
    std::string function{call.command};
    std::replace(function.begin(), function.end(), '-', '_');
    Values rule{function};
    if (function.starts_with("module_hide") || function.starts_with("module_forbid")) {
        rule = {std::string{split(function, '_')[1]} + (function.ends_with("regex") ? "Regex" : ""),
                restriction(call)};
    } else {
        rule.insert(rule.end(), call.words.begin(), call.words.end());
    }
    (*call.apply_rule)(rule);
    return "";
}

constexpr TclCommand table[] = {
    {"setenv", on_variable<Verb::setenv>},
    {"pushenv", on_variable<Verb::pushenv>},
    {"unsetenv", on_variable<Verb::unsetenv>},
    {"prepend-path", on_path<Verb::prepend_path>},
    {"append-path", on_path<Verb::append_path>},
    {"remove-path", on_path<Verb::remove_path>},
    {"always-load", on_modules<Verb::always_load>},
    {"depends-on", on_modules<Verb::depends_on>},
    {"depends-on-any", on_modules<Verb::depends_on_any>},
    {"prereq", on_modules<Verb::prereq_any>},
    {"prereq-any", on_modules<Verb::prereq_any>},
    {"conflict", on_modules<Verb::conflict>},
    {"family", on_words<Verb::family>},
    {"add-property", on_words<Verb::add_property>},
    {"remove-property", on_words<Verb::remove_property>},
    {"set-alias", on_words<Verb::set_alias>},
    {"unset-alias", on_words<Verb::unset_alias>},
    {"set-function", on_words<Verb::set_shell_function>},
    {"unset-function", on_words<Verb::unset_shell_function>},
    {"complete", on_text<Verb::complete, 2>},
    {"uncomplete", on_words<Verb::uncomplete>},
    {"source-sh", on_text<Verb::source_sh, 1>},
    {"module-help", on_text<Verb::help>},
    {"module-whatis", on_text<Verb::whatis>},
    {"extensions", on_words<Verb::extensions>},
    {"haveDynamicMPATH", on_words<Verb::dynamic_path>},
    {"report", on_text<Verb::message>},
    {"reportWarning", on_text<Verb::warning>},
    {"reportError", on_text<Verb::error>},
    {"exit",
     [](TclCall& call) {
         call.words.resize(1, "1");
         return on_words<Verb::exit>(call);
     }},
    {"module", module_command},
    {"module-info", module_info},
    {"is-loaded", is_loaded},
    {"is-avail",
     [](TclCall& call) { return truth(call.session.is_available(Request::named(word(call, 0)))); }},
    {"getenv",
     [](TclCall& call) {
         return call.session.read_variable(word(call, 0))
             .value_or(call.words.size() > 1 ? call.words[1] : "");
     }},
    {"versioncmp",
     [](TclCall& call) {
         return std::to_string(std::clamp(::strverscmp(plain_version(word(call, 0)).c_str(),
                                                       plain_version(word(call, 1)).c_str()),
                                          -1, 1));
     }},
    {"uname", system_name},
    {"system", run_command},
    {"require-fullname", require_full_name},
    {"module-version", state_rule},
    {"module-alias", state_rule},
    {"module-virtual", state_rule},
    {"hide-version", state_rule},
    {"hide-modulefile", state_rule},
    {"module-hide", state_rule},
    {"module-hide-regex", state_rule},
    {"module-forbid", state_rule},
    {"module-forbid-regex", state_rule},
};

}  // namespace

std::span<const TclCommand> tcl_commands() {
    return table;
}

void tcl_output(Session& session, std::string_view channel, const std::string& text,
                bool ends_line) {
    const Mode mode = session.frame().mode;
    if (channel == "stderr") {
        session.perform(Verb::raw_message, {ends_line ? text + '\n' : text});
    } else if (channel == "stdout") {
        session.perform(
            Verb::execute,
            {Value::table()
                 .with("cmd", text)
                 .with("modeA", Value::list({mode == Mode::unload ? "unload" : "load"}))});
    } else if (mode <= Mode::unload) {
        static_cast<void>(std::puts(text.c_str()));
    }
}

}  // namespace cairn::modules
