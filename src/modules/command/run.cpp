// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/command/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "common/installation.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "modules/engine/dependencies.hpp"
#include "modules/report/loaded.hpp"
#include "modules/state/table_format.hpp"

namespace cairn::modules {
namespace {

constexpr const char* last_error = "__LMOD_LAST_ERROR";
/// More would crowd the environment.
constexpr std::size_t longest_kept_error = 4000;

Value options_for_hooks(const Session& session, const Invocation& invocation) {
    // LMOD_AVAIL_STYLE lists the site's styles, with the default first or between < and >.
    const std::string& styles = session.settings.text("LMOD_AVAIL_STYLE");
    const std::size_t start = styles.find('<') + 1;
    std::vector<std::string> words = invocation.arguments;
    words.insert(words.begin(), invocation.command);
    Value options = Value::table();
    options.with("pargs", Value::list(words))
        .with("availStyle", invocation.has("style")
                                ? invocation.options.at("style")
                                : styles.substr(start, styles.find_first_of(":>", start) - start));
    const std::map<std::string_view, const char*> renamed{{"default", "defaultOnly"},
                                                          {"initial_load", "initial"},
                                                          {"regression_testing", "rt"},
                                                          {"check_syntax", "checkSyntax"}};
    for (const auto& [name, value] : invocation.options) {
        options.with(renamed.contains(name) ? renamed.at(name) : name,
                     value.empty() ? Value{true} : Value{value});
    }
    return options;
}

void apply_options(Session& session, const Invocation& invocation) {
    struct Effect {
        const char* option;
        const char* setting;
        const char* value;
    };
    for (const auto& [option, setting, value] :
         std::initializer_list<Effect>{{"novice", "LMOD_EXPERT", ""},
                                       {"novice", "LMOD_QUIET", ""},
                                       {"expert", "LMOD_EXPERT", "1"},
                                       {"quiet", "LMOD_QUIET", "1"},
                                       {"redirect", "LMOD_REDIRECT", "yes"},
                                       {"no_redirect", "LMOD_REDIRECT", "no"},
                                       {"pin_versions", "LMOD_PIN_VERSIONS", "yes"},
                                       {"ignore_cache", "LMOD_IGNORE_CACHE", "yes"},
                                       {"nx", "LMOD_AVAIL_EXTENSIONS", "no"},
                                       {"show_hidden", "LMOD_SHOW_HIDDEN", "all"},
                                       {"trace", "LMOD_TRACING", "yes"},
                                       {"debug", "LMOD_TRACING", "yes"}}) {
        if (invocation.has(option)) {
            session.settings.assign(setting, value);
        }
    }
    if (invocation.has("json") && !invocation.has("no_redirect")) {
        session.settings.assign("LMOD_REDIRECT", "yes");
    }
    if (const auto option = invocation.options.find("spider_timeout");
        option != invocation.options.end()) {
        char* end = nullptr;
        const double seconds = std::strtod(option->second.c_str(), &end);
        if (option->second.empty() || *end != '\0' || !std::isfinite(seconds) || seconds < 0) {
            throw UsageError{"--spider_timeout takes a number of seconds"};
        }
        session.survey_limit = std::chrono::duration<double>{seconds};
    }
    session.options = options_for_hooks(session, invocation);
    session.testing = invocation.has("regression_testing");
    const bool has_width = invocation.has("width");
    const auto width = parse_integer<int>(has_width ? invocation.options.at("width")
                                                    : session.settings.text("LMOD_TERM_WIDTH"));
    if (has_width && !width) {
        throw UsageError{"--width takes a number"};
    }
    session.width = std::clamp(width.value_or(session.testing ? 80 : session.width), 20, 10000);
    session.colour = (session.colour && session.settings.on("LMOD_COLORIZE")) ||
                     session.settings.text("LMOD_COLORIZE") == "force";
}

/// EasyBuild reads the version off the second line.
std::string version_text() {
    return fmt::format("\nModules based on Lua: Version {} (as implemented by Cairn {})\n\n",
                       lmod_version, installation().version);
}

std::string configuration(const Session& session, const Invocation& invocation) {
    std::string text = version_text();
    Json settings = Json::object();
    for (const auto& [name, value] : session.settings.all()) {
        settings.set(name.c_str(), value);
        if (invocation.has("config") || !Settings::is_default(name, value)) {
            text += fmt::format("{:<32}{}\n", name, value);
        }
    }
    settings.set("lmodV", lmod_version).set("cairn_version", installation().version);
    return invocation.has("config_json")
               ? Json::object().set("configT", std::move(settings)).text() + '\n'
               : text;
}

/// The answer to an option that stands in place of a subcommand.
std::optional<std::string> about(Session& session, const Invocation& invocation) {
    if (invocation.has("version") || invocation.has("help")) {
        return invocation.has("help") ? usage() : version_text();
    }
    if (invocation.has("dumpversion") || invocation.has("dumpname")) {
        return fmt::format("{}\n", invocation.has("dumpname") ? "Lmod" : lmod_version);
    }
    if (invocation.has("config") || invocation.has("miniConfig") || invocation.has("config_json")) {
        return configuration(session, invocation);
    }
    if (invocation.has("mt")) {
        session.read_state();
        return table_source(session.table, true) + '\n';
    }
    return std::nullopt;
}

std::vector<Use> new_uses(const Table& before, const Table& after) {
    std::vector<Use> uses;
    for (const Loaded* entry : after.active()) {
        if (const Loaded* old = before.find(entry->module.name);
            old == nullptr || !old->active() || old->module.file != entry->module.file) {
            uses.push_back({entry->module.full_name(), entry->module.file, entry->depth == 0});
        }
    }
    return uses;
}

Outcome usage_to_record(const Session& session, const std::vector<std::string>& arguments) {
    if (arguments.size() != 1 || (arguments[0] != "logout" && arguments[0] != "job")) {
        throw UsageError{"record-usage takes logout or job"};
    }
    return {.occasion = arguments[0] == "job" ? Occasion::job : Occasion::logout,
            .uses = new_uses({}, session.table)};
}

Changes final_changes(Session& session) {
    write_table(session.table, session.environment);
    if (session.environment.get(last_error)) {
        session.environment.set(last_error, std::nullopt);
    }
    Changes changes = session.environment.changes();
    const auto protected_names = split(session.settings.text("LMOD_QUARANTINE_VARS"), ':');
    std::erase_if(changes.variables, [&](const auto& variable) {
        return std::find(protected_names.begin(), protected_names.end(), variable.first) !=
               protected_names.end();
    });
    session.shell.check_lengths(changes);
    return changes;
}

Outcome run(Loader& loader, const Invocation& invocation) {
    Session& session = loader.session();
    apply_options(session, invocation);
    if (invocation.has("version") || invocation.has("help")) {
        // No site file may stand between a tool and this answer.
        session.say(*about(session, invocation));
        return {};
    }
    session.read_site_files();
    apply_options(session, invocation);
    if (const auto text = about(session, invocation)) {
        return {.listing = *text};
    }
    session.read_state();
    if (invocation.command == "record-usage") {
        return usage_to_record(session, invocation.arguments);
    }
    if (const Setting& path = session.environment.get("MODULEPATH")) {
        // As under Lmod, it is tidied by the first command.
        if (const std::string tidy = join(session.table.path, ":");
            tidy != *path && !tidy.empty()) {
            session.environment.set("MODULEPATH", tidy);
        }
        session.environment.edit_path("MODULEPATH", ":", true);
    }
    const Table before = session.table;
    session.call_hook("startup", {invocation.command});
    Answer answer = run_subcommand(loader, invocation);
    if (!session.quiet() && !loader.loaded.empty()) {
        session.say(notices_on(session, loader.loaded));
    }
    if (loader.needs_checking) {
        warn_of_lost_dependencies(session);
    }
    if (!session.quiet()) {
        session.say(describe_changes(before, session.table, session.width));
    }
    session.call_hook("finalize", {invocation.command});
    session.call_hook("exit", {});
    if (invocation.has("timer")) {
        session.say(fmt::format("CPU time: {} us\n", std::clock()));
    }
    return {final_changes(session), std::move(answer.listing), answer.succeeded ? 0 : 1,
            Occasion::load, new_uses(before, session.table)};
}

Outcome failed(Loader& loader, const Failure& failure) {
    Session& session = loader.session();
    std::string text = failure.what();
    try {
        // A modulefile often fails for want of what a missing module would have set.
        for (const Request& request : failure.located ? loader.missing() : std::vector<Request>{}) {
            text += session.catalog.find(request)
                        ? ""
                        : fmt::format("\n  Note that the module {} is not available.",
                                      request.spelling());
        }
        text = session.reword("lmoderror", text, failure.key, failure.fields);
    } catch (const std::exception& error) {
        text += fmt::format("\n{}", error.what());
    }
    text = fmt::format("module: error: {}\n", trim(text));
    session.say(text);
    return {.changes = {.variables = {{last_error, text.substr(0, std::min(text.find('\0'),
                                                                           longest_kept_error))}}},
            .status = 1};
}

}  // namespace

Outcome run_command(Session& session, const std::vector<std::string>& words, bool is_ml) {
    Loader loader{session};
    try {
        return run(loader, is_ml ? parse_ml(words) : parse_module(words));
    } catch (const Exit& exit) {
        return {.status = exit.status & 0xff};
    } catch (const Failure& failure) {
        return failed(loader, failure);
    } catch (const Break&) {
        return failed(loader, Failure{"LmodBreak was called outside of a modulefile"});
    } catch (const std::exception& error) {
        return failed(loader, Failure{error.what()});
    }
}

}  // namespace cairn::modules
