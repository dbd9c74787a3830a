// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/command/subcommands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "common/file.hpp"
#include "common/text.hpp"
#include "modules/engine/collections.hpp"
#include "modules/engine/effects.hpp"
#include "modules/engine/inspect.hpp"
#include "modules/report/avail.hpp"
#include "modules/report/layout.hpp"
#include "modules/report/loaded.hpp"
#include "modules/report/spider.hpp"

namespace cairn::modules {
namespace {

struct Call : Invocation {
    Loader& loader;
    Session& session;

    [[nodiscard]] Request request(std::string_view text) const {
        Request named = Request::named(text);
        named.selector = has("latest") ? Request::Selector::latest : named.selector;
        return named;
    }

    [[nodiscard]] std::vector<Request> requests() const {
        std::vector<Request> all(arguments.size());
        std::transform(arguments.begin(), arguments.end(), all.begin(),
                       [&](const auto& text) { return request(text); });
        return all;
    }

    [[nodiscard]] std::string collection() const {
        return arguments.empty() ? "default" : arguments.front();
    }

    [[nodiscard]] Query query() const {
        return {arguments,
                has("regexp"),
                has("terse") || has("terse_show_extensions"),
                has("json"),
                has("default"),
                has("brief"),
                has("terse_show_extensions"),
                session.options["availStyle"].text};
    }
};

void require_all(Loader& loader) {
    if (const auto missing = loader.missing(); !missing.empty()) {
        throw explain_missing(loader.session(), missing);
    }
}

void load_all(Loader& loader, const std::vector<Request>& requests, bool must) {
    const auto wishes = wishes_for(requests);
    loader.require(wishes);
    loader.load(wishes);
    if (must) {
        require_all(loader);
    }
}

Answer unload(const Call& call) {
    call.loader.unload_unless_sticky(call.requests(), call.has("force"));
    require_all(call.loader);
    return {};
}

Answer check_syntax(const Call& call) {
    for (const Request& request : call.requests()) {
        const auto found = call.session.catalog.find(request);
        if (!found) {
            throw explain_missing(call.session, {request});
        }
        inspect(call.session, found->module, Mode::check);
    }
    return {};
}

Answer load(const Call& call) {
    if (call.has("check_syntax")) {
        return check_syntax(call);
    }
    std::vector<Request> unwanted;
    std::vector<Request> wanted;
    for (const std::string& word : call.arguments) {
        (word.starts_with('-') ? unwanted : wanted)
            .push_back(call.request(word.substr(word.find_first_of("+-") == 0 ? 1 : 0)));
    }
    if (!unwanted.empty()) {
        call.loader.unload_unless_sticky(unwanted, call.has("force"));
    }
    load_all(call.loader, wanted, call.command == "load");
    return {};
}

Answer swap(const Call& call) {
    const Table& table = call.session.table;
    const Request old = call.request(call.arguments.front());
    const Loaded* const entry =
        call.arguments.size() == 1 ? table.namesake(old.name) : table.match(old.name);
    if (entry == nullptr) {
        throw Failure{quote(old.name) + " is not loaded, so it cannot be swapped", "e_Swap_Failed",
                      Value::table().with("name", old.name)};
    }
    call.loader.unload({{entry->module.name}});
    const Request wanted = call.request(call.arguments.back());
    load_all(call.loader, {wanted}, false);
    // Under Lmod a swap goes through even if the new module misses something, so this only warns.
    if (const auto missing = call.loader.missing(); !missing.empty()) {
        const Failure failure = explain_missing(call.session, missing);
        if (std::any_of(missing.begin(), missing.end(),
                        [&](const Request& each) { return each.name == wanted.name; })) {
            throw Failure{failure};
        }
        call.session.warn(failure.what());
    }
    return {};
}

Answer use(const Call& call) {
    Statement statement{Verb::prepend_path};
    std::vector<std::string> folders;
    for (auto word = call.arguments.begin(); word != call.arguments.end(); ++word) {
        if (*word == "--priority") {
            const auto priority =
                ++word == call.arguments.end() ? std::nullopt : parse_integer<int>(*word);
            statement.priority = priority > INT_MIN
                                     ? priority.value_or(0)
                                     : throw UsageError{"--priority takes a whole number"};
        } else if (word->starts_with('-')) {
            statement.verb =
                *word == "-a" || *word == "--append" ? Verb::append_path : Verb::prepend_path;
        } else if (!word->empty()) {
            const std::string real =
                word->starts_with('/') || word->starts_with('~') ? *word : real_path(*word);
            folders.push_back(real.empty() ? absolute_path_of(*word) : real);
        }
    }
    for (const std::string& folder : folders) {
        statement.arguments = {"MODULEPATH", folder};
        take_effect(call.loader, statement, Mode::load);
    }
    call.loader.reconcile();
    return {};
}

Answer unuse(const Call& call) {
    PathList& path = call.session.environment.edit_path("MODULEPATH", ":", true);
    for (const std::string& word : call.arguments) {
        for (const std::string& folder : path_entries(word, ":", call.session.home())) {
            path.erase(folder);
            path.erase(folder.starts_with('/') || folder.empty() ? folder : real_path(folder));
        }
    }
    call.loader.path_changed();
    call.loader.reconcile();
    return {};
}

Answer inspect_modules(const Call& call) {
    Session& session = call.session;
    const Mode mode = call.command == "show"   ? Mode::show
                      : call.command == "help" ? Mode::help
                                               : Mode::whatis;
    std::string text = call.arguments.empty() ? usage() : "";
    std::vector<Request> unknown;
    for (const Request& request : call.requests()) {
        const Loaded* const entry = session.table.find(request.name);
        const auto found = entry != nullptr && entry->active() ? Found{entry->module}
                                                               : session.catalog.find(request);
        if (!found) {
            unknown.push_back(request);
        } else if (const Modulefile& module = found->module;
                   call.has("location") || call.has("terse")) {
            text += module.file + '\n';
        } else {
            text += mode == Mode::show
                        ? fmt::format("{0}   {1}:\n{0}", rule("", session.width), module.file)
                    : mode == Mode::help
                        ? '\n' + rule("Help for " + module.full_name(), session.width)
                        : "";
            text +=
                (call.has("raw") ? read_file(module.file) : inspect(session, module, mode)) + '\n';
            call.loader.loaded[module.full_name()] = module.file;
        }
    }
    // Tools that set LMOD_QUIET ask about modules that may not exist, and expect success.
    if (!unknown.empty() && !session.quiet() && !call.has("terse") && !call.has("location")) {
        session.say(text);
        throw explain_missing(session, unknown);
    }
    return {text};
}

void reset(const Call& call) {
    std::string list = call.session.settings.text("LMOD_SYSTEM_DEFAULT_MODULES");
    if (list.empty() && !call.has("initial_load")) {
        throw Failure{
            "this site has no default modules: LMOD_SYSTEM_DEFAULT_MODULES is empty. \"module "
            "purge\" unloads all.",
            "w_SYS_DFLT_EMPTY"};
    }
    return_to_base(call.loader);
    std::replace_if(
        list.begin(), list.end(), [](char c) { return c == ':' || c == ','; }, ' ');
    std::vector<Request> requests;
    for (const std::string_view name :
         split_words(list == "__NO_SYSTEM_DEFAULT_MODULES__" ? std::string_view{} : list)) {
        requests.push_back(Request::named(name));
    }
    load_all(call.loader, requests, true);
    if (!call.has("initial_load")) {
        call.session.inform("The site's default modules are loaded.", "m_Reset_SysDflt");
    }
}

Answer restore(const Call& call) {
    Session& session = call.session;
    const std::string name = call.collection();
    const auto file = name == "system" ? std::nullopt : find_collection(session, name);
    if (!file && name != "system" && (!call.arguments.empty() || call.command == "getdefault")) {
        throw Failure{
            "there is no collection " + quote(name) + did_you_mean(name, collection_names(session)),
            "e_Unknown_Coll", Value::table().with("collection", name)};
    }
    const auto fault = file ? restore_collection(call.loader, *file) : std::nullopt;
    if (fault) {
        const std::string message = fmt::format(
            "the collection {0} is out of date: {1}. Load its modules again, and then \"module "
            "save {0}\".",
            name, *fault);
        if (name != "default") {
            throw Failure{message, "w_Broken_Coll", Value::table().with("collectionName", name)};
        }
        session.warn(message, "w_Broken_Coll", Value::table().with("collectionName", name));
    }
    if (!file || fault) {
        reset(call);
    } else if (!call.has("initial_load") && call.command == "restore") {
        session.inform(fmt::format("The collection {} is loaded.", quote(name)), "m_Restore_Coll");
    }
    if (file && !fault && name == "default") {
        session.environment.set("__LMOD_DEFAULT_MODULES_LOADED__", "1");
    }
    const std::string restored = file ? name : "system";
    session.call_hook("restore", {Value::table()
                                      .with("collection", restored)
                                      .with("name", restored)
                                      .with("fn", file ? Value{*file} : Value{})});
    return {};
}

Answer save(const Call& call) {
    const std::string name = call.collection();
    // These are warnings, with status 0, in Lmod.
    if (name == "system" || name.find('.') != std::string::npos) {
        call.session.warn(fmt::format("nothing is saved: {} cannot name a collection, as it {}",
                                      quote(name),
                                      name == "system" ? "is reserved" : "holds a dot"));
    } else if (call.session.table.active().empty() && !call.has("force")) {
        call.session.warn(
            "nothing is saved: no module is loaded. \"module --force save\" saves an empty "
            "collection.");
    } else {
        save_collection(call.session, name);
        call.session.inform(fmt::format("The loaded modules are saved as {}.", quote(name)),
                            "m_Save_Coll", Value::table().with("a", name));
    }
    return {};
}

std::string lines_or_columns(const Call& call, const std::string& heading,
                             const std::vector<std::string>& names) {
    return call.has("terse")
               ? join(names, "\n") + (names.empty() ? "" : "\n")
               : heading +
                     (names.empty() ? "  None.\n" : in_numbered_columns(names, call.session.width));
}

Answer describe(const Call& call) {
    const auto file = find_collection(call.session, call.collection());
    if (!file) {
        call.session.warn("there is no collection " + quote(call.collection()));
        return {};
    }
    const Table saved = read_collection(*file);
    std::string changes = ':' + saved.base_path.value_or("") + ':';
    std::vector<std::string> names;
    for (const Loaded* entry : saved.active()) {
        names.push_back(call.session.settings.on("LMOD_PIN_VERSIONS") ? entry->module.full_name()
                                                                      : entry->module.user_name);
        changes += join(entry->path_changes, "");
    }
    std::string text;
    for (const std::string& folder : saved.path) {
        if (changes.find(':' + folder + ':') == std::string::npos &&
            changes.find(lua_quote(folder)) == std::string::npos) {
            text.insert(0, "module use " + folder + '\n');
        }
    }
    return {text +
            lines_or_columns(
                call, fmt::format("The collection {} holds:\n", quote(call.collection())), names)};
}

Answer disable(const Call& call) {
    for (const std::string& name :
         call.arguments.empty() ? std::vector{call.collection()} : call.arguments) {
        disable_collection(call.session, name)
            ? call.session.inform(
                  fmt::format("The collection is put aside as {}.", quote(name + '~')))
            : call.session.warn("there is no collection " + quote(name));
    }
    return {};
}

Answer ask(const Call& call) {
    const auto requests = call.requests();
    return {.succeeded = std::all_of(requests.begin(), requests.end(), [&](const Request& request) {
                return call.command == "is-loaded" ? call.session.is_loaded(request)
                                                   : call.session.is_available(request);
            })};
}

Answer table_list(const Call& call) {
    Value list = Value::table();
    for (const Loaded* entry : call.session.table.active()) {
        list.with(entry->module.name, entry->module.version);
    }
    return {"activeList = " + list.source(true) + '\n'};
}

Answer why(const Call& call) {
    std::string text;
    for (const std::string& name : call.arguments) {
        text += explain_presence(call.session, name);
    }
    return {text};
}

template <std::string (*report)(Session&, const Query&)>
Answer listing(const Call& call) {
    return {report(call.session, call.query())};
}

template <auto action>
Answer silent(const Call& call) {
    action(call);
    return {};
}

struct Subcommand {
    std::string_view name;
    Answer (*run)(const Call&);
    std::size_t least = 0;
    std::size_t most = SIZE_MAX;
};

const Subcommand subcommands[] = {
    {"load", load},
    {"try-load", load},
    {"unload", unload},
    {"swap", swap, 1, 2},
    {"purge", silent<[](const Call& c) { c.loader.purge(c.has("force")); }>},
    {"update", silent<[](const Call& c) { c.loader.reconcile(true); }>},
    {"refresh", silent<[](const Call& c) { refresh(c.session); }>},
    {"use", use},
    {"unuse", unuse},
    {"list", listing<list_loaded>},
    {"why", why, 1},
    {"avail", listing<list_available>},
    {"overview", listing<overview>},
    {"spider", listing<spider>},
    {"keyword", listing<search_keywords>},
    {"category", listing<list_categories>},
    {"show", inspect_modules},
    {"help", inspect_modules},
    {"whatis", inspect_modules},
    {"save", save, 0, 1},
    {"savelist",
     [](const Call& c) -> Answer {
         return {lines_or_columns(c, "Your collections:\n", collection_names(c.session))};
     }},
    {"reset", silent<reset>},
    {"restore", restore, 0, 1},
    {"getdefault", restore, 0, 1},
    {"describe", describe, 0, 1},
    {"disable", disable},
    {"is-loaded", ask},
    {"is-avail", ask},
    {"last-error",
     [](const Call& c) -> Answer {
         return {c.session.environment.get("__LMOD_LAST_ERROR").value_or("")};
     }},
    {"tablelist", table_list},
};

std::vector<std::string> loaded_names(const Session& session, std::string_view start) {
    std::vector<std::string> names;
    for (const Loaded* entry : session.table.active()) {
        names.push_back(std::string{start} + entry->module.full_name());
    }
    return names;
}

std::vector<std::string> candidates_for(Session& session, const Invocation& so_far,
                                        const std::string& word, bool is_first) {
    const auto is = [&](std::string_view names) {
        return fmt::format(" {} ", names).find(' ' + so_far.command + ' ') != std::string::npos;
    };
    if (word.starts_with("--")) {
        return option_names();
    }
    if (is("unload why is-loaded") || (is("swap") && so_far.arguments.empty()) ||
        (is("load") && word.starts_with('-'))) {
        return loaded_names(session, word.starts_with('-') ? "-" : "");
    }
    if (is("save restore getdefault describe disable")) {
        return collection_names(session);
    }
    if (is("unuse") || is("spider")) {
        return is("unuse") ? session.table.path : known_names(session);
    }
    auto names = is("load try-load swap show help whatis is-avail avail")
                     ? loadable_names(session)
                     : std::vector<std::string>{};
    for (const std::string& command : is_first ? command_names() : std::vector<std::string>{}) {
        names.push_back(command);
    }
    return names;
}

}  // namespace

Answer run_subcommand(Loader& loader, const Invocation& invocation) {
    const auto* const subcommand =
        std::find_if(std::begin(subcommands), std::end(subcommands),
                     [&](const Subcommand& each) { return each.name == invocation.command; });
    if (subcommand == std::end(subcommands)) {
        throw UsageError{"a subcommand is missing.\n\n" + usage()};
    }
    if (const std::size_t count = invocation.arguments.size();
        count < subcommand->least || count > subcommand->most) {
        throw UsageError{fmt::format("too {} arguments for {}; \"module help\" shows them",
                                     count < subcommand->least ? "few" : "many",
                                     invocation.command)};
    }
    const std::string& command = invocation.command;
    if (invocation.has("json") && command != "list" && command != "avail" && command != "spider" &&
        command != "keyword") {
        throw UsageError{"--json is for list, avail, spider and keyword, not for " + command};
    }
    if (invocation.has("check_syntax") && command != "load") {
        throw UsageError{"--check_syntax is for load, not for " + command};
    }
    return subcommand->run({invocation, loader, loader.session()});
}

std::vector<std::string> completions(Session& session, std::vector<std::string> words, bool is_ml) {
    words.resize(std::max<std::size_t>(words.size(), 1));
    const std::string word = words.back();
    words.pop_back();
    Invocation so_far = is_ml ? parse_ml(words) : parse_module(words);
    const bool is_first = std::all_of(words.begin(), words.end(),
                                      [](const auto& each) { return each.starts_with('-'); });
    if (is_ml && is_first) {
        so_far.command = "load";
    }
    auto names = candidates_for(session, so_far, word, is_first);
    std::erase_if(names, [&](const std::string& name) { return !name.starts_with(word); });
    return names;
}

}  // namespace cairn::modules
