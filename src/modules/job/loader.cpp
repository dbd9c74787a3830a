// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/job/loader.hpp"

#include <fmt/core.h>

#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "modules/usage/settings.hpp"

namespace cairn::modules {
namespace {

std::vector<std::string> entries_of(const Variables& variables) {
    std::vector<std::string> entries;
    for (const auto& [name, value] : variables) {
        entries.push_back(fmt::format("{}={}", name, value));
    }
    return entries;
}

std::string cause_of(const ProcessResult& result, std::chrono::milliseconds timeout) {
    if (result.outcome == ProcessResult::Outcome::timed_out) {
        return fmt::format("no end within {}, the timeout of [modules]", format_duration(timeout));
    }
    const std::string_view message = trim(result.errors);
    return result.outcome == ProcessResult::Outcome::exited && !message.empty()
               ? std::string{message}
               : "the module command " + result.describe();
}

}  // namespace

Variables variables_of(char* const* entries) {
    Variables variables;
    for (; entries != nullptr && *entries != nullptr; ++entries) {
        const std::string_view entry = *entries;
        if (const auto equals = entry.find('='); equals != std::string_view::npos) {
            variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
        }
    }
    return variables;
}

std::string encode_changes(const VariableChanges& changes) {
    std::string records;
    for (const auto& [name, value] : changes) {
        records += value ? fmt::format("{}={}", name, *value) : name;
        records += '\0';
    }
    return records;
}

VariableChanges decode_changes(std::string_view records) {
    VariableChanges changes;
    while (!records.empty()) {
        const auto end = records.find('\0');
        const std::string_view record = records.substr(0, end);
        const auto equals = record.find('=');
        const std::string name{record.substr(0, equals)};
        if (end == std::string_view::npos || name.empty()) {
            throw Error{"the module command printed something that is no variable: " +
                        quote(record)};
        }
        changes[name] = equals == std::string_view::npos
                            ? std::nullopt
                            : std::optional{std::string{record.substr(equals + 1)}};
        records.remove_prefix(end + 1);
    }
    return changes;
}

std::string lmod_command() {
    return installation().libexec + "/lmod";
}

LoadResult load_request(const JobRequest& request, Variables variables,
                        std::chrono::milliseconds timeout,
                        const std::vector<std::string>& launcher) {
    const Deadline deadline{timeout};
    variables[usage_switch] = "no";
    variables["LMOD_REDIRECT"] = "no";
    LoadResult loaded;
    for (const auto& arguments : request.commands()) {
        ProcessSpec spec{.argv = launcher, .timeout = deadline.left()};
        spec.argv.insert(spec.argv.end(), {lmod_command(), "env0"});
        spec.argv.insert(spec.argv.end(), arguments.begin(), arguments.end());
        spec.environment = entries_of(variables);
        const ProcessResult result = run_process(spec);
        if (!result.succeeded()) {
            throw Error{fmt::format("cannot load {}: {}", quote(request.text()),
                                    cause_of(result, timeout))};
        }
        loaded.messages += result.errors;
        for (const auto& [name, value] : decode_changes(result.output)) {
            loaded.changes[name] = value;
            if (value) {
                variables[name] = *value;
            } else {
                variables.erase(name);
            }
        }
    }
    return loaded;
}

std::string own_search_path(Variables variables, std::chrono::milliseconds timeout) {
    if (!variables["LOADEDMODULES"].empty()) {
        ProcessSpec spec{.argv = {lmod_command(), "env0", "--force", "purge"}, .timeout = timeout};
        spec.environment = entries_of(variables);
        const ProcessResult purge = run_process(spec);
        const auto changes = purge.succeeded() ? decode_changes(purge.output) : VariableChanges{};
        if (const auto path = changes.find("MODULEPATH"); path != changes.end()) {
            return path->second.value_or("");
        }
    }
    return variables["MODULEPATH"];
}

void record_job_usage(Variables variables, const std::string& config_file) {
    if (variables["LOADEDMODULES"].empty()) {
        return;
    }
    variables["CAIRN_CONF"] = config_file;
    ProcessSpec spec{.argv = {lmod_command(), "env0", "record-usage", "job"},
                     .timeout = std::chrono::seconds{2}};
    spec.environment = entries_of(variables);
    run_process(spec);
}

}  // namespace cairn::modules
