// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/effects.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "modules/engine/dependencies.hpp"
#include "modules/engine/script.hpp"
#include "modules/state/value_stack.hpp"

namespace cairn::modules {
namespace {

/// The innermost module's entry. Null in a hook that runs outside of any.
Loaded* own_entry(Session& session) {
    return session.table.edit(session.frame().module.name);
}

Setting value_of(const Statement& statement) {
    const bool unsets = statement.verb == Verb::pushenv && !statement.arguments[1].truth();
    return unsets ? Setting{} : statement.word(1);
}

void change_variable(Loader& loader, const Statement& statement, bool undo) {
    Environment& environment = loader.session().environment;
    const std::string& name = statement.word(0);
    const bool respects = statement.arguments.size() > 2 && statement.arguments[2].truth();
    if (statement.verb == Verb::unsetenv) {
        if (undo) {
            return;
        }
        environment.set(name, std::nullopt);
    } else if (statement.verb == Verb::pushenv) {
        undo ? pop_value(environment, name) : push_value(environment, name, value_of(statement));
    } else if (respects && (undo ? environment.get(name) != statement.word(1)
                                 : environment.get(name).has_value())) {
        return;
    } else {
        environment.set(name, undo ? Setting{} : value_of(statement));
    }
    if (undo) {
        environment.linger(name, value_of(statement));
    }
    if (name == "MODULEPATH") {
        loader.path_changed();
    }
}

void change_path(Loader& loader, const Statement& statement, bool undo) {
    Session& session = loader.session();
    const Settings& settings = session.settings;
    const std::string& name = statement.word(0);
    const bool is_module_path = name == "MODULEPATH";
    if (!statement.arguments[1].truth()) {
        return;
    }
    const auto repeat = settings.on("LMOD_TMOD_PATH_RULE") ? PathList::Repeat::stays
                        : settings.on("LMOD_DUPLICATE_PATHS") && !is_module_path
                            ? PathList::Repeat::doubles
                            : PathList::Repeat::moves;
    const auto end =
        statement.verb == Verb::append_path ? PathList::End::back : PathList::End::front;
    const std::string delimiter = statement.delimiter.value_or(":");
    auto entries = path_entries(statement.word(1), delimiter, session.home());
    if (const std::string& order = settings.text("LMOD_PREPEND_BLOCK");
        end == PathList::End::front && order != "reverse" && order != "no") {
        std::reverse(entries.begin(), entries.end());
    }
    // A Tcl file reads the value that it read at load, so that what it made of it is removed too.
    if (const Environment& known = session.environment;
        undo && !session.frame().module.file.ends_with(".lua") &&
        known.seen(name) == known.get(name) && known.get(name)) {
        session.environment.linger(name, Setting{known.get(name)});
    }
    PathList& list =
        session.environment.edit_path(name, delimiter, repeat != PathList::Repeat::doubles);
    const bool adds = !undo && statement.verb != Verb::remove_path;
    for (std::string& entry : entries) {
        entry.resize(is_module_path && entry.ends_with("//") ? entry.size() - 2 : entry.size());
        if (adds) {
            list.add(entry, end, statement.priority, repeat);
        } else if (statement.verb == Verb::remove_path && repeat == PathList::Repeat::doubles) {
            list.erase(entry);
        } else {
            list.release(entry, end, repeat);
        }
    }
    if (!undo) {
        session.environment.stop_pretending(name);
    } else if (list.empty() && statement.verb != Verb::remove_path &&
               !session.environment.seen(name)) {
        session.environment.linger(name, statement.word(1));
    }
    if (is_module_path) {
        if (Loaded* entry = undo ? nullptr : own_entry(session)) {
            entry->path_changes.push_back(fmt::format("{}(\"MODULEPATH\",{})",
                                                      signature_of(statement.verb).name,
                                                      lua_quote(statement.word(1))));
        }
        loader.path_changed();
    }
}

void change_family(Loader& loader, const std::string& family, bool undo) {
    Session& session = loader.session();
    const Modulefile& module = session.frame().module;
    undo ? void(session.table.families.erase(family)) : loader.join_family(family);
    std::string upper = family;
    std::transform(upper.begin(), upper.end(), upper.begin(),
                   [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    for (const std::string& site : {std::string{"LMOD"}, session.site_name()}) {
        const std::string variable = fmt::format("{}_FAMILY_{}", site, upper);
        if (!is_identifier(variable)) {
            continue;
        }
        session.environment.set(variable, undo ? Setting{} : module.name);
        session.environment.set(variable + "_VERSION", undo                     ? Setting{}
                                                       : module.version.empty() ? "false"
                                                                                : module.version);
    }
}

void change_property(Session& session, const Statement& statement) {
    const std::string kind{trim(statement.word(0))};
    Loaded* const entry = own_entry(session);
    for (const std::string_view tag : split(statement.word(1), ':')) {
        const bool is_standard = kind == "lmod" && tag == "sticky";
        if (!is_standard && session.property_kinds()[kind]["validT"][tag].is_nil()) {
            throw Error{fmt::format("no lmodrc.lua defines the property {} with the value {}",
                                    quote(kind), quote(tag))};
        }
        if (entry != nullptr && statement.verb == Verb::add_property) {
            entry->properties[kind].emplace(tag);
        } else if (entry != nullptr) {
            entry->properties[kind].erase(std::string{tag});
        }
    }
}

void inherit(Session& session, bool undo) {
    std::optional<Modulefile> known;
    if (Loaded* entry = own_entry(session); undo && entry != nullptr && !entry->inherited.empty()) {
        known = entry->inherited.back();
        entry->inherited.pop_back();
    }
    const Modulefile inherited = evaluate_inherited(session, known);
    if (Loaded* entry = undo ? nullptr : own_entry(session)) {
        entry->inherited.push_back(inherited);
    }
}

/// Sites call LmodError{msg="KEY", ...} for a message of their own file.
std::string message_of(Session& session, const Statement& statement, std::string_view kind) {
    if (statement.arguments.size() != 1 || !statement.arguments[0].is_table()) {
        return statement.text();
    }
    const Value& fields = statement.arguments[0];
    return session.reword(
        kind, fields["literal_msg"].truth() ? fields["literal_msg"].text : fields["msg"].text,
        fields["msg"].text, fields);
}

void tell(Session& session, const Statement& statement, bool undo) {
    const std::string name = session.frame().module.full_name();
    if (statement.verb == Verb::raw_message) {
        session.say(session.quiet() ? "" : statement.text());
    } else if (statement.verb == Verb::message ||
               (statement.verb == Verb::stop && !undo && !statement.text().empty())) {
        session.inform(message_of(session, statement, "lmodmessage"));
    } else if (statement.verb == Verb::warning || (statement.verb == Verb::error && undo)) {
        session.warn((name.empty() ? "" : name + ": ") +
                     message_of(session, statement, "lmodwarning"));
    } else if (statement.verb == Verb::error) {
        throw Failure{std::string{trim(message_of(session, statement, "lmoderror"))}};
    }
    if (statement.verb == Verb::stop && !undo) {
        throw Break{};
    }
}

}  // namespace

bool take_effect_on_shell(Session& session, const Statement& statement, bool undo) {
    using Kind = Definition::Kind;
    const auto define = [&](Kind kind, std::size_t name) {
        session.environment.define({kind, statement.word(name),
                                    undo ? Setting{} : statement.word(name + 1),
                                    statement.word(2)});
    };
    switch (statement.verb) {
        case Verb::set_alias:
            define(Kind::alias, 0);
            break;
        case Verb::set_shell_function:
            define(Kind::function, 0);
            break;
        case Verb::export_shell_function:
            define(Kind::exported_function, 0);
            break;
        case Verb::unset_alias:
        case Verb::unset_shell_function:
            if (!std::exchange(undo, true)) {
                define(statement.verb == Verb::unset_alias ? Kind::alias : Kind::function, 0);
            }
            break;
        case Verb::uncomplete:
            undo = true;
            [[fallthrough]];
        case Verb::complete:
            if (equal_ignoring_case(trim(statement.word(0)), session.shell.name())) {
                define(Kind::completion, 1);
            }
            break;
        case Verb::execute:
            if (statement.names_mode(undo ? "unload" : "load") || statement.names_mode("all")) {
                session.environment.run_afterwards(statement.word(0));
            }
            break;
        case Verb::source_sh:
            evaluate_script(session, statement.word(0), statement.word(1));
            break;
        default:
            return false;
    }
    return true;
}

Modulefile evaluate_inherited(Session& session, const std::optional<Modulefile>& known) {
    Frame frame = session.frame();
    const auto file = known ? known->file : session.catalog.next_file(frame.module);
    if (!file) {
        throw Failure{fmt::format("no other {} follows on MODULEPATH to inherit from",
                                  frame.module.full_name()),
                      "e_Failed_2_Inherit", Value::table().with("name", frame.module.full_name())};
    }
    frame.module.file = *file;
    frame.module.user_name = frame.module.full_name();
    const Session::Scope scope{session, frame};
    session.evaluate();
    return frame.module;
}

void pretend_to_set(Session& session, const Statement& statement) {
    if (statement.verb == Verb::setenv || statement.verb == Verb::pushenv) {
        session.environment.pretend(statement.word(0), value_of(statement));
    }
}

void take_effect(Loader& loader, const Statement& statement, Mode mode) {
    Session& session = loader.session();
    if (!statement.modes.empty() && statement.verb != Verb::execute) {
        if (!statement.names_mode(name_of(mode))) {
            return;
        }
        mode = mode == Mode::unload ? Mode::load : mode;
    }
    const bool undo = mode == Mode::unload;
    const Verb verb = statement.verb;
    if (verb <= Verb::remove_path && !is_identifier(statement.word(0))) {
        session.warn(fmt::format("{}: no shell can have the variable {}",
                                 session.frame().module.file, quote(statement.word(0))));
    } else if (verb <= Verb::unsetenv) {
        change_variable(loader, statement, undo);
    } else if (verb <= Verb::remove_path) {
        change_path(loader, statement, undo);
    } else if (verb <= Verb::conflict) {
        take_effect_on_modules(loader, statement, mode);
    } else if (verb == Verb::family) {
        change_family(loader, statement.word(0), undo);
    } else if (verb <= Verb::remove_property && !undo) {
        change_property(session, statement);
    } else if (verb == Verb::inherit) {
        inherit(session, undo);
    } else if (verb >= Verb::message) {
        tell(session, statement, undo);
    } else {
        take_effect_on_shell(session, statement, undo);
    }
}

}  // namespace cairn::modules
