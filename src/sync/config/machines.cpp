// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/machines.hpp"

#include <fmt/core.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "common/file.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

using Words = std::vector<std::string>;

/// Whether the Perl pattern `before + entry.value + after` is found in `host`.
bool is_found(const ConfigEntry& entry, const char* before, const char* after,
              const std::string& host) {
    const auto fail = [&](int code) {
        std::array<PCRE2_UCHAR, 256> text{};
        pcre2_get_error_message(code, text.data(), text.size());
        throw ConfigError{entry.where,
                          fmt::format("{}: the pattern {} is of no use: {}", entry.key,
                                      quote(entry.value), reinterpret_cast<char*>(text.data()))};
    };
    if (entry.value.empty()) {
        entry.refuse("a pattern");
    }
    const std::string pattern = before + entry.value + after;
    int code = 0;
    PCRE2_SIZE offset = 0;
    const std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> compiled{
        pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(), PCRE2_CASELESS,
                      &code, &offset, nullptr),
        pcre2_code_free};
    if (!compiled) {
        fail(code);
    }
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
    code = pcre2_match(compiled.get(), reinterpret_cast<PCRE2_SPTR>(host.data()), host.size(), 0, 0,
                       match.get(), nullptr);
    if (code < 0 && code != PCRE2_ERROR_NOMATCH) {
        fail(code);
    }
    return code >= 0;
}

struct Cluster {
    std::string name;
    std::vector<ConfigEntry> types;
    /// By the key in lower case.
    std::map<std::string, ConfigEntry> settings;

    [[nodiscard]] std::string first_of(const Words& keys) const {
        for (const std::string& key : keys) {
            if (const auto found = settings.find(to_lower(key)); found != settings.end()) {
                return found->second.value;
            }
        }
        return "";
    }

    /// 3 for a listed domain, 2 for whole labels within one, 1 for `*`, else 0.
    [[nodiscard]] int fit(const std::string& domain) const {
        std::string listed = to_lower(first_of({"domainname"}));
        std::replace(listed.begin(), listed.end(), '|', ' ');
        int best = 0;
        for (const std::string_view one : split_words(listed)) {
            const bool within =
                !domain.empty() &&
                fmt::format(".{}.", one).find("." + domain + ".") != std::string::npos;
            best = std::max(best, one == domain ? 3 : within ? 2 : one == "*" ? 1 : 0);
        }
        return best;
    }
};

Cluster read_cluster(const ConfigSection& section, std::string_view name) {
    Cluster cluster{std::string{name}};
    std::map<std::string, const ConfigEntry*> seen;
    for (const ConfigEntry& entry : section.entries) {
        const std::string key = to_lower(entry.key);
        if (const auto [first, is_new] = seen.emplace(key, &entry); !is_new) {
            require_same_value(*first->second, entry);
        } else if (key == "domainname" || key == "config_dir" || key == "rpm_cache_dir" ||
                   key.starts_with("rpm_dir") || key.starts_with("rpm_build_dir")) {
            cluster.settings.emplace(key, entry);
        } else if (is_plain_name(entry.key)) {
            cluster.types.push_back(entry);
        } else {
            throw ConfigError{entry.where, quote(entry.key) + " cannot be a node type's name"};
        }
    }
    if (cluster.first_of({"domainname"}).empty()) {
        throw ConfigError{section.where, fmt::format("[{}] has no domainname", name)};
    }
    return cluster;
}

std::vector<Cluster> read_clusters(const LosfFile& machines) {
    std::vector<Cluster> clusters;
    std::set<std::string> seen;
    for (const ConfigEntry& entry : machines.entries("Cluster-Names")) {
        if (!equal_ignoring_case(entry.key, "clusters")) {
            throw ConfigError{entry.where, fmt::format("unknown key {}; did you mean \"clusters\"?",
                                                       quote(entry.key))};
        }
        for (const std::string_view name : split_words(entry.value)) {
            const ConfigSection* const section = machines.find(name);
            if (!is_plain_name(name) || section == nullptr) {
                throw ConfigError{entry.where,
                                  "there is no section for the cluster " + quote(name)};
            }
            if (seen.insert(to_lower(name)).second) {
                clusters.push_back(read_cluster(*section, name));
            }
        }
    }
    if (clusters.empty()) {
        throw ConfigError{{machines.file}, "[Cluster-Names] lists no clusters"};
    }
    return clusters;
}

/// Those that fit the domain best.
std::vector<Cluster> clusters_for(const LosfFile& machines, const std::string& name,
                                  const std::string& domain) {
    std::vector<Cluster> clusters = read_clusters(machines);
    int best = 0;
    Words domains;
    for (const Cluster& cluster : clusters) {
        best = std::max(best, cluster.fit(domain));
        domains.push_back(fmt::format("{} has {}", cluster.name, cluster.first_of({"domainname"})));
    }
    if (best == 0) {
        throw ConfigError{
            {machines.file},
            fmt::format("the host {} matches no cluster: {} ({})", name,
                        domain.empty() ? "it has no domain" : "none has the domain " + domain,
                        join(domains, "; "))};
    }
    std::erase_if(clusters, [&](const Cluster& cluster) { return cluster.fit(domain) < best; });
    return clusters;
}

std::string own_directory(const LosfFile& machines, const Cluster& cluster,
                          const std::string& host) {
    const std::string custom = cluster.name + "/config_dir/custom";
    const ConfigEntry* chosen = nullptr;
    for (const ConfigEntry& label : machines.entries(custom)) {
        for (const ConfigEntry& hosts : machines.entries(custom + "/" + label.key)) {
            if (!equal_ignoring_case(hosts.key, "hosts")) {
                throw ConfigError{hosts.where, "the only key here is hosts"};
            }
            if (!is_found(hosts, "\\b", "\\b", host)) {
                continue;
            }
            if (chosen != nullptr && chosen->value != label.value) {
                throw ConfigError{hosts.where,
                                  fmt::format("the host {} has two directories, {} and {}", host,
                                              chosen->key, label.key)};
            }
            chosen = &label;
        }
    }
    return chosen != nullptr ? chosen->value : cluster.first_of({"config_dir"});
}

/// The host's line in config.types, which the inventory writes.
std::optional<ConfigEntry> listed_type(const std::string& top, std::string_view host) {
    const std::string file = path_in(top, "config.types");
    const std::string text = read_file_if_present(file).value_or("");
    bool has_format = false;
    for (int number = 0; const std::string_view whole : split_lines(text, file)) {
        const std::string_view line = without_comment(whole);
        ++number;
        if (!has_format && !line.empty()) {
            if (split_words(to_lower(line)) != std::vector<std::string_view>{"cairn-types", "1"}) {
                throw ConfigError{{file, number}, "the file must start with `cairn-types 1`"};
            }
            has_format = true;
        } else if (equal_ignoring_case(line.substr(0, line.find_first_of(" \t")), host)) {
            const auto words = split_words(line);
            if (words.size() != 2) {
                throw ConfigError{{file, number}, "a line must have a host and its type"};
            }
            return ConfigEntry{std::string{host}, std::string{words[1]}, {file, number}};
        }
    }
    return std::nullopt;
}

}  // namespace

bool is_plain_name(std::string_view name) {
    return !name.empty() && name.front() != '.' && name.front() != '-' && name.size() <= 200 &&
           std::all_of(name.begin(), name.end(), [](unsigned char letter) {
               return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
           });
}

Identity identify(const LosfFile& machines, const HostQuery& query) {
    if (!is_plain_name(query.name)) {
        throw UsageError{quote(query.name) + " is not a host name"};
    }
    const auto dot = query.name.find('.');
    const std::string host = query.name.substr(0, dot);
    std::string domain = dot == std::string::npos ? "" : to_lower(query.name.substr(dot + 1));
    if (domain.ends_with('.')) {
        domain.pop_back();
    }
    const std::vector<Cluster> clusters = clusters_for(machines, query.name, domain);
    std::vector<std::pair<const Cluster*, const ConfigEntry*>> hits;
    Words tried;
    std::string hint;
    Words named;
    for (const Cluster& cluster : clusters) {
        for (const ConfigEntry& type : cluster.types) {
            tried.push_back(fmt::format("{}/{}", cluster.name, type.key));
            if (type.value.find(" #") != std::string::npos || type.value.starts_with('"')) {
                hint = fmt::format("; on line {}, quotes or a comment count as part of the pattern",
                                   type.where.line);
            }
            if (query.type.empty() ? is_found(type, "\\b", "", host)
                                   : equal_ignoring_case(type.key, query.type)) {
                hits.emplace_back(&cluster, &type);
                named.push_back(fmt::format("{} (line {})", tried.back(), type.where.line));
            }
        }
    }
    if (hits.empty()) {
        throw ConfigError{
            {machines.file},
            fmt::format("{} matches no node type among {}{}",
                        query.type.empty() ? "the host " + query.name
                                           : query.type_origin + " " + quote(query.type),
                        join(tried, ", "), hint)};
    }
    if (hits.size() > 1) {
        throw ConfigError{hits[1].second->where,
                          fmt::format("the host {} matches more than one node type: {}; a pattern "
                                      "may match a part of the name unless it has ^ and $",
                                      query.name, join(named, " and "))};
    }
    const Cluster& cluster = *hits.front().first;
    Identity found{.host = host, .cluster = cluster.name, .type = hits.front().second->key};
    for (const ConfigEntry& type : cluster.types) {
        found.types.push_back(type.key);
    }
    found.top = parent_folder(machines.file);
    const auto place = [&](const std::string& path) {
        return path.empty() || path.starts_with('/') || path.find("://") != std::string::npos
                   ? path
                   : path_in(found.top, path);
    };
    const std::string own = query.follows_config_dir ? own_directory(machines, cluster, host) : "";
    found.directory = own.empty() ? found.top : without_trailing_slashes(place(own));
    found.package_cache = place(cluster.first_of({"rpm_cache_dir"}));
    found.package_store = place(cluster.first_of(
        {"rpm_dir_" + found.type, "rpm_build_dir_" + found.type, "rpm_dir", "rpm_build_dir"}));
    return found;
}

Identity identify(const std::string& top, const HostQuery& query) {
    const std::string file = path_in(top, "config.machines");
    const auto machines = read_losf_ini(file, false);
    if (!machines) {
        throw Error{fmt::format(
            "{} is missing: the configuration is not mounted, or awaits `cairn sync --init`",
            file)};
    }
    const auto listed =
        query.type.empty() ? listed_type(top, split(query.name, '.').front()) : std::nullopt;
    return identify(
        *machines,
        listed ? HostQuery{query.name, listed->value, query.follows_config_dir,
                           fmt::format("{}:{}: the type", listed->where.file, listed->where.line)}
               : query);
}

}  // namespace cairn::sync
