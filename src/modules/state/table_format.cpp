// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/table_format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/encoding.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "modules/lua/data.hpp"

namespace cairn::modules {
namespace {

constexpr int format_version = 3;
constexpr std::size_t chunk_size = 512;
constexpr const char* count_name = "_ModuleTable_Sz_";

std::string chunk_name(std::size_t number) {
    return fmt::format("_ModuleTable{:03}_", number);
}

Value unless_empty(Value value) {
    const bool empty = value.text.empty() && value.items.empty() && value.fields.empty();
    return empty ? Value{} : std::move(value);
}

Value to_value(const std::vector<Dependency>& needs) {
    Value list = Value::table();
    for (const auto& [request, fixed] : needs) {
        Value version = Value::table();
        if (request.selector == Request::Selector::range) {
            Value ends = Value::table();
            ends.add(Value::text_or_false(request.lowest))
                .add(Value::text_or_false(request.highest));
            version.with("kind", "between").with("value", std::move(ends));
        } else {
            version.with("kind", fixed.empty() ? "bool" : "fixed");
            version.with("value", fixed.empty() ? Value{true} : Value{fixed});
        }
        list.add(Value::table().with("sn", request.name).with("version", std::move(version)));
    }
    return list;
}

std::vector<Dependency> to_needs(const Value& list) {
    std::vector<Dependency> needs;
    for (const Value& item : list.items) {
        const Value& version = item["version"]["value"];
        Dependency need{{item["sn"].words()}, version.words()};
        if (version.is_table()) {
            auto ends = version.texts();
            ends.resize(2);
            need.request = {need.request.name, Request::Selector::range, ends[0], ends[1]};
        }
        needs.push_back(std::move(need));
    }
    return needs;
}

void write_standing(Value& value, const Standing& standing) {
    if (standing.hiding != Standing::Hiding::none) {
        value.with("moduleKindT",
                   Value::table()
                       .with("hidden_loaded", standing.hidden_when_loaded ? Value{true} : Value{})
                       .with("kind", name_of(standing.hiding)));
    }
    if (standing.ban != Standing::Ban::none) {
        value.with("forbiddenT", Value::table()
                                     .with("after", unless_empty(standing.ban_start))
                                     .with("forbiddenState", name_of(standing.ban)));
    }
}

/// What a module's own statements left in the table.
void write_records(Value& value, const Loaded& entry) {
    Value any = Value::table();
    for (const auto& candidates : entry.needs_any) {
        any.add(to_value(candidates));
    }
    value.with("depT", unless_empty(Value::table()
                                        .with("depA", unless_empty(to_value(entry.needs)))
                                        .with("doaA", unless_empty(std::move(any)))));
    value.with("depends_on_anyA", unless_empty(Value::list(entry.chosen)));
    value.with("actionA", unless_empty(Value::list(entry.path_changes)));
    Value sourced = Value::table();
    for (const auto& [script, statements] : entry.sourced) {
        Value encoded = Value::table();
        for (const std::string& statement : statements) {
            encoded.add(to_base64(statement));
        }
        sourced.with(to_base64(script), std::move(encoded));
    }
    value.with("mcmdT_64", unless_empty(std::move(sourced)));
    Value inherited = Value::table();
    for (const Modulefile& module : entry.inherited) {
        inherited.add(Value::table()
                          .with("fn", module.file)
                          .with("sn", module.name)
                          .with("userName", module.user_name)
                          .with("version", Value::text_or_false(module.version)));
    }
    value.with("mnameA", unless_empty(std::move(inherited)));
    Value properties = Value::table();
    for (const auto& [name, tags] : entry.properties) {
        Value set = Value::table();
        for (const std::string& tag : tags) {
            set.with(tag, 1);
        }
        properties.with(name, std::move(set));
    }
    value.with("propT", std::move(properties));
}

Value to_value(const Loaded& entry, int order) {
    Value value = Value::table();
    value.fields.reserve(12);
    value.with("fn", entry.module.file)
        .with("fullName", entry.module.full_name())
        .with("hash", unless_empty(entry.hash))
        .with("loadOrder", order)
        .with("loadedBy", unless_empty(entry.loaded_by))
        .with("origUserName", unless_empty(entry.alias))
        .with("ref_count", entry.users ? Value{*entry.users} : Value{})
        .with("stackDepth", entry.depth)
        .with("status", entry.active() ? "active" : "inactive")
        .with("userName", entry.module.user_name)
        .with("wV", Value::text_or_false(entry.weight));
    write_standing(value, entry.standing);
    write_records(value, entry);
    value.fields.insert(value.fields.end(), entry.unknown.begin(), entry.unknown.end());
    return value;
}

void read_records(Value& value, Loaded& entry) {
    const Value needs = value.take("depT");
    entry.needs = to_needs(needs["depA"]);
    for (const Value& candidates : needs["doaA"].items) {
        entry.needs_any.push_back(to_needs(candidates));
    }
    entry.chosen = value.take("depends_on_anyA").texts();
    entry.path_changes = value.take("actionA").texts();
    value.take("mcmdT");
    for (const auto& [script, encoded] : value.take("mcmdT_64").fields) {
        auto& statements = entry.sourced[from_base64(script).value_or("")];
        for (const Value& statement : encoded.items) {
            statements.push_back(from_base64(statement.text).value_or(""));
        }
    }
    for (const Value& item : value.take("mnameA").items) {
        entry.inherited.push_back({item["sn"].words(), item["version"].words(),
                                   item["userName"].words(), item["fn"].words()});
    }
    for (const auto& [name, tags] : value.take("propT").fields) {
        for (const Field& tag : tags.fields) {
            entry.properties[name].insert(tag.key);
        }
    }
}

Loaded to_entry(const std::string& name, Value value, int version) {
    Loaded entry{.module = {.name = name}};
    const std::string full_name = value.take("fullName").words();
    entry.module.version = version_in(full_name, name);
    entry.module.file = value.take(version == 2 ? "FN" : "fn").words();
    entry.module.user_name = value.take("userName").words();
    if (entry.module.user_name.empty()) {
        entry.module.user_name = value.take("default").number_or(0) == 1 ? name : full_name;
    }
    entry.alias = value.take("origUserName").words();
    entry.weight = value.take("wV").words();
    entry.status =
        value.take("status").text == "active" ? Loaded::Status::active : Loaded::Status::inactive;
    entry.waiting_place = std::abs(std::max(value.take("loadOrder").number_or(0), -1000000));
    entry.depth = std::clamp(value.take("stackDepth").number_or(0), 0, 1000000);
    entry.loaded_by = value.take("loadedBy").words();
    if (const Value users = value.take("ref_count"); users.truth()) {
        entry.users = std::clamp(users.number_or(0), 0, 1000000);
    }
    // Older hashes were made another way.
    entry.hash = version == 2 ? "" : value.take("hash").words();
    const Value hiding = value.take("moduleKindT");
    const Value ban = value.take("forbiddenT");
    entry.standing = {.hiding = hiding_named(hiding["kind"].text),
                      .hidden_when_loaded = hiding["hidden_loaded"].truth(),
                      .ban = ban_named(ban["forbiddenState"].text),
                      .ban_start = ban["after"].words()};
    read_records(value, entry);
    if (version == format_version) {
        entry.unknown = std::move(value.fields);
    }
    return entry;
}

Value to_value(const std::vector<Request>& conflicts) {
    Value list = Value::table();
    for (const Request& request : conflicts) {
        list.add(Value::table()
                     .with("action", request.function())
                     .with("ie", Value::text_or_false(request.highest))
                     .with("is", Value::text_or_false(request.lowest))
                     .with("sType", "mt")
                     .with("userName", request.name));
    }
    return list;
}

Value to_value(const std::map<std::string, int>& numbers) {
    Value value = Value::table();
    for (const auto& [key, number] : numbers) {
        value.with(key, number);
    }
    return value;
}

std::map<std::string, int> to_numbers(const Value& value) {
    std::map<std::string, int> numbers;
    for (const Field& field : value.fields) {
        numbers[field.key] = std::clamp(field.value.number_or(1), -1, 30000);
    }
    return numbers;
}

}  // namespace

std::string table_source(const Table& table, bool indented) {
    Value modules = Value::table();
    Value conflicts = Value::table();
    int order = 0;
    for (const Loaded* entry : table.active()) {
        modules.with(entry->module.name, to_value(*entry, ++order));
        conflicts.with(entry->module.name, unless_empty(to_value(entry->conflicts)));
    }
    for (const Loaded* entry : table.inactive()) {
        modules.with(entry->module.name, to_value(*entry, -entry->waiting_place));
    }
    Value families = Value::table();
    for (const auto& [family, member] : table.families) {
        families.with(family, member);
    }
    Value value = Value::table();
    value.with("MTversion", format_version)
        .with("conflictT", unless_empty(std::move(conflicts)))
        .with("depthT", to_value(table.name_depths))
        .with("family", std::move(families))
        .with("mT", std::move(modules))
        .with("mpathA", Value::list(table.path))
        .with("mpathRefCountT", unless_empty(to_value(table.path_counts)))
        .with("systemBaseMPATH", table.base_path ? Value{*table.base_path} : Value{});
    value.fields.insert(value.fields.end(), table.unknown.begin(), table.unknown.end());
    return (indented ? "_ModuleTable_ = " : "_ModuleTable_=") + value.source(indented);
}

Table parse_table(std::string_view source, const std::string& origin) {
    Value value = read_lua_data(source, origin, "_ModuleTable_");
    const int version = value.take("MTversion").number_or(value.take("version").number_or(0));
    if (!value["mT"].is_table()) {
        throw ConfigError{{origin}, "it holds no module table"};
    }
    if (version != 2 && version != format_version) {
        throw ConfigError{{origin},
                          fmt::format("version {} of the module table is unknown", version)};
    }
    std::vector<Loaded> entries;
    for (auto& [name, entry] : value.take("mT").fields) {
        entries.push_back(to_entry(name, std::move(entry), version));
    }
    std::vector<Loaded*> ordered;
    ordered.reserve(entries.size());
    for (Loaded& entry : entries) {
        ordered.push_back(&entry);
    }
    std::stable_sort(ordered.begin(), ordered.end(),
                     [](auto* a, auto* b) { return a->waiting_place < b->waiting_place; });
    Table table;
    const Value conflicts = value.take("conflictT");
    for (Loaded* entry : ordered) {
        for (const Value& item : conflicts[entry->module.name].items) {
            entry->conflicts.push_back(to_request(item));
        }
        table.put(std::move(*entry));
    }
    for (const Field& family : value.take("family").fields) {
        table.families[family.key] = family.value.words();
    }
    table.path = value.take("mpathA").texts();
    if (const Value base = value.take("systemBaseMPATH"); base.is_text()) {
        table.base_path = base.text;
    }
    table.path_counts = to_numbers(value.take("mpathRefCountT"));
    table.name_depths = to_numbers(value.take("depthT"));
    if (version == format_version) {
        table.unknown = std::move(value.fields);
    }
    return table;
}

std::optional<Table> read_table(const Environment& environment) {
    const auto count = parse_integer<std::size_t>(environment.get(count_name).value_or(""));
    std::string encoded;
    for (std::size_t number = 1; !count || number <= *count; ++number) {
        const Setting& chunk = environment.get(chunk_name(number));
        if (!chunk) {
            break;
        }
        encoded += *chunk;
    }
    if (encoded.empty()) {
        return std::nullopt;
    }
    const auto source = from_base64(encoded);
    if (!source) {
        throw ConfigError{{chunk_name(1)}, "it is not base64"};
    }
    return parse_table(*source, chunk_name(1));
}

void write_table(const Table& table, Environment& environment) {
    const auto store = [&](const std::string& name, Setting value) {
        if (environment.get(name) != value) {
            environment.set(name, std::move(value));
        }
    };
    const std::string encoded = to_base64(table_source(table, false));
    std::size_t number = 0;
    for (std::size_t start = 0; start < encoded.size(); start += chunk_size) {
        store(chunk_name(++number), encoded.substr(start, chunk_size));
    }
    store(count_name, std::to_string(number));
    while (environment.get(chunk_name(++number))) {
        store(chunk_name(number), std::nullopt);
    }
    std::vector<std::string> names;
    std::vector<std::string> files;
    for (const Loaded* entry : table.active()) {
        names.push_back(entry->module.full_name());
        files.push_back(entry->module.file);
    }
    store("LOADEDMODULES", names.empty() ? Setting{} : join(names, ":"));
    store("_LMFILES_", files.empty() ? Setting{} : join(files, ":"));
}

}  // namespace cairn::modules
