// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace cairn::modules {
namespace {

const Setting unset;

std::string counts_name(std::string_view name) {
    return "__LMOD_REF_COUNT_" + std::string{name};
}

std::string priorities_name(std::string_view name) {
    return "__LMOD_Priority_" + std::string{name};
}

std::string_view text_of(const Setting& setting) {
    return setting ? std::string_view{*setting} : std::string_view{};
}

}  // namespace

Environment::Environment(const char* const* inherited) {
    variables_.reserve(512);
    for (; *inherited != nullptr; ++inherited) {
        const std::string_view entry = *inherited;
        if (const std::size_t sign = entry.find('='); sign != std::string_view::npos) {
            variables_.emplace(entry.substr(0, sign),
                               Variable{.text = std::string{entry.substr(sign + 1)}});
        }
    }
}

const Setting& Environment::get(std::string_view name) const {
    const auto found = variables_.find(name);
    if (found == variables_.end()) {
        return unset;
    }
    const Variable& variable = found->second;
    if (variable.list_is_newer) {
        variable.text = variable.list->text();
        variable.list_is_newer = false;
    }
    return variable.text;
}

const Setting& Environment::seen(std::string_view name) const {
    const auto found = variables_.find(name);
    return found != variables_.end() && found->second.pretended ? *found->second.pretended
                                                                : get(name);
}

std::vector<std::string> Environment::names() const {
    std::vector<std::string> names;
    for (const auto& [name, variable] : variables_) {
        if (seen(name)) {
            names.push_back(name);
        }
    }
    return names;
}

Environment::Variable& Environment::edit(std::string_view name) {
    auto found = variables_.find(name);
    if (found == variables_.end()) {
        found = variables_.emplace(name, Variable{}).first;
    }
    Variable& variable = found->second;
    if (variable.saved_at != marks_) {
        journal_.emplace_back(&variable, variable);
        variable.saved_at = marks_;
    }
    variable.exported = false;
    ++edits_;
    return variable;
}

void Environment::set(std::string_view name, Setting value) {
    Variable& variable = edit(name);
    variable = {.text = std::move(value), .changed = true, .exported = false, .saved_at = marks_};
}

PathList& Environment::edit_path(std::string_view name, const std::string& delimiter,
                                 bool counted) {
    Variable& variable = edit(name);
    if (!variable.list || variable.list->delimiter() != delimiter) {
        store_numbers(std::string{name}, variable);
        PathList list{text_of(get(name)), delimiter, text_of(get(counts_name(name))),
                      text_of(get(priorities_name(name)))};
        variable.list = std::move(list);
    }
    variable.text.reset();
    variable.list_is_newer = variable.changed = true;
    variable.counted = counted;
    return *variable.list;
}

void Environment::store_numbers(const std::string& name, const Variable& variable) {
    const auto store = [&](const std::string& where, Setting text) {
        if (text != get(where)) {
            set(where, std::move(text));
        }
    };
    if (variable.list) {
        store(priorities_name(name), variable.list->priorities());
    }
    if (variable.list && variable.counted) {
        store(counts_name(name), variable.list->counts());
    }
}

void Environment::pretend(std::string_view name, Setting value) {
    edit(name).pretended = std::move(value);
}

void Environment::linger(std::string_view name, Setting value) {
    pretend(name, std::move(value));
    lingering_.emplace_back(name);
}

void Environment::end_lingering() {
    for (const std::string& name : lingering_) {
        stop_pretending(name);
    }
    lingering_.clear();
}

void Environment::stop_pretending(std::string_view name) {
    edit(name).pretended.reset();
}

Environment::Mark Environment::mark() {
    ++marks_;
    return {journal_.size(), definitions_.size(), code_.size()};
}

void Environment::roll_back(const Mark& mark) {
    for (; journal_.size() > mark.journal; journal_.pop_back()) {
        auto& [variable, earlier] = journal_.back();
        *variable = std::move(earlier);
        variable->exported = false;
    }
    ++marks_;
    ++edits_;
    definitions_.resize(mark.definitions);
    code_.resize(mark.code);
}

void Environment::export_to_process() {
    for (auto& [name, variable] : variables_) {
        if (!variable.exported) {
            const Setting& value = seen(name);
            value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
            variable.exported = true;
        }
    }
}

Changes Environment::changes() {
    std::vector<std::string> lists;
    for (const auto& [name, variable] : variables_) {
        if (variable.list) {
            lists.push_back(name);
        }
    }
    for (const std::string& name : lists) {
        store_numbers(name, variables_.at(name));
    }
    std::vector<const std::string*> changed;
    for (const auto& [name, variable] : variables_) {
        if (variable.changed) {
            changed.push_back(&name);
        }
    }
    std::sort(changed.begin(), changed.end(), [](auto* a, auto* b) { return *a < *b; });
    Changes changes{.code = code_};
    for (const std::string* name : changed) {
        changes.variables.emplace_back(*name, get(*name));
    }
    std::map<std::pair<Definition::Kind, std::string_view>, const Definition*> last;
    for (const Definition& definition : definitions_) {
        last[{definition.kind, definition.name}] = &definition;
    }
    for (const auto& [key, definition] : last) {
        changes.definitions.push_back(*definition);
    }
    return changes;
}

}  // namespace cairn::modules
