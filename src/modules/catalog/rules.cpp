// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/catalog/rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

std::optional<std::time_t> read_time(const Value& value) {
    if (value.is_nil()) {
        return std::nullopt;
    }
    for (const char* form : {"%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
        std::tm time{};
        if (const char* end = ::strptime(value.text.c_str(), form, &time);
            end != nullptr && *end == '\0') {
            time.tm_isdst = -1;
            return std::mktime(&time);
        }
    }
    throw Error{quote(value.text) + " is not a time: write YYYY-MM-DD or YYYY-MM-DDTHH:MM"};
}

std::vector<std::string> one_or_more(const Value& value) {
    return value.is_text() ? std::vector{value.text} : value.texts();
}

Restriction read_restriction(const std::string& function, const Value& table) {
    const bool hides = function.starts_with("hide");
    std::vector<std::string> keys{"name",     "nameA",     "userA", "groupA",
                                  "notUserA", "notGroupA", "after", "before"};
    keys.insert(keys.end(),
                {hides ? "kind" : "message", hides ? "hidden_loaded" : "nearly_message"});
    for (const Field& field : table.fields) {
        if (std::find(keys.begin(), keys.end(), field.key) == keys.end()) {
            throw Error{fmt::format("{} has no key {}{}", function, quote(field.key),
                                    did_you_mean(field.key, keys))};
        }
    }
    Restriction rule{.soon_message = table["nearly_message"].words(),
                     .after = read_time(table["after"]),
                     .before = read_time(table["before"]),
                     .users = one_or_more(table["userA"]),
                     .groups = one_or_more(table["groupA"]),
                     .other_users = one_or_more(table["notUserA"]),
                     .other_groups = one_or_more(table["notGroupA"])};
    const Value& kind = table["kind"];
    rule.standing = {.hiding = hiding_named(kind.is_nil() ? "hidden" : kind.text),
                     .hidden_when_loaded = table["hidden_loaded"].truth(),
                     .ban_message = table["message"].words(),
                     .ban_start = table["after"].words()};
    if (rule.standing.hiding == Standing::Hiding::none) {
        throw Error{fmt::format("the kind {} is not soft, hidden or hard", quote(kind.text))};
    }
    return rule;
}

bool overlap(const std::vector<std::string>& some, const std::vector<std::string>& others) {
    return std::find_first_of(some.begin(), some.end(), others.begin(), others.end()) != some.end();
}

}  // namespace

bool Restriction::names_people() const {
    return !users.empty() || !groups.empty() || !other_users.empty() || !other_groups.empty();
}

bool Restriction::concerns(const Account& account) const {
    if (!users.empty() || !groups.empty()) {
        return overlap(users, {account.name}) || overlap(groups, account.groups);
    }
    return !overlap(other_users, {account.name}) && !overlap(other_groups, account.groups);
}

bool Restriction::holds_at(std::time_t time) const {
    return time >= after.value_or(time) && time <= before.value_or(time);
}

const std::string* Rules::target_of(std::string_view name) const {
    for (const Names* names : {&aliases, &versions}) {
        if (const auto found = names->find(name); found != names->end()) {
            return &found->second;
        }
    }
    return nullptr;
}

std::string Rules::follow(std::string name) const {
    for (int step = 0; step < longest_alias_chain && target_of(name) != nullptr; ++step) {
        name = *target_of(name);
    }
    return name;
}

std::optional<std::string> Rules::apply(const Values& call, const std::string& folder) {
    const std::string& function = call.at(0).text;
    const auto word = [&](std::size_t place) {
        if (place >= call.size() || !call[place].is_text()) {
            throw Error{fmt::format("argument {} of {} must be a string", place, function)};
        }
        return call[place].text;
    };
    const auto name = [&](std::size_t place) {
        const std::string text = word(place);
        const bool relative = !folder.empty() && text.starts_with("./");
        return relative ? folder + text.substr(1) : text.starts_with('/') ? folder + text : text;
    };
    const Restriction plain_hiding{.standing = {.hiding = Standing::Hiding::hidden}};
    std::optional<std::string> chosen;
    if (function == "ModulesVersion") {
        chosen = word(1).starts_with(folder + '/') ? word(1) : full_name_of(folder, word(1));
    } else if (function == "module_version") {
        const std::string target = follow(name(1));
        for (std::size_t place = 2; place < call.size(); ++place) {
            if (word(place) == "default") {
                chosen = virtuals.contains(name(1)) ? name(1) : target;
            } else if (const std::size_t slash = target.rfind('/'); slash != std::string::npos) {
                versions[target.substr(0, slash + 1) + word(place)] = target;
            }
        }
    } else if (function == "module_alias" || function == "module_virtual") {
        const bool beside = !folder.empty() && word(2).starts_with('.') && name(2) == word(2);
        const std::string target = beside ? full_name_of(folder, word(2)) : name(2);
        aliases[name(1)] = target;
        if (function == "module_virtual") {
            virtuals[name(1)] = target;
            hidden.exact[target] = plain_hiding;
        }
    } else if (function == "hide_version" || function == "hide_modulefile") {
        hidden.exact[word(1)] = plain_hiding;
    } else {
        if (call.size() != 2 || !call[1].is_table() ||
            (!call[1]["name"].truth() && !call[1]["nameA"].truth())) {
            throw Error{fmt::format("write {}{{name=...}}", function)};
        }
        const Restriction rule = read_restriction(function, call[1]);
        Restrictions& kind = function.starts_with("hide") ? hidden : forbidden;
        for (const std::string& subject :
             one_or_more(call[1][call[1]["name"].truth() ? "name" : "nameA"])) {
            (function.ends_with("Regex") ? kind.patterns : kind.exact)[subject] = rule;
        }
    }
    return chosen;
}

}  // namespace cairn::modules
