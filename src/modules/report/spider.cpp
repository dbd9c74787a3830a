// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/report/spider.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/text.hpp"
#include "modules/report/hierarchy.hpp"
#include "modules/report/layout.hpp"

namespace cairn::modules {
namespace {

constexpr std::size_t most_suggested_routes = 5;

/// Each different full name once, in order.
std::vector<const Item*> versions_in(const Items& items) {
    std::vector<const Item*> versions;
    for (const Item* item : items) {
        if (versions.empty() || versions.back()->version().version != item->version().version) {
            versions.push_back(item);
        }
    }
    return versions;
}

std::string_view description_of(const Items& items) {
    for (auto item = items.rbegin(); item != items.rend(); ++item) {
        if (const auto text =
                (*item)->is_extension() ? "" : (*item)->description->fact("Description");
            !text.empty()) {
            return text;
        }
    }
    return {};
}

std::string marked_name(const Item& item) {
    return item.is_extension() ? item.version().full_name() + " (E)" : item.version().full_name();
}

std::string summary(Session& session, const Items& items, bool terse) {
    std::string text;
    for (const Items& group : by_name(items)) {
        const std::string& name = group.front()->version().name;
        text += terse ? (group.front()->version().version.empty() ? "" : name + "/\n")
                      : "\n  " + name + ':';
        const char* separator = " ";
        for (const Item* item : versions_in(group)) {
            terse ? (text += item->version().full_name() + terse_suffix(session, item->standing)) +=
                    '\n'
                  : (text += std::exchange(separator, ", ")) += marked_name(*item);
        }
        if (!terse) {
            (text += '\n') += filled(description_of(group), 4, session.width);
        }
    }
    return text;
}

std::string heading(Session& session, const std::string& title, const Items& items) {
    const std::string line = rule("", session.width);
    const std::string description = filled(description_of(items), 6, session.width);
    return fmt::format("\n{0}  {1}\n{0}{2}", line, title,
                       description.empty() ? "" : "    Description:\n" + description + '\n');
}

std::string versions_page(Session& session, const Items& items,
                          const std::vector<std::string>& similar) {
    std::string text =
        heading(session, items.front()->version().name + ':', items) + "    Versions:\n";
    for (const Item* item : versions_in(items)) {
        const Value subject = Value::table()
                                  .with("fullName", item->version().full_name())
                                  .with("Category", item->description->fact("Category"));
        const std::string decoration =
            session.call_hook("spider_decoration", {subject}).result.words();
        text += fmt::format("      {}{}\n", marked_name(*item),
                            decoration.empty() ? "" : " (" + decoration + ')');
    }
    text += similar.empty()
                ? ""
                : "\n    Other names that match:\n" + filled(join(similar, " "), 6, session.width);
    return text + fmt::format("\n    \"module spider {}\" tells how to load one version.\n",
                              items.back()->version().full_name());
}

std::string version_page(Session& session, Hierarchy& hierarchy, const Items& items, bool terse) {
    const Item& first = *items.front();
    const std::string full_name = first.version().full_name();
    auto routes = hierarchy.routes_to(items);
    const bool is_direct = routes.erase("") > 0;
    std::string lines;
    for (const std::string& route : routes) {
        lines += (terse ? "" : "      ") + route + '\n';
    }
    if (terse) {
        return lines.empty() ? full_name + '\n' : lines;
    }
    std::string text = heading(session, first.version().name + ": " + marked_name(first), items);
    text +=
        is_direct ? fmt::format("    It can be loaded directly: module load {}\n", full_name) : "";
    if (!lines.empty()) {
        text += fmt::format("    {} the modules of any one of these lines{}:\n\n{}",
                            is_direct ? "There are other builds of it. For those, load" : "Load",
                            first.is_extension() ? " to get it" : " first", lines);
    }
    for (const auto& [kind, tags] : first.description->properties()) {
        text +=
            fmt::format("\n    Property {}: {}\n", kind, join({tags.begin(), tags.end()}, ", "));
    }
    if (const auto extensions = first.description->extensions();
        !extensions.empty() && !first.is_extension()) {
        text += "\n    Extensions:\n" +
                filled(join({extensions.begin(), extensions.end()}, " "), 6, session.width);
    }
    if (const std::string_view help = trim(first.description->help);
        !help.empty() && !first.is_extension()) {
        text += "\n    Help:\n";
        for (const std::string_view line : split(help, '\n')) {
            text += fmt::format("{}{}\n", line.empty() ? "" : "      ", line);
        }
    }
    return text;
}

/// The name or full name itself if there is such a module, and else all that match.
Items search(Session& session, const Hierarchy& hierarchy, const Query& query,
             const std::string& pattern) {
    const Items exact = hierarchy.named(pattern);
    return !exact.empty() ? exact : hierarchy.where([&](const Item& item) {
        return query.matches(session, item.version().full_name(), pattern) ||
               (query.regexp && query.matches(session, item.version().name, pattern));
    });
}

std::string pages(Session& session, Hierarchy& hierarchy, const Query& query,
                  const std::string& pattern) {
    const Items found = search(session, hierarchy, query, pattern);
    if (found.empty() && !query.terse) {
        throw Failure{"no module matches " + quote(pattern) + hierarchy.suggestion_for(pattern),
                      "e_Failed_2_Find", Value::table().with("name", pattern)};
    }
    std::string text;
    for (const Items& group : by_name(found)) {
        const auto versions = versions_in(group);
        const Version& first = versions.front()->version();
        if (query.terse && (versions.size() > 1 || first.full_name() != pattern)) {
            for (const Item* item : versions) {
                text += item->version().full_name() + '\n';
            }
        } else if (versions.size() == 1) {
            text += version_page(session, hierarchy, group, query.terse);
        } else {
            std::vector<std::string> similar;
            for (const Items& other : by_name(hierarchy.where([&](const Item& item) {
                     return first.name == pattern && item.version().name != pattern &&
                            query.matches(session, item.version().name, pattern);
                 }))) {
                similar.push_back(other.front()->version().name);
            }
            text += versions_page(session, group, similar);
        }
    }
    return text;
}

std::string as_json(Hierarchy& hierarchy, const Items& items) {
    Json modules = Json::array();
    for (const Item* item : items) {
        if (item->is_extension()) {
            continue;
        }
        const Description& description = *item->description;
        const Version& version = item->version();
        Json parents = Json::array();
        for (const Survey::Route& route : hierarchy.survey.routes_to(version.tree)) {
            parents.append(json_array(route));
        }
        Json json = module_json({version.name, version.version, "", version.file}, item->standing,
                                description.properties());
        json.set("folder", version.tree->path())
            .set("parents", std::move(parents))
            .set("description", description.fact("Description"));
        json.set("whatis", json_array(description.whatis()))
            .set("help", description.help)
            .set("extensions", json_array(description.extensions()));
        modules.append(std::move(
            json.set("problem", description.problem.empty() ? Json{} : Json{description.problem})));
    }
    return Json::object().set("modules", std::move(modules)).text() + '\n';
}

std::string explain_one(Session& session, Hierarchy& hierarchy, const Request& request,
                        bool& is_known) {
    const std::string name =
        request.selector == Request::Selector::best ? quote(request.name) : request.spelling();
    const Items items = hierarchy.where([&](const Item& item) {
        const Version& version = item.version();
        return (version.name == request.name || version.full_name() == request.name ||
                (request.name.starts_with(version.name + '/') &&
                 abbreviates(version_in(request.name, version.name), version.version))) &&
               request.admits_order(version.order);
    });
    auto routes = hierarchy.routes_to(items);
    routes.erase("");
    if (session.catalog.find(request)) {
        return name + " does not stay loaded: another module of this command has unloaded it";
    }
    if (routes.empty()) {
        for (const Tree* tree : session.catalog.path()) {
            if (const std::string file = full_name_of(tree->path(), request.name);
                items.empty() && is_file(file)) {
                return fmt::format("{} is unknown: {} {}", name, file,
                                   ::access(file.c_str(), R_OK) != 0
                                       ? "cannot be read"
                                       : "is hidden by a rule, or does not start with #%Module");
            }
        }
        return "the module " + name + " is unknown" + hierarchy.suggestion_for(request.name);
    }
    is_known = true;
    std::string text = name +
                       (items.front()->is_extension() ? " is an extension of another module"
                                                      : " exists, but needs other modules first") +
                       ". Try one of:";
    std::size_t count = 0;
    for (const std::string& route : routes) {
        if (++count <= most_suggested_routes) {
            text += fmt::format("\n    module load {} {}", route,
                                items.front()->is_extension() ? "" : request.name);
        }
    }
    return text + (count > most_suggested_routes
                       ? fmt::format("\n  \"module spider {}\" tells of more.", request.name)
                       : "");
}

}  // namespace

std::string spider(Session& session, const Query& query) {
    Hierarchy hierarchy{session};
    const Items all = hierarchy.where([](const Item&) { return true; });
    if (query.json) {
        Items found = query.patterns.empty() ? all : Items{};
        for (const std::string& pattern : query.patterns) {
            const Items more = search(session, hierarchy, query, pattern);
            found.insert(found.end(), more.begin(), more.end());
        }
        return as_json(hierarchy, found);
    }
    std::string text = query.patterns.empty() ? summary(session, all, query.terse) : "";
    for (const std::string& pattern : query.patterns) {
        text += pages(session, hierarchy, query, pattern);
    }
    if (query.terse) {
        return text;
    }
    hierarchy.survey.warn_of_broken_files();
    return with_advice(session, "spider", std::move(text),
                       query.patterns.empty()
                           ? "\"module spider NAME\" lists one name's versions, and \"module "
                             "spider NAME/VERSION\"\ntells what to load first."
                           : "");
}

std::string search_keywords(Session& session, const Query& query) {
    Hierarchy hierarchy{session};
    const Items found = hierarchy.where([&](const Item& item) {
        const auto lines = item.description->whatis();
        const auto selects = [&](std::string_view text) { return query.selects(session, text); };
        return selects(item.version().full_name()) ||
               (!item.is_extension() && (selects(item.description->help) ||
                                         std::any_of(lines.begin(), lines.end(), selects)));
    });
    if (query.json || query.terse) {
        return query.json ? as_json(hierarchy, found) : summary(session, found, true);
    }
    return found.empty() ? "No module matches.\n" : summary(session, found, false) + '\n';
}

std::string list_categories(Session& session, const Query& query) {
    const Hierarchy hierarchy{session};
    std::map<std::string, std::map<std::string, int>> categories;
    for (const Item* item :
         hierarchy.where([](const Item& each) { return !each.is_extension(); })) {
        for (const std::string_view category : split(item->description->fact("Category"), ',')) {
            if (!trim(category).empty() && query.selects(session, category)) {
                ++categories[std::string{trim(category)}][item->version().name];
            }
        }
    }
    std::string text;
    std::vector<std::string> names;
    for (const auto& [category, modules] : categories) {
        std::vector<std::string> cells;
        for (const auto& [name, count] : modules) {
            cells.push_back(fmt::format("{} ({})", name, count));
        }
        text += '\n' + rule(category, session.width) + in_columns(cells, session.width);
        names.push_back(category);
    }
    if (!query.patterns.empty() || names.empty()) {
        return names.empty() ? "No category matches.\n" : text + '\n';
    }
    if (const Value chosen = session.call_hook("category", {"simple", Value::list(names)}).result;
        chosen.is_table()) {
        names = chosen.texts();
    }
    return '\n' + rule("Categories", session.width) + in_columns(names, session.width) +
           "\n\"module category NAME\" lists its modules.\n\n";
}

Failure explain_missing(Session& session, const std::vector<Request>& requests) {
    Hierarchy hierarchy{session};
    std::vector<std::string> reasons;
    std::vector<std::string> names;
    bool is_known = false;
    for (const Request& request : requests) {
        reasons.push_back(explain_one(session, hierarchy, request, is_known));
        names.push_back(request.spelling());
    }
    const std::string list = join(names, " ");
    return Failure{join(reasons, "\n"), is_known ? "e_Failed_Load_2" : "e_Failed_Load",
                   Value::table().with("module_list", list).with("kA", list).with("kB", list)};
}

std::vector<std::string> known_names(Session& session) {
    const Hierarchy hierarchy{session};
    std::set<std::string> names;
    for (const Item* item : hierarchy.where([](const Item&) { return true; })) {
        names.insert({item->version().name, item->version().full_name()});
    }
    return {names.begin(), names.end()};
}

std::string spider_table(Session& session) {
    const Survey survey{session, true};
    std::map<std::string, std::map<std::string, Value>> trees;
    for (const Description& description : survey.modules()) {
        const Version& version = *description.version;
        const auto lines = description.whatis();
        Value& files =
            trees[version.tree->path()].try_emplace(version.name, Value::table()).first->second;
        files.with(version.full_name(),
                   Value::table()
                       .with("Version", Value::text_or_false(version.version))
                       .with("canonical", version.version)
                       .with("fn", version.file)
                       .with("mpath", version.tree->path())
                       .with("pV", version.order)
                       .with("wV", version.weight)
                       .with("help", description.help)
                       .with("whatis", Value::list({lines.begin(), lines.end()}))
                       .with("Description", description.fact("Description")));
    }
    Value table = Value::table();
    for (auto& [path, names] : trees) {
        Value tree = Value::table();
        for (auto& [name, files] : names) {
            tree.with(name, Value::table()
                                .with("defaultT", Value::table())
                                .with("dirT", Value::table())
                                .with("fileT", std::move(files)));
        }
        table.with(path, std::move(tree));
    }
    return "spiderT = " + table.source(true) + '\n';
}

}  // namespace cairn::modules
