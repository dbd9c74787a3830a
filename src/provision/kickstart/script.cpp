// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/encoding.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "provision/kickstart/blanks.hpp"

namespace cairn::provision {
namespace {

using Quoting = Expander::Quoting;

std::string base64_document(std::string_view bytes) {
    constexpr std::size_t bytes_a_line = 57;
    std::string lines;
    for (std::size_t at = 0; at < bytes.size(); at += bytes_a_line) {
        lines += to_base64(bytes.substr(at, bytes_a_line)) + '\n';
    }
    return here_document(lines);
}

/// As Rocks does, it lets the shell expand variables that the file's author wrote.
std::string shell_word(Expander& expander, const Element& element, const char* key) {
    const std::string text = expander.attribute(element, key, Quoting::double_quotes);
    return text.empty() ? text : '"' + text + '"';
}

std::string choice(const Element& element, const char* key, const Words& choices) {
    std::string value = to_lower(element.attribute(key));
    if (!value.empty() && std::ranges::count(choices, value) == 0) {
        element.refuse(
            fmt::format("{}={} is not one of {}", key, quote(value), join(choices, ", ")));
    }
    return value;
}

std::string head_file(Expander& expander, const Element& element, const char* key) {
    try {
        return read_roll_file(expander.attribute(element, key));
    } catch (const Error& error) {
        element.refuse(error.what());
    }
}

std::string with_folder(const std::string& name) {
    return fmt::format("mkdir -p \"$(dirname {})\"\n", name);
}

std::string file_script(Expander& expander, const Element& element) {
    element.allow_only("name mode vars expr include owner perms rcs src arch os release cond");
    const std::string name = shell_word(expander, element, "name");
    if (name.empty()) {
        element.refuse("it lacks `name`");
    }
    const std::string mode = choice(element, "mode", {"create", "append", "pipe"});
    const bool is_expanded = choice(element, "vars", {"literal", "expanded"}) == "expanded";
    const std::string command = expander.attribute(element, "expr");
    const std::size_t skipped = expander.skipped;
    std::string body = element.attributes.contains("include") && expander.may_run(element)
                           ? head_file(expander, element, "include")
                           : "";
    body += expander.text_of(element, is_expanded ? Quoting::here_document : Quoting::none);
    if (expander.skipped != skipped) {
        return fmt::format(": {} is left out, as it needs eval\n", shell_quote(one_line(name)));
    }

    std::string script = with_folder(name);
    const std::string history = to_lower(element.attribute("rcs"));
    if (history != "n" && parse_boolean(history).value_or(true)) {
        script += fmt::format(
            "[ ! -f {0} ] || {{ mkdir -p -m 700 /var/lib/cairn/originals && "
            "cp -pn --parents {0} /var/lib/cairn/originals; }}\n",
            name);
    }
    // Owner and mode come first, so that a secret is never open.
    script += fmt::format("touch {}\n", name);
    for (const auto& [key, program] : {std::pair{"owner", "chown"}, std::pair{"perms", "chmod"}}) {
        if (const std::string value = shell_word(expander, element, key); !value.empty()) {
            script += fmt::format("{} {} {}\n", program, value, name);
        }
    }
    const char* const into = mode == "append" ? ">>" : ">";
    if (!command.empty()) {
        script += fmt::format("{} {} {}\n", command, into, name);
    }
    if (mode == "pipe" && !trim(body).empty()) {
        const std::string source = shell_word(expander, element, "src");
        script += fmt::format(
            "filtered=$(mktemp) && ( {}\n) < {} > \"$filtered\" && cat \"$filtered\" > {}\n"
            "rm -f \"$filtered\"\n",
            trim(body), source.empty() ? name : source, name);
    } else if (mode != "pipe" && (command.empty() ? !body.empty() : !trim(body).empty())) {
        script +=
            fmt::format("cat {} {} {}", command.empty() ? into : ">>", name,
                        here_document(body.substr(body.starts_with('\n') ? 1 : 0), is_expanded));
    }
    return script;
}

std::string copy_script(Expander& expander, const Element& element) {
    element.allow_only("src dst arch os release cond");
    if (!expander.may_run(element)) {
        return "";
    }
    const std::string name =
        shell_word(expander, element, element.attributes.contains("dst") ? "dst" : "src");
    return with_folder(name) + fmt::format("base64 -d > {} {}", name,
                                           base64_document(head_file(expander, element, "src")));
}

/// Anaconda looks at the first word of each line, even inside a here-document.
bool has_kickstart_keyword(std::string_view body) {
    static const std::set<std::string_view> keywords{
        "%end",  "%include", "%ksappend",  "%packages", "%pre",      "%pre-install",
        "%post", "%onerror", "%traceback", "%addon",    "%anaconda", "%certificate"};
    for (auto at = body.find('%'); at != std::string_view::npos; at = body.find('%', at + 1)) {
        const auto before = at == 0 ? std::string_view::npos : body.find_last_not_of(" \t", at - 1);
        const std::string_view word = body.substr(at, 16);
        if ((before == std::string_view::npos || body[before] == '\n' || body[before] == '\r') &&
            (keywords.contains(split_words(word).front()) || word.starts_with("%ksappend"))) {
            return true;
        }
    }
    return false;
}

}  // namespace

std::string here_document(std::string_view body, bool is_expanded) {
    std::string delimiter = "EOF";
    for (int number = 1; body.find(delimiter) != std::string_view::npos; ++number) {
        delimiter = fmt::format("EOF_{}", number);
    }
    return fmt::format("<<{0}{1}{0}\n{2}{3}{1}\n", is_expanded ? "" : "'", delimiter, body,
                       body.empty() || body.ends_with('\n') ? "" : "\n");
}

std::string script_text(Expander& expander, const Element& element) {
    std::string text;
    expander.visit(
        element, [&](std::string_view piece) { text += piece; },
        [&](const Element& child) {
            if (child.name != "file" && child.name != "copy") {
                child.refuse(fmt::format(
                    "it cannot stand in <{}>; write &lt; for a < of the script", element.name));
            }
            text +=
                child.name == "file" ? file_script(expander, child) : copy_script(expander, child);
        });
    return text;
}

std::string playbook_script(Expander& expander, const Element& element) {
    element.allow_only("playbook ansible_cmd args arch os release cond");
    const std::string book = expander.attribute(element, "playbook");
    const std::string text =
        (book.empty() ? "" : expander.included(element, "ansible/" + book).value_or("")) +
        expander.text_of(element);
    const std::string name = shell_quote(
        "/var/rocks/ansible/" + last_part(book.empty() ? element.where.file + ".yml" : book));
    const std::string command = expander.attribute(element, "ansible_cmd");
    return fmt::format("{}cat > {} {}{} {} {}\n", with_folder(name), name, here_document(text),
                       command.empty() ? "/usr/bin/ansible-playbook" : command,
                       expander.attribute(element, "args"), name);
}

std::string script_section(std::string_view kind, const std::string& interpreter,
                           const Words& options, std::string_view body) {
    // Anaconda takes one word for an interpreter, and reads nothing but UTF-8.
    const bool is_wrapped = has_kickstart_keyword(body) || !is_utf8(body) ||
                            interpreter.find_first_of(" \t'\"#\\") != std::string::npos;
    std::string text =
        fmt::format("%{} --interpreter={}{}{}\n", kind, is_wrapped ? "/bin/sh" : interpreter,
                    options.empty() ? "" : " ", join(options, " "));
    if (is_wrapped) {
        require_no_blank(body);
        text += fmt::format(
            "script=$(mktemp)\ntrap 'rm -f \"$script\"' EXIT\nbase64 -d > \"$script\" {}{} "
            "\"$script\"\n",
            base64_document(body), interpreter);
    } else {
        text.append(body.substr(body.starts_with('\n') ? 1 : 0))
            .append(body.ends_with('\n') ? "" : "\n");
    }
    return text + "%end\n";
}

}  // namespace cairn::provision
