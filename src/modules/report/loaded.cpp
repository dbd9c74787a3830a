// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/report/loaded.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/file.hpp"
#include "common/text.hpp"
#include "modules/report/layout.hpp"

namespace cairn::modules {
namespace {

using Entries = std::vector<const Loaded*>;

/// The module that loaded this one, if it is still there.
const Loaded* parent_of(const Table& table, const Loaded& entry) {
    if (!entry.loaded_by.empty() || entry.depth == 0) {
        return table.find(entry.loaded_by);
    }
    // Lmod does not record it. A module becomes active right after those that it has loaded.
    const Entries active = table.active();
    const auto parent =
        std::find_if(std::find(active.begin(), active.end(), &entry), active.end(),
                     [&](const Loaded* later) { return later->depth < entry.depth; });
    return parent == active.end() ? nullptr : *parent;
}

std::vector<std::string> dependents_of(const Table& table, const Loaded& entry) {
    std::vector<std::string> names;
    for (const Loaded* other : table.active()) {
        if (other->uses(entry.module.name) > 0) {
            names.push_back(other->module.full_name());
        }
    }
    return names;
}

/// The site's listHook may drop modules and change their order.
Entries as_the_site_lists(Session& session, Entries entries) {
    if (!session.has_hook("listHook")) {
        return entries;
    }
    Value list = Value::table();
    for (const Loaded* entry : entries) {
        const Modulefile& module = entry->module;
        list.add(Value::table()
                     .with("sn", module.name)
                     .with("fullName", module.full_name())
                     .with("name", module.full_name())
                     .with("displayName", module.full_name())
                     .with("userName", module.user_name)
                     .with("fn", module.file)
                     .with("stackDepth", entry->depth)
                     .with("loadOrder", static_cast<int>(list.items.size()) + 1));
    }
    const auto [result, argument] = session.call_hook("listHook", {list});
    entries.clear();
    for (const Value& item : (result.is_table() ? result : argument).items) {
        if (const Loaded* entry = session.table.find(item["sn"].text)) {
            entries.push_back(entry);
        }
    }
    return entries;
}

std::string as_json(const Table& table, const Entries& active, const Entries& inactive) {
    const auto array = [&](const Entries& entries) {
        Json list = Json::array();
        for (const Loaded* entry : entries) {
            const Loaded* const parent = parent_of(table, *entry);
            Json json = module_json(entry->module, entry->standing, entry->properties);
            json.set("requested_as", entry->alias.empty() ? entry->module.user_name : entry->alias);
            json.set("direct", entry->depth == 0)
                .set("loaded_by", parent == nullptr ? Json{} : Json{parent->module.full_name()});
            list.append(
                std::move(json.set("required_by", json_array(dependents_of(table, *entry)))));
        }
        return list;
    };
    return Json::object().set("modules", array(active)).set("inactive", array(inactive)).text() +
           '\n';
}

}  // namespace

std::string list_loaded(Session& session, const Query& query) {
    Entries active = as_the_site_lists(session, session.table.active());
    Entries inactive = session.table.inactive();
    const bool any = !active.empty() || !inactive.empty();
    for (Entries* entries : {&active, &inactive}) {
        std::erase_if(*entries, [&](const Loaded* entry) {
            return (query.brief && entry->depth > 0) ||
                   (!query.selects(session, entry->module.full_name()) &&
                    (entry->alias.empty() || !query.selects(session, entry->alias)));
        });
    }
    if (query.json || !any) {
        return query.json ? as_json(session.table, active, inactive) : "No modules loaded\n";
    }
    std::string text;
    if (query.terse) {
        for (const Loaded* entry : active) {
            text += entry->module.full_name() + (entry->alias.empty() ? "" : '\n' + entry->alias) +
                    terse_suffix(session, entry->standing) + '\n';
        }
        return text;
    }
    const bool shows_hidden = session.shows_hidden("list");
    const auto hidden = std::erase_if(active, [&](const Loaded* entry) {
        return entry->standing.hidden_when_loaded && !shows_hidden;
    });
    Legend legend{session};
    std::vector<std::string> cells;
    for (const Loaded* entry : active) {
        const std::string full_name = entry->module.full_name();
        const bool is_virtual = entry->alias == full_name;
        cells.push_back((entry->alias.empty() || is_virtual ? "" : entry->alias + " -> ") +
                        legend.mark(entry->module.name, full_name,
                                    is_virtual ? Standing{} : entry->standing, entry->properties));
    }
    const std::string ending =
        query.patterns.empty() ? ":\n" : " Matching: " + join(query.patterns, " or ") + '\n';
    text = "\nCurrently Loaded Modules" + ending +
           (cells.empty() ? "  None found.\n" : in_numbered_columns(cells, session.width)) +
           legend.text();
    if (hidden > 0) {
        text += "\n\"module --show_hidden list\" shows the hidden ones too.\n";
    }
    cells.clear();
    for (const Loaded* entry : inactive) {
        cells.push_back(entry->module.user_name);
    }
    text += cells.empty()
                ? ""
                : "\nInactive Modules" + ending + in_numbered_columns(cells, session.width);
    return with_advice(session, "list", text, "");
}

std::string explain_presence(Session& session, const std::string& name) {
    const Table& table = session.table;
    const Loaded* entry = table.match(Request::named(name).name);
    if (entry == nullptr) {
        std::vector<std::string> names;
        for (const Loaded* other : table.active()) {
            names.push_back(name.find('/') == std::string::npos ? other->module.name
                                                                : other->module.full_name());
        }
        throw Failure{quote(name) + " is not loaded" + did_you_mean(name, names)};
    }
    const Loaded& subject = *entry;
    std::string text = subject.active() ? ""
                                        : subject.module.user_name +
                                              " is inactive: MODULEPATH does not offer it now.\n";
    for (Entries seen;
         entry != nullptr && std::find(seen.begin(), seen.end(), entry) == seen.end();) {
        seen.push_back(entry);
        const Loaded* const parent = parent_of(table, *entry);
        const std::string& asked = entry->alias.empty() ? entry->module.user_name : entry->alias;
        text += fmt::format(
            "{} was loaded {}.\n", entry->module.full_name(),
            parent != nullptr ? "by " + parent->module.full_name()
            : entry->depth == 0
                ? fmt::format("directly, as \"{}\"", asked)
                : fmt::format("by {}, which has since been unloaded",
                              entry->loaded_by.empty() ? "a module" : entry->loaded_by));
        entry = parent;
    }
    if (const auto dependents = dependents_of(table, subject); !dependents.empty()) {
        text += fmt::format("{} is required by: {}\n", subject.module.full_name(),
                            join(dependents, " "));
    }
    return text;
}

std::string describe_changes(const Table& before, const Table& after, int width) {
    std::vector<std::string> inactive;
    std::vector<std::string> activated;
    std::vector<std::string> reloaded;
    std::vector<std::string> changed;
    for (const Entries& entries : {before.active(), before.inactive()}) {
        for (const Loaded* old : entries) {
            const Loaded* const now = after.find(old->module.name);
            if (now == nullptr ||
                (now->status == old->status && now->module.file == old->module.file)) {
                continue;
            }
            if (now->status != old->status) {
                now->active() ? activated.push_back(now->module.full_name())
                              : inactive.push_back(old->module.user_name);
            } else if (now->module.version == old->module.version) {
                reloaded.push_back(now->module.full_name());
            } else {
                changed.push_back(old->module.full_name() + " => " + now->module.full_name());
            }
        }
    }
    std::string text;
    const auto section = [&](const char* heading, std::vector<std::string>& names) {
        std::sort(names.begin(), names.end());
        text += names.empty()
                    ? ""
                    : fmt::format("\n{}:\n{}", heading, in_numbered_columns(names, width));
    };
    section("Inactive Modules", inactive);
    section("Activating Modules", activated);
    section("Due to MODULEPATH changes, these were reloaded", reloaded);
    section("These were reloaded with a version change", changed);
    return text.empty() ? text : text + '\n';
}

Notices read_notices(const std::string& file) {
    Notices notices;
    const std::string text = read_file_if_present(file).value_or("");
    bool in_notice = false;
    for (const std::string_view line : split_lines(text, file)) {
        const std::size_t colon = line.find(':');
        if (trim(line).starts_with('#')) {
            continue;
        }
        if (!in_notice && colon != std::string_view::npos) {
            notices.emplace_back(line.substr(0, colon), line.substr(colon + 1));
            in_notice = true;
        } else if ((in_notice = in_notice && !trim(line).empty())) {
            (notices.back().second += '\n') += line;
        }
    }
    return notices;
}

std::string notices_on(Session& session, const std::map<std::string, std::string>& modules) {
    const std::string& named = session.settings.text("LMOD_ADMIN_FILE");
    const auto notices = read_notices(
        named.empty() ? session.settings.text("LMOD_CONFIG_DIR") + "/admin.list" : named);
    std::string text;
    for (const auto& module : modules) {
        const auto concerns = [&](std::string_view key) {
            const std::string pattern{trim(key)};
            const std::string& subject = pattern.starts_with('/') ? module.second : module.first;
            return !pattern.empty() && (subject == pattern || session.matches(subject, pattern));
        };
        for (const auto& [keys, notice] : notices) {
            if (const auto each = split(keys, '|');
                std::any_of(each.begin(), each.end(), concerns)) {
                text += fmt::format("{}:\n{}\n", module.first, trim(notice));
                break;
            }
        }
    }
    return text.empty() ? text
                        : '\n' + rule("Notices", session.width) + text + rule("", session.width);
}

}  // namespace cairn::modules
