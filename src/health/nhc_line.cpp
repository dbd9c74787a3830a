// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/nhc_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "common/file.hpp"
#include "common/isolation.hpp"
#include "common/text.hpp"
#include "health/mask.hpp"
#include "health/nhc_settings.hpp"
#include "health/shell/shell.hpp"

namespace cairn::health {
namespace {

/// Those of nhc-runtime.bash that a line may start with.
bool is_runtime_function(std::string_view word) {
    return word.starts_with("nhc_") || word.starts_with("mcheck") || word == "die" ||
           word == "log" || word == "vlog" || word == "dbg" || word == "syslog" ||
           word == "oecho" || word == "eecho" || word == "vecho";
}

bool reads_more_code(const Outline& outline) {
    return std::any_of(outline.commands.begin(), outline.commands.end(), [](const auto& word) {
        return word == "." || word == "source" || word == "eval";
    });
}

/// Nothing if it would take a look at a mount that may be dead.
std::optional<bool> is_program(const std::string& name, const std::string& path) {
    bool has_looked_everywhere = true;
    for (const std::string_view folder : split(path, ':')) {
        if (!lies_on_root(fmt::format("{}/{}", folder, name))) {
            has_looked_everywhere = false;
        } else if (find_program(name, folder)) {
            return true;
        }
    }
    return has_looked_everywhere ? std::optional{false} : std::nullopt;
}

bool is_hardware_variable(std::string_view name) {
    return name.starts_with("HW_");
}

Expansion expand_on(Node& node, const std::string& command) {
    if (command.find("HW_") != command.npos) {
        ensure_hardware_variables(node);
    }
    return expand(command, node.variables);
}

/// NHC reads an unset variable as empty, and most checks then pass for having nothing to compare.
Verdict run_with_variables(const std::string& command, Node& node) {
    const Expansion expansion = expand_on(node, command);
    const Words arguments(expansion.words.begin() + 1, expansion.words.end());
    if (expansion.unset.empty()) {
        return make_check(expansion.words.front(), arguments)(node);
    }
    const std::string remark = fmt::format("the variable {} is not set", expansion.unset.front());
    Check check;
    try {
        check = expansion.is_garbled ? check : make_check(expansion.words.front(), arguments);
    } catch (const UsageError&) {
        check = nullptr;
    }
    if (!check) {
        return {Status::unknown, remark};
    }
    Verdict verdict = check(node);
    verdict.status = verdict.status == Status::passed ? Status::warned : verdict.status;
    verdict.message += "; " + remark;
    return verdict;
}

/// check_cmd_* starts its command without bash, where no shell function exists.
void refuse_functions(const Words& line, const std::set<std::string>& functions) {
    for (const std::string& word : line) {
        const auto command = split_words(word);
        if (!command.empty() && functions.contains(std::string{command.front()})) {
            throw UsageError{
                fmt::format("{} cannot call the function {}; give that a line of its own",
                            line.front(), command.front())};
        }
    }
}

/// As under NHC, what the scripts set holds from the first line on.
Step script_reading_step(const std::shared_ptr<Shell>& shell, const Location& where) {
    return {.name = "setting",
            .where = where,
            .check =
                [shell](Node& node) {
                    return node.surroundings().may_repair ? shell->run("", "setting", node)
                                                          : Verdict{};
                },
            .may_set_variables = true,
            .is_awaited = true,
            .is_setting = true};
}

}  // namespace

LineReader::LineReader(const HostNames& names, const Site& site, const std::string& folder)
    : site_{site},
      plan_{.scope = site.scope, .faults = site.faults},
      names_{names.host, names.short_host(), names.node},
      is_opaque_{!site.code.empty()} {
    Scope& scope = plan_.scope;
    if (const std::string chosen = scope.variable("HOSTNAME", names.host); chosen != names.host) {
        names_ = {chosen};
    }
    try {
        for (const auto& [name, value] : scope.variables) {
            // Of a sysconfig file that is code, --lint has seen the branches not taken too.
            if (!site.only_lint || site.code.empty()) {
                validate_setting(name, value);
            }
        }
        const std::string chosen = scope.variable("INCDIR");
        scripts_ = read_scripts(chosen.empty() ? Words{folder + "/scripts", "/etc/nhc/scripts"}
                                               : Words{chosen});
    } catch (const Error& error) {
        add_fault({site.sysconfig}, error.what());
    }
    add_nhcs_defaults(scope, names, absolute_path_of(folder), scripts_.files);
    anywhere_ = plan_.settings = scope;
    for (const BashText& script : scripts_.texts) {
        for (const std::string_view line : split(script.text, '\n')) {
            is_opaque_ = is_opaque_ || reads_more_code(outline_of(line));
        }
    }
    for (const std::string& name : defined_functions(site.code)) {
        scripts_.functions.insert(name);
    }
}

std::optional<bool> LineReader::ask_external_mask(const std::string& mask) {
    constexpr int not_external = 3;
    if (site_.only_lint) {
        return true;
    }
    if (!external_masks_.contains(mask)) {
        Scope scope = plan_.settings;
        const int status = ask_shell("match the mask " + quote(mask), {site_.code, scripts_.files},
                                     "_cairn_external \"$HOSTNAME\" " + shell_quote(mask), scope);
        if (status > not_external) {
            throw UsageError{fmt::format("NHC_MCHECK_COMMAND for {} is not found", quote(mask))};
        }
        external_masks_[mask] = status == not_external ? std::nullopt : std::optional{status == 0};
    }
    return external_masks_[mask];
}

bool LineReader::applies(std::string_view mask) {
    const bool negated = mask.starts_with('!');
    const std::string_view pattern = mask.substr(negated ? 1 : 0);
    const auto is_delimiter = [](char letter) {
        return std::ispunct(static_cast<unsigned char>(letter)) != 0 &&
               std::string_view{"*?/{}"}.find(letter) == std::string_view::npos;
    };
    if (pattern.size() > 2 && is_delimiter(pattern.front()) && is_delimiter(pattern.back()) &&
        site_.code.find("NHC_MCHECK_DELIM") != std::string::npos) {
        if (const auto matches = ask_external_mask(std::string{pattern})) {
            return *matches != negated;
        }
    }
    return Mask::for_hosts(mask).matches_any(names_);
}

void LineReader::read_prefixes(std::string_view& command, Step& step) {
    while (command.starts_with("LABEL=") || command.starts_with("NEEDS=")) {
        const std::string_view word = command.substr(0, command.find_first_of(" \t"));
        const std::string_view rest = trim(command.substr(word.size()));
        if (rest.empty() || rest.starts_with('#')) {
            throw UsageError{fmt::format("{} must be followed by a check", quote(word))};
        }
        const Words value = split_command(word.substr(6), {});
        if (value.empty()) {
            throw UsageError{fmt::format("{} needs a name", word)};
        }
        if (word.starts_with("LABEL=")) {
            step.label = value.front();
        } else {
            for (const std::string_view name : split(value.front(), ',')) {
                if (!earlier_steps_.contains(std::string{name})) {
                    throw UsageError{fmt::format(
                        "NEEDS: no earlier line has the check or label {}{}", quote(name),
                        did_you_mean(name, {earlier_steps_.begin(), earlier_steps_.end()}))};
                }
                step.needs.emplace_back(name);
            }
        }
        command = rest;
    }
}

bool LineReader::is_native(const std::string& name) const {
    return find_check(name) != nullptr && !scripts_.overrides.contains(name);
}

bool LineReader::is_known(const Expansion& expansion) const {
    return expansion.unset.empty() &&
           std::none_of(expansion.used.begin(), expansion.used.end(),
                        [&](const std::string& name) { return late_.contains(name); });
}

void LineReader::read_assignment(const std::string& command, const Expansion& expansion, bool here,
                                 Step& step) {
    const bool known = is_known(expansion);
    for (const std::string& word : expansion.words) {
        const auto name = assigned_name(word);
        if (!name) {
            continue;
        }
        if (!known) {
            late_.insert(*name);
            continue;
        }
        const std::string value = word.substr(name->size() + 1);
        validate_setting(*name, value);
        if (here && name == "HOSTNAME") {
            names_ = {value};
        }
    }
    assign(expansion.words, anywhere_);
    if (here) {
        assign(expansion.words, plan_.settings);
    }
    step.name = "setting";
    step.may_set_variables = step.is_setting = step.is_awaited = true;
    step.check = [command](Node& node) {
        assign(expand_on(node, command).words, node);
        return Verdict{};
    };
}

void LineReader::read_native(const std::string& command, const Expansion& expansion, bool here,
                             Step& step) {
    step.name = expansion.words.front();
    if (step.name.starts_with("check_cmd_")) {
        refuse_functions(expansion.words, scripts_.overrides);
    }
    const auto& needs = find_check(step.name)->needs;
    step.needs.insert(step.needs.end(), needs.begin(), needs.end());
    if (is_known(expansion)) {
        step.check =
            make_check(step.name, {expansion.words.begin() + 1, expansion.words.end()}, here);
    }
    if (!expansion.used.empty()) {
        step.check = [command](Node& node) { return run_with_variables(command, node); };
    }
    for (const std::string& name : expansion.unset) {
        if (!is_opaque_ && !late_.contains(name) && !is_hardware_variable(name) &&
            !name.starts_with("SLURM") && noted_.insert(name).second) {
            plan_.notes.push_back(
                {step.where, fmt::format("note: no earlier line sets {}, so the sysconfig file or "
                                         "the environment must",
                                         name)});
        }
    }
}

void LineReader::require_command(const std::string& word, const Location& where) {
    if (is_native(word) || scripts_.functions.contains(word) || is_bash_word(word) ||
        is_runtime_function(word)) {
        return;
    }
    Words known = check_names();
    std::erase_if(known, [&](const std::string& name) { return !is_native(name); });
    known.insert(known.end(), scripts_.functions.begin(), scripts_.functions.end());
    const std::string hint = did_you_mean(word, known, 2);
    const auto found = is_program(word, anywhere_.variable("PATH"));
    if (found.value_or(hint.empty())) {
        return;
    }
    // Code that was not read may define a function, and another node may have a program.
    if (!hint.empty() || (to_lower(word).starts_with("check_") && !is_opaque_)) {
        throw UsageError{fmt::format("unknown check {}{}", quote(word),
                                     hint.empty() ? "; no *.nhc script defines it" : hint)};
    }
    if (!is_opaque_) {
        plan_.notes.push_back(
            {where, fmt::format("note: {} is no check, and no program here", quote(word))});
    }
}

void LineReader::read_shell(const std::string& command, bool here, Step& step) {
    if (!plan_.shell) {
        plan_.shell = std::make_shared<Shell>();
        read_nhcs_own_scripts(scripts_);
    }
    const Outline outline = outline_of(command);
    for (const std::string& name : defined_functions(command)) {
        scripts_.functions.insert(name);
        scripts_.overrides.insert(name);
    }
    late_.insert(outline.assigned.begin(), outline.assigned.end());
    shell_lines_.push_back({step.where, command});
    if (std::count(outline.assigned.begin(), outline.assigned.end(), "TIMEOUT") > 0) {
        plan_.notes.push_back(
            {step.where, "note: only a plain TIMEOUT=SECONDS line sets the run's deadline"});
    }
    is_opaque_ = is_opaque_ || reads_more_code(outline);
    needs_bash_ = needs_bash_ || here;
    for (const std::string& word : outline.commands) {
        if (word.starts_with("check_") ||
            (word == outline.commands.front() && command.starts_with(word))) {
            require_command(word, step.where);
        }
        if (step.name.empty() &&
            (word.starts_with("check_") || is_native(word) || scripts_.functions.contains(word))) {
            step.name = word;
        }
    }
    const std::string_view first = split_words(command).front();
    step.is_setting =
        step.name.empty() && (first == "export" || first == "." || first == "source" ||
                              (assigned_name(first) && outline.commands.empty()) ||
                              first.find("=$(") != first.npos || first.find("=`") != first.npos);
    step.name = step.name.empty() ? "shell" : step.name;
    step.may_set_variables = true;
    const bool may_exit = std::count(outline.commands.begin(), outline.commands.end(), "exit") > 0;
    step.is_awaited = step.is_setting || may_exit || !outline.assigned.empty();
    step.check = [command, may_exit, name = step.name, shell = plan_.shell](Node& node) -> Verdict {
        if (!node.surroundings().may_repair) {
            return {Status::unknown, "not run: a dry run cannot tell what shell code would change"};
        }
        Verdict verdict = shell->run(command, name, node);
        verdict.ends_run = may_exit && !shell->is_running() && verdict.status == Status::passed;
        return verdict;
    };
}

void LineReader::read(std::string_view mask, std::string_view command, const Location& where) {
    const bool here = applies(mask);
    Step step{.where = where};
    command = trim(command);
    if (command.empty() || command.starts_with('#')) {
        return;
    }
    read_prefixes(command, step);

    const std::string text{command};
    const std::string first{split_words(command).front()};
    std::optional<Expansion> plain;
    try {
        plain = expand(command, (here ? plan_.settings : anywhere_).variables);
        if (std::any_of(plain->used.begin(), plain->used.end(), is_bash_variable)) {
            plain.reset();
        }
    } catch (const ShellSyntax&) {
        plain.reset();
    }
    const auto name = assigned_name(first);
    try {
        if (plain && (first == "export" || (name && !is_bash_variable(*name))) &&
            is_assignment(plain->words)) {
            read_assignment(text, *plain, here, step);
        } else if (plain && is_native(first) && plain->words.front() == first) {
            read_native(text, *plain, here, step);
        } else {
            read_shell(text, here, step);
        }
    } catch (const UsageError&) {
        // One fault is enough; the lines that need this one have none.
        earlier_steps_.insert({first, step.label});
        throw;
    }
    earlier_steps_.insert({step.name, step.label.empty() ? step.name : step.label});
    plan_.total += step.is_setting ? 0 : 1;
    if (here) {
        plan_.steps.push_back(std::move(step));
    }
}

Plan LineReader::finish() {
    plan_.timeout = timeout_of(plan_.settings);
    if (plan_.shell) {
        Preamble& preamble = plan_.shell->preamble;
        preamble = {site_.code, scripts_.files, check_names()};
        std::erase_if(preamble.natives, [&](const std::string& name) { return !is_native(name); });
        if (std::any_of(scripts_.texts.begin(), scripts_.texts.end(), [](const BashText& script) {
                return script.text.find("nhc_hw_gather_data") != std::string::npos;
            })) {
            // Scripts call it only while HW_SOCKETS is 0, and then read its arrays.
            preamble.epilogue = "! declare -F nhc_hw_gather_data >/dev/null || nhc_hw_gather_data";
        }
        if (needs_bash_ && !scripts_.texts.empty()) {
            plan_.steps.insert(plan_.steps.begin(),
                               script_reading_step(plan_.shell, scripts_.texts.front().where));
        }
        shell_lines_.insert(shell_lines_.end(), scripts_.texts.begin(), scripts_.texts.end());
        for (Remark& error : find_syntax_errors(shell_lines_)) {
            plan_.faults.push_back(std::move(error));
        }
    }
    return std::move(plan_);
}

}  // namespace cairn::health
