// SPDX-License-Identifier: GPL-2.0-or-later
// check_sync: whether a run of cairn sync would change anything.
#include <fmt/core.h>

#include "common/installation.hpp"
#include "common/text.hpp"
#include "health/arguments.hpp"
#include "health/checks/values.hpp"
#include "health/hardware/support.hpp"
#include "health/node.hpp"
#include "health/registry.hpp"

namespace cairn::health {
namespace {

using namespace std::chrono_literals;

/// `result` has a line "KIND TARGET: DETAIL" for each change, and a last line that sums up.
Verdict judge(const ProcessResult& result, bool only_warns) {
    auto lines = split(trim(result.output), '\n');
    const std::string summary{lines.back()};
    lines.pop_back();
    Words drifted;
    for (const std::string_view line : lines) {
        if (const auto colon = line.find(": "); colon != std::string_view::npos) {
            const auto words = split_words(line.substr(0, colon));
            drifted.push_back(join({words.begin(), words.end()}, " "));
        }
    }
    if (!drifted.empty()) {
        return {only_warns ? Status::warned : Status::failed,
                "differs from its configuration: " + list_some(drifted)};
    }
    if (!result.succeeded()) {
        return {Status::unknown, "cairn sync " + result.describe()};
    }
    return {summary.starts_with("HELD") ? Status::warned : Status::passed, summary};
}

Check make_sync(const Words& words) {
    const Arguments arguments = parse_arguments(words, "0pt:");
    bool only_warns = false;
    std::string packages = "skip";
    std::chrono::milliseconds timeout = 10s;
    for (const Option& option : arguments.options) {
        only_warns = only_warns || option.name == "-0";
        packages = option.name == "-p" ? "now" : packages;
        timeout = option.name == "-t" ? hardware::read_duration(option) : timeout;
    }
    Words argv{installation().libexec + "/cairn-sync", "--dry-run", "--packages=" + packages};
    for (const std::string& path : arguments.operands) {
        checks::absolute_path(path);
        argv.push_back("--only=" + path);
    }
    return
        [=](Node& node) { return judge(node.run({.argv = argv, .timeout = timeout}), only_warns); };
}

}  // namespace

std::vector<Registration> sync_checks() {
    return {{.name = "check_sync", .make = make_sync}};
}

}  // namespace cairn::health
