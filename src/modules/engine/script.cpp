// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/process.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

using Statements = std::vector<std::string>;
/// For each kind of thing, such as "v" for variables, the values by name.
using Snapshot = std::map<std::string, std::map<std::string, std::string>>;

constexpr std::chrono::seconds time_limit{120};

/// Each prints records that end in a NUL. A record without a `=` names the kind of those after it:
/// variables, aliases, functions, completions or exported functions.
constexpr std::string_view variables = R"(/usr/bin/printf 'v\0'; /usr/bin/env -0)";
constexpr std::string_view bash_definitions = R"sh(printf 'a\0'
for __n in "${!BASH_ALIASES[@]}"; do printf '%s=%s\0' "$__n" "${BASH_ALIASES[$__n]}"; done
printf 'f\0'; for __n in $(compgen -A function); do printf '%s=%s\0' "$__n" "$(declare -f "$__n")"; done
printf 'c\0'; complete -p | while read -r __n; do printf '%s=%s\0' "${__n##* }" "${__n% *}"; done
printf 'x\0'; declare -Fx | while read -r _ _ __n; do printf '%s=\0' "$__n"; done)sh";
constexpr std::string_view zsh_definitions = R"sh(printf 'a\0'
for __n in ${(k)aliases}; do printf '%s=%s\0' "$__n" "${aliases[$__n]}"; done
printf 'f\0'; for __n in ${(k)functions}; do printf '%s={%s}\0' "$__n" "${functions[$__n]}"; done)sh";
constexpr std::string_view sh_definitions = R"sh(printf 'a\0'
alias | while IFS== read -r __n _; do
    __v=$(alias -- "$__n" 2>/dev/null || alias "$__n" 2>/dev/null) && eval "printf '%s=%s\0' \"\$__n\" ${__v#*=}"
done)sh";
constexpr std::string_view ksh_functions = R"sh(printf 'f\0'
typeset +f | while read -r __n; do __n=${__n%%[ (]*}; printf '%s=%s\0' "$__n" "$(typeset -f "$__n")"; done)sh";
constexpr std::string_view csh_definitions =
    R"sh(/usr/bin/printf 'a\0'; alias | /bin/sed 's/\t(\(.*\))$/=\1/; t; s/\t/=/' | /usr/bin/tr '\n' '\0')sh";

std::vector<std::string> command_for(const std::string& shell, const std::string& script) {
    if (shell == "csh" || shell == "tcsh") {
        const std::string dump = fmt::format("{}; {}", variables, csh_definitions);
        return {
            "tcsh", "-f", "-c",
            fmt::format(
                R"({0}; source {1} >& /dev/null; if ($status != 0) exit 1; /usr/bin/printf '-\0'; {0})",
                dump, script)};
    }
    const bool is_sh = shell == "sh" || shell == "dash";
    if (!is_sh && shell != "bash" && shell != "zsh" && shell != "ksh") {
        throw Error{fmt::format("source_sh knows sh, bash, ksh, zsh, csh and tcsh, but not {}",
                                quote(shell))};
    }
    const std::string dump = fmt::format("{}\n{}\n{}", variables,
                                         shell == "bash"  ? bash_definitions
                                         : shell == "zsh" ? zsh_definitions
                                                          : sh_definitions,
                                         shell == "ksh" ? ksh_functions : "");
    return {
        is_sh ? "sh" : shell, shell == "zsh" ? "-fc" : "-c",
        fmt::format("{0}\nset -e\n. {1} >&2\nset +eu\nprintf '%s\\0' -\n{0}\ntrue", dump, script)};
}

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

Statements run_script(Session& session, const std::string& shell, const std::string& script) {
    session.prepare_for_program();
    const ProcessResult result =
        run_process({.argv = command_for(shell, script), .timeout = time_limit});
    std::vector<Snapshot> snapshots(1);
    std::string kind;
    for (const std::string_view record : split(result.output, '\0')) {
        const std::size_t sign = record.find('=');
        if (record == "-") {
            snapshots.emplace_back();
        } else if (sign == std::string_view::npos) {
            kind = record;
        } else {
            snapshots.back()[kind].emplace(record.substr(0, sign), record.substr(sign + 1));
        }
    }
    if (!result.succeeded() || snapshots.size() != 2) {
        throw Error{fmt::format("source_sh: {} {}", script,
                                result.succeeded() ? "ended its shell" : result.describe())};
    }
    return difference(snapshots[0], snapshots[1]);
}

}  // namespace

void evaluate_script(Session& session, const std::string& shell, const std::string& script) {
    const Frame& frame = session.frame();
    const Loaded* const entry = session.table.find(frame.module.name);
    const bool is_own = entry != nullptr && entry->module.version == frame.module.version;
    Statements statements;
    if (is_own && entry->sourced.contains(script)) {
        statements = entry->sourced.at(script);
    } else if (frame.mode != Mode::unload && frame.mode != Mode::refresh) {
        statements = run_script(session, shell, script);
        if (is_own && frame.mode <= Mode::restore) {
            session.table.edit(frame.module.name)->sourced[script] = statements;
        }
    }
    session.evaluate_lua(join(statements, "\n"), script);
}

}  // namespace cairn::modules
