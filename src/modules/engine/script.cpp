// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/script.hpp"

#include <fmt/core.h>

#include "common/process.hpp"
#include "common/text.hpp"
#include "modules/engine/shell_dump.hpp"

namespace cairn::modules {
namespace {

constexpr std::chrono::seconds time_limit{120};

/// Each prints a part of a dump; see shell_dump.hpp.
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

Statements run_script(Session& session, const std::string& shell, const std::string& script) {
    session.prepare_for_program();
    const ProcessResult result =
        run_process({.argv = command_for(shell, script), .timeout = time_limit});
    auto statements = statements_in_dumps(result.output);
    if (!result.succeeded() || !statements) {
        throw Error{fmt::format("source_sh: {} {}", script,
                                result.succeeded() ? "ended its shell" : result.describe())};
    }
    return std::move(*statements);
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
