// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/shell_dump.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/text.hpp"
#include "modules/state/names.hpp"
#include "modules/state/value.hpp"

namespace cairn::modules {
namespace {

/// For each kind of thing, such as "v" for variables, the values by name.
using Snapshot = std::map<std::string, std::map<std::string, std::string>>;

bool belongs_to_the_shell(std::string_view name) {
    for (const std::string_view own :
         {"_", "PWD", "OLDPWD", "SHLVL", "PS1", "PS2", "COLUMNS", "LINES", "HOME", "USER",
          "LOGNAME", "SHELL", "TERM", "DISPLAY", "ENV", "BASH_ENV", "LC_ALL", "_AST_FEATURES",
          "A__z"}) {
        if (name == own) {
            return true;
        }
    }
    return !is_identifier(name) || name.starts_with("_ModuleTable");
}

/// Entries that are new around the old ones are added to a path; any other change sets the value.
void state_variable(Statements& out, const std::string& name, const std::string* old,
                    const std::string& value) {
    const auto known = old == nullptr ? std::vector<std::string_view>{} : split(*old, ':');
    const auto is_known = [&](std::string_view entry) {
        return !entry.empty() && std::find(known.begin(), known.end(), entry) != known.end();
    };
    const auto entries = split(value, ':');
    const auto first_known = std::find_if(entries.begin(), entries.end(), is_known);
    const auto state = [&](const char* function, std::string_view text) {
        out.push_back(fmt::format("{}({},{})", function, lua_quote(name), lua_quote(text)));
    };
    if (first_known == entries.end()) {
        state("setenv", value);
        return;
    }
    for (auto entry = first_known; entry != entries.begin();) {
        if (!(--entry)->empty()) {
            state("prepend_path", *entry);
        }
    }
    for (auto entry = first_known; entry != entries.end(); ++entry) {
        if (!entry->empty() && !is_known(*entry)) {
            state("append_path", *entry);
        }
    }
}

Statements difference(Snapshot& before, const Snapshot& after) {
    Statements out;
    for (const auto& [kind, things] : after) {
        for (const auto& [name, value] : things) {
            const auto old = before[kind].find(name);
            const bool is_new = old == before[kind].end();
            if (!is_new && old->second == value) {
                continue;
            }
            const std::size_t brace = value.find('{');
            if (kind == "v" && !belongs_to_the_shell(name)) {
                state_variable(out, name, is_new ? nullptr : &old->second, value);
            } else if (kind == "a") {
                out.push_back(fmt::format("set_alias({},{})", lua_quote(name), lua_quote(value)));
            } else if (kind == "f" && brace != std::string::npos) {
                const std::string body = value.substr(brace + 1, value.rfind('}') - brace - 1);
                out.push_back(fmt::format("set_shell_function({},{},\"\")", lua_quote(name),
                                          lua_quote(trim(body))));
            } else if (kind == "c") {
                out.push_back(fmt::format("complete(\"bash\",{},{})", lua_quote(name),
                                          lua_quote(value.substr(value.find(' ') + 1))));
            } else if (kind == "x") {
                out.push_back(fmt::format("export_shell_function({})", lua_quote(name)));
            }
        }
    }
    return out;
}

}  // namespace

std::optional<Statements> statements_in_dumps(std::string_view dumps) {
    std::vector<Snapshot> snapshots(1);
    std::string kind;
    for (const std::string_view record : split(dumps, '\0')) {
        const std::size_t sign = record.find('=');
        if (record == "-") {
            snapshots.emplace_back();
        } else if (sign == std::string_view::npos) {
            kind = record;
        } else {
            snapshots.back()[kind].emplace(record.substr(0, sign), record.substr(sign + 1));
        }
    }
    if (snapshots.size() != 2) {
        return std::nullopt;
    }
    return difference(snapshots[0], snapshots[1]);
}

}  // namespace cairn::modules
