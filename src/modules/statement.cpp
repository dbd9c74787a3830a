// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/statement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"
#include "modules/lua/data.hpp"

namespace cairn::modules {
namespace {

using enum Signature::Takes;
constexpr std::size_t many = 100000;

constexpr auto table = std::to_array<Signature>({
    {"setenv", Verb::setenv, variable, 2, 3},
    {"pushenv", Verb::pushenv, variable, 2, 3},
    {"unsetenv", Verb::unsetenv, variable, 1, 2},
    {"prepend_path", Verb::prepend_path, path, 2, 3},
    {"append_path", Verb::append_path, path, 2, 3},
    {"remove_path", Verb::remove_path, path, 2, 3},
    {"load", Verb::load, modules, 0, many},
    {"try_load", Verb::try_load, modules, 0, many},
    {"load_any", Verb::load_any, modules, 1, many},
    {"always_load", Verb::always_load, modules, 0, many},
    {"depends_on", Verb::depends_on, modules, 0, many},
    {"depends_on_any", Verb::depends_on_any, modules, 1, many},
    {"mgrload", Verb::mgrload, anything, 2, 2},
    {"unload", Verb::unload, modules, 0, many},
    {"purge", Verb::purge, anything, 0, 1},
    {"prereq", Verb::prereq, modules, 0, many},
    {"prereq_any", Verb::prereq_any, modules, 1, many},
    {"conflict", Verb::conflict, modules, 0, many},
    {"family", Verb::family, words, 1, many},
    {"add_property", Verb::add_property, words, 2, many},
    {"remove_property", Verb::remove_property, words, 2, many},
    {"set_alias", Verb::set_alias, words, 2, many},
    {"unset_alias", Verb::unset_alias, words, 1, many},
    {"set_shell_function", Verb::set_shell_function, words, 2, many},
    {"unset_shell_function", Verb::unset_shell_function, words, 1, many},
    {"export_shell_function", Verb::export_shell_function, words, 1, many},
    {"complete", Verb::complete, words, 3, many},
    {"uncomplete", Verb::uncomplete, words, 2, many},
    {"execute", Verb::execute, anything, 1, 1},
    {"source_sh", Verb::source_sh, words, 2, many},
    {"inherit", Verb::inherit, anything, 0, many},
    {"help", Verb::help, words, 0, many},
    {"whatis", Verb::whatis, words, 0, many},
    {"extensions", Verb::extensions, words, 0, many},
    {"haveDynamicMPATH", Verb::dynamic_path, anything, 0, many},
    {"LmodMessage", Verb::message, anything, 0, many},
    {"LmodMsgRaw", Verb::raw_message, anything, 0, many},
    {"LmodWarning", Verb::warning, anything, 0, many},
    {"LmodError", Verb::error, anything, 0, many},
    {"LmodBreak", Verb::stop, anything, 0, 1},
    {"os.exit", Verb::exit, anything, 0, 2},
});

const std::string no_word;

[[noreturn]] void refuse(Verb verb, std::string_view cause) {
    throw Error{fmt::format("{}: {}", signature_of(verb).name, cause)};
}

/// Reads a call such as prepend_path{"PATH", "/x", priority=10}.
void read_table_form(Statement& statement, Value call) {
    const Verb verb = statement.verb;
    for (auto& [key, value] : call.fields) {
        if (key == "delim" && value.is_text()) {
            statement.delimiter = value.text;
        } else if (key == "priority" && value.number_or(INT_MIN) != INT_MIN) {
            statement.priority = value.number_or(0);
        } else if ((key == "modeA" || key == "mode") && value.is_table()) {
            statement.modes = value.texts();
        } else if (key != "n" && key != "kind" && !key.starts_with('_')) {
            refuse(
                verb,
                fmt::format("{}={} is not one of delim=\"TEXT\", priority=NUMBER and modeA={{...}}",
                            key, value.source()));
        }
    }
    statement.arguments = std::move(call.items);
    for (const std::string& mode : statement.modes) {
        if (mode != "load" && mode != "unload" && mode != "normal") {
            refuse(verb, fmt::format("the mode {} is not load or unload", quote(mode)));
        }
    }
    if (statement.names_mode("normal")) {
        statement.modes.clear();
    }
    if (!statement.modes.empty() && statement.word(0) == "MODULEPATH") {
        refuse(verb, "MODULEPATH cannot be changed in one mode only");
    }
}

/// Lmod 8 loads a file that has such a name, and only loses that variable.
bool is_nearly_identifier(std::string name) {
    std::replace_if(
        name.begin(), name.end(), [](char c) { return c == '-' || c == '.' || c == '+'; }, '_');
    return is_identifier(name);
}

void check_variable(Statement& statement) {
    std::string& name = statement.arguments[0].text;
    name = std::string{trim(name)};
    if (!is_nearly_identifier(name)) {
        refuse(statement.verb, quote(name) + " cannot be the name of a variable");
    }
}

void check_path(Statement& statement) {
    if (statement.arguments.size() == 3) {
        statement.delimiter = statement.word(2);
        statement.arguments.pop_back();
    }
    if (statement.delimiter == "") {
        refuse(statement.verb, "the delimiter is empty");
    }
    // In these, an empty entry would mean the working directory.
    const std::string& name = statement.word(0);
    std::string& value = statement.arguments[1].text;
    if (name == "PATH" || name == "LD_LIBRARY_PATH" || name == "LIBRARY_PATH" ||
        name == "MODULEPATH") {
        std::vector<std::string> entries;
        for (const std::string_view entry : split(trim(value), ':')) {
            if (!entry.empty()) {
                entries.emplace_back(entry);
            }
        }
        statement.arguments[1] = Value::text_or_false(join(entries, ":"));
    }
}

void check_arguments(Statement& statement, Signature::Takes takes) {
    for (std::size_t place = 0; place < statement.arguments.size(); ++place) {
        const Value& value = statement.arguments[place];
        const bool fits = value.is_text() || (takes == modules && is_request(value)) ||
                          (place > 0 && (takes == variable || statement.verb == Verb::set_alias) &&
                           !value.is_nil() && !value.is_table());
        if (!fits) {
            refuse(statement.verb, fmt::format("argument {} must be a string, not {}", place + 1,
                                               value.is_table() ? "a table" : value.source()));
        }
        if (value.text.find('\0') != std::string::npos) {
            refuse(statement.verb, fmt::format("argument {} holds a NUL byte", place + 1));
        }
    }
}

void check_definition(Statement& statement) {
    const bool completes = statement.verb == Verb::complete || statement.verb == Verb::uncomplete;
    std::string& name = statement.arguments[completes ? 1 : 0].text;
    name = std::string{trim(name)};
    if (name.empty() || name.find_first_of(" \t\r\n;&|<>()$`'\"\\={}") != std::string::npos) {
        refuse(statement.verb, quote(name) + " cannot be the name of a command");
    }
}

}  // namespace

std::span<const Signature> signatures() {
    return table;
}

const Signature& signature_of(Verb verb) {
    return table.at(static_cast<std::size_t>(verb));
}

Statement Statement::make(Verb verb, Values arguments) {
    const Signature& signature = signature_of(verb);
    Statement statement{verb};
    if (signature.takes <= Signature::Takes::modules && !arguments.empty() &&
        arguments[0].is_table() && !is_request(arguments[0])) {
        read_table_form(statement, std::move(arguments[0]));
    } else {
        statement.arguments = std::move(arguments);
    }
    const std::size_t count = statement.arguments.size();
    if (count < signature.least || count > signature.most) {
        refuse(verb, fmt::format("it takes at {} {} argument{}, not {}",
                                 count < signature.least ? "least" : "most",
                                 std::clamp(count, signature.least, signature.most),
                                 std::clamp(count, signature.least, signature.most) == 1 ? "" : "s",
                                 count));
    }
    if (signature.takes != anything) {
        check_arguments(statement, signature.takes);
    }
    if (signature.takes == variable || signature.takes == path) {
        check_variable(statement);
    }
    if (signature.takes == path) {
        check_path(statement);
    } else if (signature.takes == Signature::Takes::modules) {
        for (const Value& argument : std::exchange(statement.arguments, {})) {
            statement.modules.push_back(to_request(argument));
        }
    } else if (verb >= Verb::set_alias && verb <= Verb::uncomplete) {
        check_definition(statement);
    } else if (verb == Verb::family && !is_nearly_identifier(statement.word(0))) {
        refuse(verb, quote(statement.word(0)) + " may hold only letters, digits and underscores");
    } else if (verb == Verb::execute) {
        Value call = std::move(statement.arguments[0]);
        if (!call["cmd"].is_text() || !call["modeA"].is_table()) {
            refuse(verb, R"(write execute{cmd="COMMAND", modeA={"load"}})");
        }
        statement.arguments = {call["cmd"]};
        statement.modes = call["modeA"].texts();
    }
    return statement;
}

const std::string& Statement::word(std::size_t place) const {
    return place < arguments.size() ? arguments[place].text : no_word;
}

std::string Statement::text() const {
    std::string whole;
    for (const Value& argument : arguments) {
        whole += argument.text;
    }
    return whole;
}

bool Statement::names_mode(std::string_view mode) const {
    return std::any_of(modes.begin(), modes.end(),
                       [&](const auto& own) { return equal_ignoring_case(own, mode); });
}

std::string Statement::display() const {
    std::vector<std::string> parts;
    for (const Value& argument : arguments) {
        const bool bare = argument.kind == Value::Kind::boolean || argument.is_table();
        if (!argument.is_nil()) {
            parts.push_back(bare ? argument.source()
                            : verb == Verb::help
                                ? "[[" + argument.text + "]]"
                                : (verb == Verb::execute ? "cmd=\"" : "\"") + argument.text + '"');
        }
    }
    for (const Request& request : modules) {
        parts.push_back(request.spelling());
    }
    const std::size_t plain = parts.size();
    if (delimiter.value_or(":") != ":") {
        parts.push_back("delim=" + lua_quote(*delimiter));
    }
    if (priority != 0) {
        parts.push_back(fmt::format("priority={}", priority));
    }
    if (!modes.empty()) {
        parts.push_back("modeA={\"" + join(modes, "\",\"") + "\"}");
    }
    return fmt::format(fmt::runtime(parts.size() == plain ? "{}({})" : "{}{{{}}}"),
                       signature_of(verb).name, join(parts, ","));
}

}  // namespace cairn::modules
