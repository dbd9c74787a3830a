// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/dependencies.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"

namespace cairn::modules {
namespace {

using Requests = std::vector<Request>;

std::string spelled(const Requests& requests) {
    std::vector<std::string> names;
    names.reserve(requests.size());
    for (const Request& request : requests) {
        names.push_back(request.selector == Request::Selector::best ? request.name
                                                                    : request.spelling());
    }
    return join(names, " ");
}

[[noreturn]] void refuse(Session& session, const char* key, std::string_view complaint,
                         const Requests& requests) {
    const std::string name = session.frame().module.full_name();
    throw Failure{fmt::format("{} {}: {}", name, complaint, spelled(requests)), key,
                  Value::table().with("name", name).with("module_list", spelled(requests))};
}

/// A request with the module that it stands for.
struct Need {
    Dependency dependency;
    /// Whether that module is loaded already.
    bool is_met;
};

/// Nothing if no such module is loaded or available.
std::optional<Need> need_for(Session& session, const Request& request) {
    Need need{{request}, false};
    const Loaded* const present =
        session.table.holds(request) ? session.table.match(request.name) : nullptr;
    const bool is_plain =
        present != nullptr && request.selector != Request::Selector::latest &&
        (request.name == present->module.name || request.name == present->module.full_name());
    // "lib/2" asks for the best 2.x, even while another is loaded.
    const auto found = is_plain ? std::nullopt : session.catalog.find(request);
    if (!found && present == nullptr) {
        return std::nullopt;
    }
    const Modulefile& module = found ? found->module : present->module;
    const bool any_version = request.selector == Request::Selector::range ||
                             (found ? module.user_name : request.name) == module.name;
    need.dependency.request.name = module.name;
    need.dependency.version = any_version ? "" : module.version;
    const Loaded* const namesake = session.table.find(module.name);
    need.is_met = namesake != nullptr && namesake->status != Loaded::Status::inactive &&
                  (any_version ? request.admits(namesake->module.version)
                               : namesake->module.version == module.version);
    return need;
}

void add_user(Session& session, const std::string& name) {
    const Loaded& entry = *session.table.find(name);
    if (!entry.active() && name != session.frame().module.name) {
        std::vector<std::string> names;
        for (const Frame* frame : session.frames()) {
            if (!names.empty() || frame->module.name == name) {
                names.push_back(frame->module.full_name());
            }
        }
        session.warn(fmt::format("a cycle of dependencies: {} -> {}", join(names, " -> "),
                                 entry.module.full_name()));
    } else if (entry.users) {
        ++*session.table.edit(name)->users;
    }
}

void depend_on(Loader& loader, const Requests& requests, Mode mode) {
    Session& session = loader.session();
    for (const Request& request : requests) {
        const auto need = need_for(session, request);
        if (mode == Mode::load && need && need->is_met) {
            add_user(session, need->dependency.request.name);
        } else if (mode == Mode::load) {
            const std::vector<Wish> wish{{.request = request, .users = 1}};
            loader.require(wish);
            loader.load(wish);
        }
        if (Loaded* entry = session.table.edit(session.frame().module.name);
            entry != nullptr && need) {
            entry->needs.push_back(need->dependency);
        }
    }
    loader.needs_checking = true;
}

void depend_on_any(Loader& loader, const Requests& requests, Mode mode) {
    Session& session = loader.session();
    std::vector<Dependency> candidates;
    std::optional<std::pair<Request, Need>> choice;
    for (const Request& request : requests) {
        if (const auto need = need_for(session, request)) {
            candidates.push_back(need->dependency);
            if (!choice || (need->is_met && !choice->second.is_met)) {
                choice = {request, *need};
            }
        }
    }
    if (mode == Mode::load) {
        if (!choice) {
            refuse(session, "e_Failed_depends_any", "needs one of these, and none is available",
                   requests);
        }
        const std::vector<Wish> wish{{.request = choice->first, .users = 1}};
        if (choice->second.is_met) {
            add_user(session, choice->second.dependency.request.name);
        } else {
            loader.require(wish);
            loader.load(wish);
        }
    }
    if (Loaded* entry = session.table.edit(session.frame().module.name)) {
        entry->needs_any.push_back(std::move(candidates));
        if (mode == Mode::load) {
            entry->chosen.push_back(choice->second.dependency.request.name);
        }
    }
    loader.needs_checking = true;
}

void release(Loader& loader, const Request& request) {
    Table& table = loader.session().table;
    const Loaded* const entry = loader.session().loaded_as(request);
    if (entry != nullptr && entry->users && entry->status != Loaded::Status::pending) {
        if (int& users = *table.edit(entry->module.name)->users; --users < 1) {
            loader.unload({request});
        }
    }
}

void release_any(Loader& loader) {
    Loaded* const entry = loader.session().table.edit(loader.session().frame().module.name);
    if (entry != nullptr && !entry->chosen.empty()) {
        const Request chosen{entry->chosen.front()};
        entry->chosen.erase(entry->chosen.begin());
        release(loader, chosen);
    }
}

bool is_satisfied(Session& session, const Request& request) {
    const Loaded* const entry = session.table.match(request.name);
    if (entry == nullptr || entry->status == Loaded::Status::inactive ||
        !request.admits(entry->module.version)) {
        return false;
    }
    if (request.selector == Request::Selector::latest) {
        const auto found = session.catalog.find(request);
        return found && found->module.version == entry->module.version;
    }
    return request.name == entry->alias ||
           (entry->module.full_name() + '/').starts_with(request.name + '/');
}

void check_prerequisites(Session& session, const Statement& statement) {
    Requests unmet = statement.modules;
    const bool some_met =
        std::erase_if(unmet, [&](const Request& each) { return is_satisfied(session, each); }) > 0;
    if (statement.verb == Verb::prereq && !unmet.empty()) {
        refuse(session, "e_Prereq", "needs these to be loaded first", unmet);
    } else if (statement.verb == Verb::prereq_any && !some_met) {
        refuse(session, "e_Prereq_Any",
               unmet.size() > 1 ? "needs one of these to be loaded first"
                                : "needs this to be loaded first",
               unmet);
    }
}

void check_conflicts(Session& session, const Requests& requests) {
    Requests loaded;
    for (const Request& request : requests) {
        const Loaded* const entry = session.table.namesake(request.name);
        if (entry != nullptr && entry->active() && request.admits(entry->module.version) &&
            (request.name == entry->module.name || request.name == entry->module.full_name())) {
            loaded.push_back({entry->module.full_name()});
        }
    }
    if (!loaded.empty()) {
        refuse(session, "e_Conflict", "conflicts with what is loaded", loaded);
    }
    if (session.settings.on("LMOD_DOWNSTREAM_CONFLICTS")) {
        if (Loaded* entry = session.table.edit(session.frame().module.name)) {
            entry->conflicts.insert(entry->conflicts.end(), requests.begin(), requests.end());
        }
    }
}

void load_any(Loader& loader, const Requests& requests) {
    if (std::none_of(requests.begin(), requests.end(), [&](const Request& request) {
            loader.load({{request}});
            const auto need = need_for(loader.session(), request);
            return need && need->is_met;
        })) {
        refuse(loader.session(), "e_Failed_Load_any", "needs one of these, and none can be loaded",
               requests);
    }
}

/// mgrload(required, entry) loads one module of a list that loaded_modules() gave.
Wish listed_wish(const Statement& statement) {
    const Value& entry = statement.arguments[1];
    return {.request = Request::named(entry["userName"].text),
            .users = entry["ref_count"].truth() ? std::optional{entry["ref_count"].number_or(1)}
                                                : std::nullopt,
            .depth = entry["stackDepth"].number_or(0)};
}

void undo(Loader& loader, Verb verb, const Statement& statement) {
    if (verb == Verb::depends_on) {
        for (const Request& request : statement.modules) {
            release(loader, request);
        }
    } else if (verb == Verb::depends_on_any) {
        release_any(loader);
    } else if (verb == Verb::mgrload) {
        loader.unload({listed_wish(statement).request});
    } else if (verb <= Verb::load_any || verb == Verb::unload) {
        loader.unload(statement.modules);
    }
}

bool is_met(const Table& table, const Dependency& need) {
    const Loaded* const entry = table.find(need.request.name);
    return entry != nullptr && need.request.admits(entry->module.version) &&
           (need.version.empty() || need.version == entry->module.version);
}

}  // namespace

void take_effect_on_modules(Loader& loader, const Statement& statement, Mode mode) {
    Session& session = loader.session();
    Verb verb = statement.verb;
    if ((verb == Verb::prereq || verb == Verb::prereq_any) &&
        session.settings.on("MODULES_AUTO_HANDLING")) {
        verb = verb == Verb::prereq ? Verb::depends_on : Verb::depends_on_any;
    }
    if (mode == Mode::unload) {
        undo(loader, verb, statement);
    } else if (verb == Verb::depends_on) {
        depend_on(loader, statement.modules, mode);
    } else if (verb == Verb::depends_on_any) {
        depend_on_any(loader, statement.modules, mode);
    } else if (verb == Verb::prereq || verb == Verb::prereq_any) {
        check_prerequisites(session, statement);
    } else if (verb == Verb::conflict) {
        check_conflicts(session, statement.modules);
    } else if (mode == Mode::restore) {
        return;
    } else if (verb == Verb::load_any) {
        load_any(loader, statement.modules);
    } else if (verb == Verb::mgrload) {
        loader.load({listed_wish(statement)}, Mode::restore);
    } else if (verb == Verb::unload) {
        loader.unload(statement.modules);
    } else if (verb == Verb::purge) {
        loader.purge(!statement.arguments.empty() && statement.arguments[0]["force"].truth());
    } else {
        const auto wishes = wishes_for(statement.modules);
        loader.require(verb == Verb::try_load ? std::vector<Wish>{} : wishes);
        loader.load(wishes);
    }
}

void warn_of_lost_dependencies(Session& session) {
    std::map<std::string, std::vector<std::string>> lost;
    const auto met = [&](const Dependency& need) { return is_met(session.table, need); };
    for (const Loaded* entry : session.table.active()) {
        const auto note = [&](const Dependency& need) {
            lost[need.version.empty() ? spelled({need.request})
                                      : full_name_of(need.request.name, need.version)]
                .push_back(entry->module.full_name());
        };
        for (const Dependency& need : entry->needs) {
            if (!met(need)) {
                note(need);
            }
        }
        for (const auto& candidates : entry->needs_any) {
            if (!candidates.empty() && std::none_of(candidates.begin(), candidates.end(), met)) {
                const auto chosen = std::find_if(
                    candidates.begin(), candidates.end(),
                    [&](const Dependency& each) { return entry->uses(each.request.name) > 0; });
                note(chosen == candidates.end() ? candidates.front() : *chosen);
            }
        }
    }
    std::vector<std::string> items;
    items.reserve(lost.size());
    for (const auto& [name, dependents] : lost) {
        items.push_back(fmt::format("{} (required by: {})", name, join(dependents, ", ")));
    }
    if (!items.empty()) {
        session.warn("these dependencies are not loaded: " + join(items, ", "), "w_MissingModules",
                     Value::table().with("missing", join(items, ", ")));
    }
}

}  // namespace cairn::modules
