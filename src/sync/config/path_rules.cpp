// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/path_rules.hpp"

#include <fmt/core.h>

#include "common/file.hpp"
#include "common/text.hpp"
#include "sync/history.hpp"

namespace cairn::sync {
namespace {

using Kind = PathRule::Kind;
using Rules = std::map<std::string, PathRule>;

std::string path_of(const ConfigEntry& entry) {
    try {
        std::string path = clean_path(entry.key);
        if (path.starts_with(state_folder) &&
            (path.size() == state_folder.size() || path[state_folder.size()] == '/')) {
            throw UsageError{path + " is where cairn sync keeps its own state"};
        }
        return path;
    } catch (const UsageError& error) {
        throw ConfigError{entry.where, error.what()};
    }
}

/// Nothing for an entry that says `no`.
std::optional<PathRule> rule_of(const ConfigEntry& entry, std::string_view section) {
    PathRule rule{.where = entry.where, .is_credential = section == "Credentials"};
    const bool is_partial = section == "PartialConfigFiles";
    const auto yes = parse_boolean(entry.value);
    if (section == "SoftLinks") {
        if (entry.value.empty()) {
            return std::nullopt;
        }
        rule.kind = Kind::link;
        rule.link_target = entry.value;
    } else if (yes && !*yes) {
        return std::nullopt;
    } else if (yes || (is_partial && equal_ignoring_case(entry.value, "partial"))) {
        rule.kind = is_partial ? Kind::partial : Kind::whole;
    } else if (!is_partial && equal_ignoring_case(entry.value, "delete")) {
        rule.kind = Kind::remove;
    } else if (rule.is_credential) {
        throw ConfigError{entry.where,
                          "the value must be yes, no or delete; the secret itself "
                          "belongs in the reference copy"};
    } else {
        entry.refuse(is_partial ? "partial, yes or no" : "yes, no or delete");
    }
    return rule;
}

/// A later rule of a higher level wins. A partial file wins over a whole one at any level.
void join_rule(Rules& rules, const std::string& path, const PathRule& rule, bool may_override) {
    const auto [place, is_new] = rules.try_emplace(path, rule);
    if (is_new) {
        return;
    }
    PathRule& known = place->second;
    const bool is_credential = known.is_credential || rule.is_credential;
    if (known.has_text() && rule.has_text()) {
        known.kind = rule.kind == Kind::partial ? rule.kind : known.kind;
    } else if (may_override) {
        known = rule;
    } else if (known.kind != rule.kind || known.link_target != rule.link_target) {
        throw ConfigError{rule.where,
                          fmt::format("this contradicts line {} about {}", known.where.line, path)};
    }
    known.is_credential = is_credential;
}

Rules read_contents(const Sections& sections) {
    Rules general;
    Rules own;
    std::vector<std::pair<std::string, bool>> declined;
    for (const std::string name :
         {"ConfigFiles", "Credentials", "PartialConfigFiles", "SoftLinks"}) {
        for (const bool is_own : {false, true}) {
            for (const ConfigEntry& entry : is_own ? sections.own(name) : sections.general(name)) {
                const std::string path = path_of(entry);
                if (path == "/") {
                    throw ConfigError{entry.where, "/ cannot be replaced"};
                }
                if (auto rule = rule_of(entry, name)) {
                    join_rule(is_own ? own : general, path, *rule, false);
                } else if (is_own) {
                    declined.emplace_back(path, name == "SoftLinks");
                }
            }
        }
    }
    for (const auto& [path, is_link] : declined) {
        if (const auto found = general.find(path); found == general.end()) {
            continue;
        } else if (found->second.kind == (is_link ? Kind::link : Kind::remove)) {
            general.erase(found);
        } else {
            found->second.is_optional = true;
        }
    }
    for (auto& [path, rule] : own) {
        join_rule(general, path, rule, true);
    }
    return general;
}

PathRule& rule_for(Rules& rules, const ConfigEntry& entry) {
    PathRule& rule =
        rules.try_emplace(path_of(entry), PathRule{.where = entry.where}).first->second;
    if (entry.key.ends_with('/') && rule.has_text()) {
        throw ConfigError{entry.where, fmt::format("line {} makes this a file", rule.where.line)};
    }
    if (entry.key.ends_with('/') && rule.kind == Kind::attributes) {
        rule.kind = Kind::folder;
    }
    return rule;
}

void read_attributes(const Sections& sections, Rules& rules) {
    for (const ConfigEntry& entry : sections.merged("Permissions")) {
        const auto mode = parse_integer<mode_t>(entry.value, 8);
        if (!mode || *mode > 07777) {
            entry.refuse("an octal mode such as 0644");
        }
        rule_for(rules, entry).mode = mode;
    }
    for (const ConfigEntry& entry : sections.merged("Owners")) {
        const auto names = split(entry.value, ':');
        PathRule& rule = rule_for(rules, entry);
        rule.owner = trim(names.front());
        rule.group = names.size() > 1 ? trim(names[1]) : "";
        if (names.size() > 2 || !is_plain_name(rule.owner + rule.group)) {
            entry.refuse("USER, USER:GROUP or :GROUP");
        }
    }
}

void refuse_paths_below_files(const Rules& rules) {
    for (auto rule = rules.begin(); rule != rules.end(); ++rule) {
        if (!rule->second.has_text() && rule->second.kind != Kind::remove) {
            continue;
        }
        const auto next = std::next(rule);
        if (next == rules.end() || !next->first.starts_with(rule->first)) {
            continue;
        }
        if (const auto below = rules.lower_bound(rule->first + "/");
            below != rules.end() && below->first.starts_with(rule->first + "/")) {
            throw ConfigError{below->second.where,
                              fmt::format("this lies below {}, which by line {} is no directory",
                                          rule->first, rule->second.where.line)};
        }
    }
}

}  // namespace

std::string clean_path(std::string_view path) {
    constexpr std::size_t most_parts = 64;
    constexpr std::size_t longest_part = 255;
    const auto parts = split(path, '/');
    if (!path.starts_with('/') || parts.size() > most_parts + 1) {
        throw UsageError{
            fmt::format("{} is not an absolute path of at most {} parts", quote(path), most_parts)};
    }
    std::string clean;
    for (const std::string_view part : parts) {
        if (part == ".." || part.size() > longest_part) {
            throw UsageError{quote(path) + (part == ".." ? " has \"..\" in it" : " is too long")};
        }
        if (!part.empty() && part != ".") {
            clean.append("/").append(part);
        }
    }
    return clean.empty() ? "/" : clean;
}

Rules read_path_rules(const Sections& sections) {
    Rules rules = read_contents(sections);
    read_attributes(sections, rules);
    refuse_paths_below_files(rules);
    return rules;
}

}  // namespace cairn::sync
