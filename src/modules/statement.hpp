// SPDX-License-Identifier: GPL-2.0-or-later
// One action of a modulefile, whichever language it was written in.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "modules/state/names.hpp"
#include "modules/state/value.hpp"

namespace cairn::modules {

enum class Verb {
    setenv,
    pushenv,
    unsetenv,
    prepend_path,
    append_path,
    remove_path,
    load,
    try_load,
    load_any,
    always_load,
    depends_on,
    depends_on_any,
    mgrload,
    unload,
    purge,
    prereq,
    prereq_any,
    conflict,
    family,
    add_property,
    remove_property,
    set_alias,
    unset_alias,
    set_shell_function,
    unset_shell_function,
    export_shell_function,
    complete,
    uncomplete,
    execute,
    source_sh,
    inherit,
    help,
    whatis,
    extensions,
    dynamic_path,
    message,
    raw_message,
    warning,
    error,
    stop,
    exit,
};

/// How Lua calls a verb.
struct Signature {
    enum class Takes { variable, path, modules, words, anything };

    const char* name;
    Verb verb;
    Takes takes;
    std::size_t least;
    std::size_t most;
};

std::span<const Signature> signatures();
const Signature& signature_of(Verb verb);

struct Statement {
    /// From the arguments of a Lua call. Throws an Error that says what is wrong with them.
    static Statement make(Verb verb, Values arguments);

    Verb verb;
    /// Strings, numbers and booleans.
    Values arguments;
    std::vector<Request> modules;
    std::optional<std::string> delimiter;
    int priority = 0;
    /// If not empty, it acts in these modes alone, and is never reversed.
    std::vector<std::string> modes;

    /// Empty if there is no such argument.
    [[nodiscard]] const std::string& word(std::size_t place) const;
    /// All arguments, end to end.
    [[nodiscard]] std::string text() const;
    [[nodiscard]] bool names_mode(std::string_view mode) const;
    /// As `module show` prints it. Strings are not escaped: tools read them off the line.
    [[nodiscard]] std::string display() const;
};

}  // namespace cairn::modules
