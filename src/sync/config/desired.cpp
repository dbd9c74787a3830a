// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/desired.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/config/git.hpp"
#include "sync/config/path_rules.hpp"
#include "sync/config/references.hpp"

namespace cairn::sync {
namespace {

Variables read_variables(const Sections& sections) {
    Variables variables;
    const ConfigSection controls =
        sections.settings("VarSub/Controls", {"delimiter_begin", "delimiter_end"});
    for (const ConfigEntry& entry : controls.entries) {
        std::string& delimiter = entry.key == "delimiter_begin" ? variables.begin : variables.end;
        delimiter.clear();
        // LosF takes it as a pattern, so sites write \$\{ for ${.
        const std::string_view text = without_quotes(entry.value);
        for (std::size_t at = 0; at < text.size(); ++at) {
            at += text[at] == '\\' && at + 1 < text.size() ? 1 : 0;
            delimiter += text[at];
        }
        if (delimiter.empty()) {
            entry.refuse("a delimiter");
        }
    }
    for (const ConfigEntry& entry : sections.merged("VarSub")) {
        variables.values[entry.key] = entry.value;
    }
    return variables;
}

std::map<std::string, bool> read_services(const Sections& sections) {
    std::map<std::string, bool> services;
    for (const ConfigEntry& entry : sections.merged("Services")) {
        std::string name = entry.key;
        std::erase_if(name, [](char letter) { return letter == '@' || letter == ':'; });
        const auto on = parse_boolean(entry.value);
        if (!is_plain_name(name)) {
            throw ConfigError{entry.where, quote(entry.key) + " is not a service's name"};
        }
        if (!on) {
            entry.refuse("on or off");
        }
        services[entry.key.ends_with(".service") ? entry.key.substr(0, entry.key.rfind('.'))
                                                 : entry.key] = *on;
    }
    return services;
}

/// KEY=VALUE words, where a value may stand in double quotes. No message shows a value, which
/// could be a password put there by mistake.
std::map<std::string, std::string> read_fields(const ConfigEntry& entry, const Words& keys) {
    std::map<std::string, std::string> fields;
    for (std::string_view rest = entry.value; !(rest = trim(rest)).empty();) {
        const auto equals = rest.find('=');
        const std::string key = to_lower(trim(rest.substr(0, equals)));
        if (equals == std::string_view::npos || std::count(keys.begin(), keys.end(), key) == 0) {
            throw ConfigError{entry.where,
                              fmt::format("{}: the value must be `delete`, or KEY=VALUE words "
                                          "with keys among {}",
                                          entry.key, join(keys, ", "))};
        }
        rest.remove_prefix(equals + 1);
        const bool is_quoted = rest.starts_with('"');
        const auto end =
            is_quoted ? rest.find('"', 1) : std::min(rest.find_first_of(" \t"), rest.size());
        if (end == std::string_view::npos) {
            throw ConfigError{entry.where, key + " lacks its closing quote"};
        }
        const std::string_view value = is_quoted ? rest.substr(1, end - 1) : rest.substr(0, end);
        rest.remove_prefix(end + (is_quoted ? 1 : 0));
        if (value.find(':') != std::string_view::npos || !fields.emplace(key, value).second) {
            throw ConfigError{entry.where, key + " stands twice, or holds a colon"};
        }
    }
    return fields;
}

void check_field(const Account& account, const std::string& key, std::string& value, bool is_user) {
    const auto require = [&](bool holds, const char* what) {
        if (!holds) {
            throw ConfigError{account.where,
                              fmt::format("{}: {} must be {}", account.name, key, what)};
        }
    };
    if (key == "uid" || key == "gid") {
        const auto number = parse_integer<uid_t>(value);
        require(number ? *number != static_cast<uid_t>(-1)
                       : is_user && key == "gid" && is_plain_name(value),
                "a number");
        value = number ? std::to_string(*number) : value;
    } else if (key == "home" || key == "shell") {
        require(value.starts_with('/'), "an absolute path");
    } else if (key == "password") {
        require(is_plain_name(value),
                "the name of a file, beside the reference copies, with the hash");
    } else if (key != "comment" && !value.empty()) {
        const auto names = split(value, ',');
        require(std::all_of(names.begin(), names.end(), is_plain_name), "names joined by commas");
    }
}

std::vector<Account> read_accounts(const Sections& sections, bool are_users) {
    const Words keys = are_users
                           ? Words{"uid", "gid", "home", "shell", "comment", "groups", "password"}
                           : Words{"gid", "members"};
    std::vector<Account> accounts;
    for (const ConfigEntry& entry : sections.merged(are_users ? "Users" : "Groups")) {
        Account account{entry.key, entry.where, equal_ignoring_case(entry.value, "delete")};
        if (!is_plain_name(entry.key) || parse_integer<uid_t>(entry.key)) {
            throw ConfigError{entry.where, quote(entry.key) + " is not an account's name"};
        }
        if (!account.remove) {
            account.fields = read_fields(entry, keys);
        }
        for (auto& [key, value] : account.fields) {
            check_field(account, key, value, are_users);
        }
        const auto id = account.fields.find(keys.front());
        if (entry.key == "root" &&
            (account.remove || (id != account.fields.end() && id->second != "0"))) {
            throw ConfigError{entry.where, "root can be neither deleted nor renumbered"};
        }
        accounts.push_back(std::move(account));
    }
    return accounts;
}

/// A link that leads nowhere is a part that is not mounted, and must not pass for an absent one.
bool examine_if_present(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        if (const int code = errno; code != ENOENT || exists(path)) {
            throw SystemError{"cannot read " + path, code};
        }
        return false;
    }
    refuse_if_open_to_all(status, path);
    return true;
}

/// In such a folder anyone can put a configuration of their own in the place of this one.
void examine_folders_above(const std::string& path) {
    std::error_code unreadable;
    for (std::string above = std::filesystem::canonical(path, unreadable); above.size() > 1;) {
        above = parent_folder(above);
        if (struct stat status{};
            ::stat(above.c_str(), &status) == 0 && (status.st_mode & S_ISVTX) == 0) {
            refuse_if_open_to_all(status, above);
        }
    }
}

}  // namespace

Desired parse_desired(const LosfFile& config, const Identity& identity) {
    if (config.sections.empty()) {
        throw ConfigError{{config.file}, "this has no sections; is it only half there?"};
    }
    Desired desired{.identity = identity, .warnings = check_section_names(config, identity)};
    const Sections sections{config, identity};
    desired.paths = read_path_rules(sections);
    desired.services = read_services(sections);
    desired.users = read_accounts(sections, true);
    desired.groups = read_accounts(sections, false);
    desired.variables = read_variables(sections);
    desired.packages = read_package_settings(sections, identity);

    const ConfigSection sync = sections.settings(
        "Sync", {"attributes", "missing_references", "hook_under_root", "hook_timeout"});
    desired.mirrors = sync.choice("attributes", {"mirror", "keep"}) != "keep";
    desired.warns_of_missing = sync.choice("missing_references", {"fail", "warn"}) == "warn";
    desired.hook_under_root = sync.boolean("hook_under_root").value_or(false);
    desired.hook_timeout = sync.duration("hook_timeout").value_or(desired.hook_timeout);

    if (identity.type == "master") {
        for (const ConfigEntry& image : config.entries("Warewulf")) {
            desired.warnings.push_back(
                fmt::format("the Warewulf image of {0} is not updated along with the master; run "
                            "cairn sync --type {0} --root {1}",
                            image.key, image.value));
        }
    }
    return desired;
}

Desired read_desired(const Identity& identity, Reporter& report, const Baselines& known) {
    const std::string file = path_in(identity.directory, "config." + identity.cluster);
    report.step("reading", file);
    const auto config = read_losf_ini(file);
    if (!config) {
        throw Error{file + " is missing; is the configuration only half mounted?"};
    }
    examine_if_present(identity.top);
    examine_if_present(identity.directory);
    examine_folders_above(identity.top);
    if (identity.directory != identity.top) {
        examine_folders_above(identity.directory);
    }
    for (const char* const name : {"os-packages", "custom-packages", "const_files"}) {
        if (const std::string folder = path_in(identity.directory, name);
            examine_if_present(folder)) {
            examine_if_present(path_in(folder, identity.cluster));
        }
    }
    examine_if_present(
        fmt::format("{}/const_files/{}/notify_header", identity.directory, identity.cluster));
    Desired desired = parse_desired(*config, identity);
    const auto list = [&](const char* folder) {
        return read_losf_ini(fmt::format("{}/{}/{}/packages.config", identity.directory, folder,
                                         identity.cluster))
            .value_or(LosfFile{});
    };
    read_package_lists(list("os-packages"), list("custom-packages"), identity, desired.packages,
                       desired.warnings);
    desired.commit = git_commit(identity.directory);
    read_references(desired, known, report);
    return desired;
}

}  // namespace cairn::sync
