// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/shell/callbacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"
#include "health/checks/values.hpp"
#include "health/mask.hpp"
#include "health/registry.hpp"
#include "health/shell/shell.hpp"
#include "health/system_log.hpp"

namespace cairn::health {
namespace {

constexpr int not_found = 127;

int gravity(Status status) {
    return status == Status::failed    ? 3
           : status == Status::unknown ? 2
           : status == Status::warned  ? 1
                                       : 0;
}

/// A site's function would take the silence of a missing one for good news.
bool is_nhc_function(std::string_view name) {
    return name.starts_with("check_") || name.starts_with("nhc_") || name.starts_with("mcheck") ||
           name.starts_with("array_");
}

std::string last_line(std::string_view output) {
    std::string_view line = trim(split(trim(output), '\n').back());
    // The place that bash gives for its own complaints would be of no use to the reader.
    if (const auto place = line.find("nhc-runtime.bash: line "); place != line.npos) {
        line.remove_prefix(std::min(line.find(": ", line.find("line ", place)) + 2, line.size()));
    }
    return line.empty() ? "" : ": " + quote(line);
}

bool is_well_formed(const Records& message) {
    if (message.size() < 2) {
        return false;
    }
    const std::string& request = message[0];
    if (request == "check") {
        const std::size_t words = parse_integer<std::size_t>(message[1]).value_or(0);
        return words > 0 && words <= message.size() - 2;
    }
    if (request == "done") {
        return parse_integer<int>(message[1]).has_value();
    }
    return message.size() > 2 || (request != "die" && request != "match");
}

}  // namespace

void require_well_formed(const Records& message) {
    if (!is_well_formed(message)) {
        throw Error{"bash sent a malformed message; no script may write to descriptor 62"};
    }
}

Scope scope_from_bash(std::span<const std::string> fields) {
    Scope scope = Scope::decode(fields);
    std::erase_if(scope.variables, [](const auto& entry) { return is_bash_variable(entry.first); });
    return scope;
}

void Callbacks::note(Verdict verdict) {
    if (!gravest_ || gravity(verdict.status) > gravity(gravest_->status)) {
        gravest_ = std::move(verdict);
    }
}

/// "check", the number of words, the words, and the variables as the caller sees them.
Records Callbacks::call_check(const Records& message) {
    const auto words =
        std::span{message}.subspan(2, parse_integer<std::size_t>(message.at(1)).value());
    const std::string& name = words.front();
    Scope outer = std::exchange(static_cast<Scope&>(node_),
                                scope_from_bash(std::span{message}.subspan(2 + words.size())));
    Verdict verdict;
    try {
        verdict = make_check(name, {words.begin() + 1, words.end()})(node_);
    } catch (const std::exception& error) {
        verdict = {Status::unknown, error.what()};
    }
    static_cast<Scope&>(node_) = std::move(outer);
    node_.expect_to_take(node_.deadline().left());

    const bool passed = verdict.status == Status::passed || verdict.status == Status::warned;
    Records answer{std::to_string(passed ? 0 : std::clamp(verdict.code, 1, 255)),
                   verdict.array_name};
    answer.insert(answer.end(), verdict.array.begin(), verdict.array.end());
    if (name != name_ && !verdict.message.starts_with(name + ":")) {
        verdict.message = name + ": " + verdict.message;
    }
    note(std::move(verdict));
    return answer;
}

std::optional<Records> Callbacks::answer(const Records& message) {
    const std::string& request = message.at(0);
    const std::string& argument = message.at(1);
    if (request == "check") {
        return call_check(message);
    }
    if (request == "die") {
        note({Status::failed, message.at(2),
              std::clamp(parse_integer<int>(argument).value_or(1), 1, 255)});
        return std::nullopt;
    }
    if (request == "missing") {
        // A script may well try a program that is optional.
        note({is_nhc_function(argument) ? Status::unknown : Status::warned,
              fmt::format("it calls {}, which is not found", argument)});
        return std::nullopt;
    }
    try {
        if (request == "match") {
            return Records{Mask{message.at(2)}.matches(argument) ? "0" : "1", ""};
        }
        if (request == "syslog") {
            write_to_system_log(node_.variable("NAME", "nhc"), {argument});
            return Records{"0", ""};
        }
        return Records{"0", std::to_string(request == "size" ? checks::read_size(argument)
                                                             : checks::read_count(argument))};
    } catch (const Error& error) {
        note({Status::unknown, error.what()});
        return Records{"1", ""};
    }
}

Verdict Callbacks::verdict(const std::string& line, int status, std::string output) const {
    Verdict verdict = gravest_.value_or(Verdict{Status::passed, "returned 0"});
    if (status != 0 && gravity(verdict.status) < gravity(Status::unknown)) {
        // A command that is not there says nothing about the node.
        verdict = {status == not_found ? Status::unknown : Status::failed,
                   fmt::format("{} returned {}{}", quote(line), status, last_line(output)), status};
    }
    // By NHC's custom a message starts with the function's name.
    if (verdict.message.starts_with(name_ + ":")) {
        verdict.message = std::string{trim(verdict.message.substr(name_.size() + 1))};
    }
    std::replace(verdict.message.begin(), verdict.message.end(), '\n', ' ');
    verdict.output = std::move(output);
    return verdict;
}

}  // namespace cairn::health
