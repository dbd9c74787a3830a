// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/expander.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "common/paths.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "inventory/node.hpp"
#include "provision/kickstart/blanks.hpp"
#include "provision/kickstart/condition.hpp"

namespace cairn::provision {
namespace {

constexpr int deepest = 16;
constexpr std::size_t most_inclusions = 10'000;
constexpr std::size_t most_bytes = std::size_t{64} << 20;

std::string quoted(const std::string& value, Expander::Quoting quoting) {
    if (quoting == Expander::Quoting::none) {
        return value;
    }
    const std::string_view special =
        quoting == Expander::Quoting::double_quotes ? "\\$`\"" : "\\$`";
    std::string text;
    for (const char letter : value) {
        text.append(special.find(letter) == std::string_view::npos ? "" : "\\") += letter;
    }
    return text;
}

bool is_xml_mode(const Element& element) {
    const std::string mode = to_lower(element.attribute("mode"));
    if (!mode.empty() && mode != "quote" && mode != "xml") {
        element.refuse("the mode is quote or xml, not " + quote(mode));
    }
    return mode == "xml";
}

}  // namespace

void Expander::count(const Location& where, std::size_t bytes) {
    if (bytes_ += bytes; bytes_ > most_bytes) {
        throw ConfigError{where, "the kickstart grows past 64 MiB"};
    }
}

void Expander::warn(const Location& where, std::string_view text) {
    warnings.emplace_back(ConfigError{where, text}.what());
}

std::string Expander::fill(std::string_view text, const Location& where, Quoting quoting) {
    count(where, text.size());
    return fill_entities(text, [&](const std::string& name, int line) {
        if (const auto found = options_.attributes.find(name); found != options_.attributes.end()) {
            count(where, found->second.size());
            return quoted(found->second, quoting);
        }
        if (unknown_.insert(name).second) {
            Words names;
            for (const auto& known : options_.attributes) {
                names.push_back(known.first);
            }
            faults_.emplace_back(
                ConfigError{{where.file, line},
                            "unknown attribute " + quote(name) + did_you_mean(name, names, 2)}
                    .what());
        }
        return name;
    });
}

std::string Expander::attribute(const Element& element, const std::string& key, Quoting quoting) {
    std::string value = fill(element.attribute(key), element.where, quoting);
    require_no_blank(value);
    return value;
}

std::string Expander::variable(const Element& element) {
    element.allow_only("name val ref arch os release cond");
    const auto value_of = [&](const std::string& name) -> std::string {
        for (const Attributes* const values : {&std::as_const(variables_), &options_.attributes}) {
            if (const auto found = values->find(name); found != values->end()) {
                count(element.where, found->second.size());
                return found->second;
            }
        }
        warn(element.where,
             fmt::format("<var>: unknown attribute {}, taken as empty", quote(name)));
        return "";
    };
    const std::string name = attribute(element, "name");
    if (name.empty()) {
        element.refuse("it lacks `name`");
    }
    if (element.attributes.contains("val")) {
        variables_[name] = attribute(element, "val");
    } else if (element.attributes.contains("ref")) {
        variables_[name] = value_of(attribute(element, "ref"));
    } else {
        return value_of(name);
    }
    return "";
}

bool Expander::may_run(const Element& element) {
    if (options_.evals == Evals::refuse) {
        faults_.emplace_back(
            ConfigError{element.where, fmt::format("<{}> works on the head, and needs --allow-eval "
                                                   "or --skip-eval",
                                                   element.name)}
                .what());
    } else if (options_.evals == Evals::skip) {
        warn(element.where, fmt::format("<{}> is left out, as eval is not allowed", element.name));
        ++skipped;
    }
    return options_.evals == Evals::run;
}

std::string Expander::evaluate(const Element& element) {
    element.allow_only("shell mode arch os release cond");
    if (!may_run(element)) {
        return "";
    }
    const std::string script = text_of(element);
    const std::string shell = attribute(element, "shell");
    if (!faults_.empty()) {
        return "";
    }
    const auto words = split_words(shell.empty()       ? std::string_view{"sh"}
                                   : shell == "python" ? std::string_view{"python3"}
                                                       : shell);
    Words applets;
    for (const std::string& folder : rolls_.folders()) {
        applets.insert(applets.begin(), path_in(folder, "include/applets"));
    }
    const char* const path = std::getenv("PATH");
    Attributes values = variables_;
    values.insert(options_.attributes.begin(), options_.attributes.end());
    values["PATH"] = path == nullptr ? "/usr/bin:/bin" : path;
    values["PYTHONPATH"] = join(applets, ":");
    Words environment;
    for (const auto& [name, value] : values) {
        environment.push_back(fmt::format("{}={}", name, value));
    }
    ProcessResult result;
    try {
        result = run_process({.argv = {words.begin(), words.end()},
                              .environment = environment,
                              .input = script + '\n',
                              .timeout = options_.eval_timeout});
    } catch (const SystemError& error) {
        element.refuse(error.what());
    }
    if (!result.succeeded()) {
        throw Error{ConfigError{
            element.where, result.outcome == ProcessResult::Outcome::timed_out
                               ? "<eval> timed out after " + format_duration(options_.eval_timeout)
                               : "<eval> " + result.describe()}
                        .what()};
    }
    count(element.where, result.output.size());
    return result.output;
}

std::optional<std::string> Expander::included(const Element& element, const std::string& name) {
    const auto parts = split(name, '/');
    if (name.empty() || name.starts_with('/') || std::ranges::count(parts, "..") > 0) {
        element.refuse(quote(name) + " is not a file below include/");
    }
    const auto path = rolls_.include_path(name);
    if (!path && element.name != "sinclude") {
        element.refuse(fmt::format("no roll has include/{}", name));
    }
    if (!path) {
        return std::nullopt;
    }
    const std::string bytes = read_roll_file(*path);
    count(element.where, bytes.size());
    const auto lines = split_lines(bytes, *path);
    std::string text = join({lines.begin(), lines.end()}, "\n");
    return bytes.ends_with('\n') && !text.ends_with('\n') ? text + '\n' : text;
}

void Expander::nested(const Element& element, const std::function<void()>& body) {
    if (++depth_ > deepest || ++inclusions_ > most_inclusions) {
        element.refuse(
            fmt::format("inclusions may be {} deep and {} in all; does one include itself?",
                        deepest, most_inclusions));
    }
    body();
    --depth_;
}

void Expander::visit(const Element& parent, const OnText& on_text, const OnElement& on_element,
                     Quoting quoting) {
    const auto insert = [&](const Element& element, const std::string& text,
                            const std::string& origin) {
        nested(element, [&] {
            is_xml_mode(element) ? visit(parse_fragment(text, origin), on_text, on_element, quoting)
                                 : on_text(text);
        });
    };
    for (const Element& child : parent.children) {
        if (child.name.empty()) {
            on_text(fill(child.text, parent.where, quoting));
        } else if (!passes(child, options_.attributes)) {
            continue;
        } else if (child.name == "var") {
            on_text(quoted(variable(child), quoting));
        } else if (child.name == "eval") {
            insert(child, evaluate(child),
                   fmt::format("{}:{}: the output of <eval>", child.where.file, child.where.line));
        } else if (child.name == "include" || child.name == "sinclude") {
            child.allow_only("file mode arch os release cond");
            const std::string name = attribute(child, "file");
            if (const auto text = included(child, name)) {
                insert(child, *text, rolls_.include_path(name).value_or(name));
            }
        } else {
            on_element(child);
        }
    }
}

std::string Expander::text_of(const Element& element, Quoting quoting) {
    std::string text;
    visit(
        element, [&](std::string_view piece) { text += piece; },
        [&](const Element& child) {
            child.refuse(fmt::format("it cannot stand in <{}>", element.name));
        },
        quoting);
    return text;
}

void Expander::finish() const {
    if (!faults_.empty()) {
        throw UsageError{join(faults_, "\n")};
    }
}

}  // namespace cairn::provision
