// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/inspect.hpp"

#include <fmt/core.h>

#include "modules/engine/effects.hpp"
#include "modules/engine/script.hpp"
#include "modules/state/sha1.hpp"

namespace cairn::modules {
namespace {

/// Runs the file, and takes back whatever it has pretended.
void evaluate_apart(Session& session, const Modulefile& module, Mode mode,
                    const std::function<void(const Statement&)>& visit) {
    Frame frame{module, mode, [&](const Statement& statement) {
                    pretend_to_set(session, statement);
                    visit(statement);
                }};
    const Session::Scope scope{session, frame};
    const Environment::Mark mark = session.environment.mark();
    session.evaluate();
    session.environment.roll_back(mark);
}

}  // namespace

std::string inspect(Session& session, const Modulefile& module, Mode mode) {
    std::string text;
    evaluate_apart(session, module, mode, [&](const Statement& statement) {
        const Verb verb = statement.verb;
        if (mode == Mode::show) {
            text += (verb == Verb::source_sh ? "--" : "") + statement.display() + '\n';
        } else if (mode == Mode::help && verb == Verb::help) {
            text += statement.text() + '\n';
        } else if (mode == Mode::whatis && verb == Verb::whatis) {
            text += fmt::format("{:<20}: {}\n", module.full_name(), statement.text());
        }
        if (verb == Verb::inherit) {
            evaluate_inherited(session);
        } else if (verb == Verb::source_sh && mode == Mode::show) {
            evaluate_script(session, statement.word(0), statement.word(1));
        } else if (verb == Verb::error && mode == Mode::show) {
            throw Failure{statement.text()};
        }
    });
    return text;
}

std::string fingerprint(Session& session, const Modulefile& module) {
    std::string text;
    evaluate_apart(session, module, Mode::fingerprint, [&](Statement statement) {
        const Verb verb = statement.verb;
        const bool changes_path = verb >= Verb::prepend_path && verb <= Verb::remove_path &&
                                  statement.word(0) == "MODULEPATH";
        if (changes_path && statement.delimiter) {
            statement.arguments.emplace_back(*statement.delimiter);
        }
        if (changes_path || (verb >= Verb::load && verb <= Verb::unload && verb != Verb::mgrload) ||
            verb == Verb::inherit) {
            text += Statement{verb, statement.arguments, statement.modules}.display() + '\n';
        }
    });
    return sha1_hex(text);
}

void refresh(Session& session) {
    const Table table = session.table;
    for (const Loaded* entry : table.active()) {
        Frame frame{entry->module, Mode::refresh, [&](const Statement& statement) {
                        pretend_to_set(session, statement);
                        if (statement.verb != Verb::unset_alias &&
                            statement.verb != Verb::unset_shell_function) {
                            take_effect_on_shell(session, statement, false);
                        }
                    }};
        const Session::Scope scope{session, frame};
        try {
            session.evaluate();
        } catch (const Failure& failure) {
            session.warn(failure.what());
        } catch (const SystemError&) {
            // A job's node may lack a modulefile that the login node has.
            continue;
        }
    }
}

}  // namespace cairn::modules
