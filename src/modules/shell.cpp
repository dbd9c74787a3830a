// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/shell.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace cairn::modules {

/// In the patterns, {0} is a variable's name and {1} its quoted value.
struct Dialect {
    std::string_view type;
    std::string (*quoted)(std::string_view);
    std::string_view set;
    std::string_view unset;
    std::string_view success;
    std::string_view failure;
    std::string_view opening;
    /// Null where there are no aliases or functions.
    std::string (*define)(const Definition&) = nullptr;
};

namespace {

using Kind = Definition::Kind;

/// `text` between two `mark`s, with a backslash before each `special` byte. Unless `hex` is
/// empty, bytes that are not printable ASCII are written by that pattern.
std::string enclosed(std::string_view text, char mark, std::string_view special,
                     std::string_view hex = "") {
    std::string out{mark};
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        if (!hex.empty() && (byte < ' ' || byte > '~')) {
            out += fmt::format(fmt::runtime(hex), byte);
            continue;
        }
        out += letter == mark || special.find(letter) != std::string_view::npos ? "\\" : "";
        out += letter;
    }
    return out + mark;
}

std::string replaced(std::string_view text, char letter, std::string_view replacement) {
    std::string out;
    for (std::size_t at = 0; (at = text.find(letter)) != std::string_view::npos;) {
        (out += text.substr(0, at)) += replacement;
        text.remove_prefix(at + 1);
    }
    return out += text;
}

std::string sh_quoted(std::string_view text) {
    return '\'' + replaced(text, '\'', "'\\''") + '\'';
}

std::string csh_quoted(std::string_view text) {
    // A backslash is kept outside the quotes, where backslash_quote cannot change its meaning.
    std::string out = "'";
    for (const char letter : text) {
        if (letter == '\'' || letter == '\\' || letter == '!') {
            ((out += "'\\") += letter) += '\'';
        } else {
            (out += letter == '\n' ? "\\" : "") += letter;
        }
    }
    return out + '\'';
}

std::string fish_quoted(std::string_view text) {
    return enclosed(text, '\'', "\\");
}

std::string python_quoted(std::string_view text) {
    const std::string literal = enclosed(text, '"', "\\", "\\x{:02x}");
    const bool ascii =
        std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; });
    return ascii ? literal : "getattr(os, 'fsdecode', str)(b" + literal + ')';
}

std::string cmake_quoted(std::string_view text) {
    return replaced(replaced(enclosed(text, '"', "\\$@"), '\n', "\\n"), '\r', "\\r");
}

std::string nushell_quoted(std::string_view text) {
    std::string fence = "#";
    while (text.find('\'' + fence) != std::string_view::npos) {
        fence += '#';
    }
    return fmt::format("r{0}'{1}'{0}", fence, text);
}

/// A body without the space and semicolon at its end.
std::string_view command_of(const std::string& body) {
    std::string_view text = body;
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    text.remove_suffix(text.ends_with(';') && !text.ends_with("\\;") ? 1 : 0);
    return text;
}

std::string define_for_sh(const Definition& definition) {
    const std::string name = sh_quoted(definition.name);
    const std::string_view body = definition.body ? command_of(*definition.body) : "";
    const auto quietly = [](const std::string& code) { return code + " 2>/dev/null || true;\n"; };
    const std::string in_bash = "[ -n \"${BASH_VERSION:-}\" ] && ";
    switch (definition.kind) {
        case Kind::alias:
            return definition.body ? fmt::format("alias {}={};\n", name, sh_quoted(body))
                                   : quietly("unalias " + name);
        case Kind::completion:
            return quietly(
                fmt::format("{}complete {} {}", in_bash, definition.body ? body : "-r", name));
        case Kind::exported_function:
            return quietly(in_bash + (definition.body ? "export -f " : "unset -f ") + name);
        case Kind::function:
            break;
    }
    if (!definition.body) {
        return quietly("unset -f " + name);
    }
    // The semicolon serves callers whose eval has joined the lines.
    const bool one_command = body.find('\n') == std::string_view::npos && !body.ends_with('&');
    return fmt::format("{} () {{ {}{}\n}};\n", definition.name, trim(body).empty() ? ":" : body,
                       body.ends_with('\\') ? "\n"
                       : one_command        ? ";"
                                            : "");
}

std::string define_for_csh(const Definition& definition) {
    const std::string name = csh_quoted(definition.name);
    if (definition.kind == Kind::exported_function) {
        return "";
    }
    if (definition.kind == Kind::completion) {
        return definition.body
                   ? fmt::format("complete {} {};\n", name, csh_quoted(*definition.body))
                   : fmt::format("uncomplete {};\n", name);
    }
    std::string body{!definition.body                    ? ""
                     : definition.kind == Kind::function ? command_of(definition.csh_body)
                                                         : command_of(*definition.body)};
    // csh gives an alias its arguments through the history: $* is !*, and $1 is !:1.
    for (std::size_t at = 0; (at = body.find('$', at)) != std::string::npos; ++at) {
        if (const char next = body[at + 1]; next == '*' || (next >= '0' && next <= '9')) {
            body.replace(at, 1, next == '*' ? "!" : "!:");
        }
    }
    for (std::size_t at = 0; (at = body.find("\\!", at)) != std::string::npos;) {
        body.erase(at, 1);
    }
    return body.empty() ? fmt::format("unalias {};\n", name)
                        : fmt::format("alias {} {};\n", name, csh_quoted(body));
}

/// Functions are left out: their bodies are for sh or csh, and fish would reject the whole text.
std::string define_for_fish(const Definition& definition) {
    if (definition.kind != Kind::alias) {
        return "";
    }
    const std::string name = fish_quoted(definition.name);
    return definition.body
               ? fmt::format("alias {} {};\n", name, fish_quoted(command_of(*definition.body)))
               : fmt::format("functions -e {};\n", name);
}

std::string define_for_rc(const Definition& definition) {
    if (definition.kind != Kind::alias) {
        return "";
    }
    return definition.body ? fmt::format("fn {} {{ {} $* }}\n", definition.name, *definition.body)
                           : fmt::format("fn {}\n", definition.name);
}

std::string define_nothing(const Definition&) {
    return "";
}

std::string unquoted(std::string_view text) {
    return std::string{text};
}

using namespace std::string_view_literals;

constexpr Dialect sh{"sh", sh_quoted,    "{0}={1};\nexport {0};\n", "unset {0};\n", "", "\nfalse\n",
                     "",   define_for_sh};
constexpr Dialect csh{"csh",         csh_quoted, "setenv {0} {1};\n", "unsetenv {0};\n", "",
                      "(exit 1);\n", "",         define_for_csh};
constexpr Dialect fish{
    "fish",    fish_quoted, "set -x -g {0} {1};\n", "set -e -g {0};\n", "true;\n",
    "false\n", "",          define_for_fish};
constexpr Dialect rc{
    "rc",         [](std::string_view text) { return '\'' + replaced(text, '\'', "''") + '\''; },
    "{0}={1};\n", "{0}=()\n",
    "",           "false\n",
    "",           define_for_rc};
constexpr Dialect nushell{
    "nushell", nushell_quoted, "$env.{0} = {1};\n", "hide-env -i {0};\n", "", "false\n",
    "",        define_nothing};
constexpr Dialect python{"python",
                         python_quoted,
                         "os.environ[\"{0}\"] = {1}\n",
                         "os.environ.pop(\"{0}\", None)\n",
                         "_mlstatus = True\n",
                         "_mlstatus = False\n",
                         "import os\n"};
constexpr Dialect perl{
    "perl",
    [](std::string_view text) { return enclosed(text, '"', "\\$@", "\\x{:02x}"); },
    "$ENV{{'{0}'}} = {1};\n",
    "delete $ENV{{'{0}'}};\n",
    "$_mlstatus = 1;\n",
    "$_mlstatus = 0;\n"};
constexpr Dialect ruby{
    "ruby",
    [](std::string_view text) { return enclosed(text, '"', "\\#", "\\x{:02x}"); },
    "ENV[\"{0}\"] = {1}\n",
    "ENV[\"{0}\"] = nil\n",
    "_mlstatus = true\n",
    "_mlstatus = false\n"};
constexpr Dialect r{"r",
                    [](std::string_view text) { return enclosed(text, '"', "\\", "\\x{:02x}"); },
                    "Sys.setenv(\"{0}\" = {1})\n",
                    "Sys.unsetenv(\"{0}\")\n",
                    "mlstatus <- TRUE\n",
                    "mlstatus <- FALSE\n"};
constexpr Dialect cmake{"cmake",
                        cmake_quoted,
                        "set(ENV{{{0}}} {1})\n",
                        "unset(ENV{{{0}}})\n",
                        "set(_mlstatus TRUE)\n",
                        "set(_mlstatus FALSE)\n"};
constexpr Dialect lisp{"lisp",
                       [](std::string_view text) { return enclosed(text, '"', "\\"); },
                       "(setenv \"{0}\" {1})\n",
                       "(setenv \"{0}\" nil)\n",
                       "t\n",
                       "nil\n"};
constexpr Dialect env0{"env0", unquoted, "{0}={1}\0"sv, "{0}\0"sv};
constexpr Dialect bare{"bare", unquoted};
constexpr Dialect json{"json"};

std::string json_for(const Changes& changes, bool succeeded) {
    Json variables = Json::object();
    Json unset = Json::array();
    for (const auto& [name, value] : changes.variables) {
        value ? variables.set(name.c_str(), *value) : unset.append(name);
    }
    Json aliases = Json::object();
    Json functions = Json::object();
    for (const auto& [kind, name, body, csh_body] : changes.definitions) {
        if (kind == Kind::alias) {
            aliases.set(name.c_str(), body ? Json{*body} : Json{false});
        } else if (kind == Kind::function) {
            Json both = Json::array();
            both.append(body.value_or("")).append(csh_body);
            functions.set(name.c_str(), body ? std::move(both) : Json{false});
        }
    }
    Json whole = Json::object();
    whole.set("env", std::move(variables)).set("unset", std::move(unset));
    whole.set("alias", std::move(aliases)).set("shellFunc", std::move(functions));
    return whole.set("_mlstatus", succeeded).text() + '\n';
}

/// csh code that gives a file of this content to `command`, and then removes the file.
std::string through_file(std::string_view command, std::string_view content) {
    const char* const folder = std::getenv("TMPDIR");
    std::string path = fmt::format(
        "{}/module.XXXXXX",
        folder != nullptr && *folder == '/' && ::access(folder, W_OK) == 0 ? folder : "/tmp");
    const UniqueFd file{check_system(::mkstemp(path.data()), "cannot write", path)};
    write_all(file.get(), content, path);
    return fmt::format("{0} {1};\n/bin/rm -f {1};\n", command, csh_quoted(path));
}

}  // namespace

std::optional<Shell> Shell::named(std::string_view name) {
    struct Known {
        std::string_view word;
        const Dialect& dialect;
        std::string_view name = word;
    };
    static constexpr auto known = std::to_array<Known>({
        {"sh", sh},          {"dash", sh, "sh"},
        {"bash", sh},        {"zsh", sh},
        {"ksh", sh},         {"ksh93", sh, "ksh"},
        {"mksh", sh, "ksh"}, {"pdksh", sh, "ksh"},
        {"csh", csh},        {"bsd-csh", csh, "csh"},
        {"tcsh", csh},       {"fish", fish},
        {"rc", rc},          {"nushell", nushell},
        {"python", python},  {"perl", perl},
        {"ruby", ruby},      {"r", r},
        {"R", r, "r"},       {"cmake", cmake},
        {"lisp", lisp},      {"emacs", lisp, "lisp"},
        {"json", json},      {"env0", env0},
        {"bare", bare},
    });
    for (const Known& shell : known) {
        if (shell.word == name) {
            return Shell{shell.name, shell.dialect, name == "bsd-csh"};
        }
    }
    return std::nullopt;
}

std::string_view Shell::type() const {
    return dialect_->type;
}

bool Shell::runs_commands() const {
    return dialect_->define != nullptr;
}

void Shell::check_lengths(const Changes& changes) const {
    // Linux starts no program that has a longer variable, so not even `module unload` would run.
    constexpr std::size_t longest_variable = 128 * 1024 - 2;
    constexpr std::size_t longest_csh_word = 8180;
    for (const auto& [name, value] : changes.variables) {
        if (value && name.size() + value->size() > longest_variable) {
            throw Error{name + " would be longer than the 128 KiB that Linux allows a variable"};
        }
        if (value && is_bsd_csh_ && csh_quoted(*value).size() > longest_csh_word) {
            throw Error{
                name +
                " would be longer than the 8 KiB that this csh allows; tcsh has no such limit"};
        }
    }
}

std::string Shell::code_for(const Changes& changes, bool succeeded) const {
    const Dialect& dialect = *dialect_;
    if (&dialect == &json) {
        return json_for(changes, succeeded);
    }
    if (&dialect == &env0 && !succeeded) {
        return "";
    }
    std::string code{dialect.opening};
    bool has_newline = false;
    for (const auto& [name, value] : changes.variables) {
        has_newline = has_newline || (value && value->find('\n') != std::string::npos);
        code += fmt::format(fmt::runtime(value ? dialect.set : dialect.unset), name,
                            value ? dialect.quoted(*value) : "");
    }
    for (const Definition& definition : changes.definitions) {
        const std::string statement = runs_commands() ? dialect.define(definition) : "";
        has_newline = has_newline || statement.find('\n') + 1 < statement.size();
        code += statement;
    }
    // csh's backquotes turn a newline into a space, and its eval limits a line's length.
    constexpr std::size_t longest_csh_code = 3000;
    if (&dialect == &csh && (has_newline || (name_ == "csh" && code.size() > longest_csh_code))) {
        code = through_file("source", code);
    }
    const bool has_commands = runs_commands() && !changes.code.empty();
    for (const std::string& command : changes.code) {
        const std::string_view text = command_of(command);
        if (has_commands && !text.empty()) {
            const bool open = text.find('\n') != std::string_view::npos && &dialect != &csh;
            (code += text) += open || text.ends_with('&') ? "\n" : ";\n";
        }
    }
    return code += !succeeded ? dialect.failure : has_commands ? "" : dialect.success;
}

std::optional<std::string> Shell::code_to_print(std::string_view text) const {
    if (dialect_ == &csh) {
        return through_file("/bin/cat", text);
    }
    if (dialect_ == &sh || dialect_ == &fish || dialect_ == &rc) {
        // A line at a time: printf may be a program, whose arguments are limited in length.
        std::string code;
        text.remove_suffix(text.ends_with('\n') ? 1 : 0);
        for (const std::string_view line : split(text, '\n')) {
            code += "printf '%s\\n' " + dialect_->quoted(line) + ";\n";
        }
        return code;
    }
    return dialect_ == &bare ? std::optional{std::string{text}} : std::nullopt;
}

}  // namespace cairn::modules
