// SPDX-License-Identifier: GPL-2.0-or-later
// run_plugin and run_lua: a site's own checks, each in a process of its own.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/isolation.hpp"
#include "common/text.hpp"
#include "common/trust.hpp"
#include "health/checks/values.hpp"
#include "health/hardware/support.hpp"
#include "health/registry.hpp"
#include "health/site/plugin_result.hpp"

namespace cairn::health {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using Outcome = ProcessResult::Outcome;

/// A file that takes longer lies on a mount that has failed. That is no fault of the configuration,
/// and must not keep the check of that mount from running.
constexpr milliseconds inspection_time = 1s;

struct Call {
    explicit Call(const Words& words) {
        Arguments arguments = parse_arguments(words, "t:");
        for (const Option& option : arguments.options) {
            timeout = hardware::read_duration(option);
        }
        if (arguments.operands.empty()) {
            throw UsageError{"it takes [-t SECS] FILE [ARGUMENT]..."};
        }
        argv = std::move(arguments.operands);
        checks::absolute_path(file());
    }

    [[nodiscard]] const std::string& file() const { return argv.front(); }
    [[nodiscard]] std::string name() const { return file().substr(file().rfind('/') + 1); }

    Words argv;
    milliseconds timeout = 10s;
};

void require_program(const std::string& file) {
    require_trusted_file(file);
    check_system(::access(file.c_str(), X_OK), "cannot run", file);
}

Check make_plugin(const Words& words) {
    return [call = Call{words}](Node& node) -> Verdict {
        require_program(call.file());
        if (!node.surroundings().may_repair) {
            return {Status::unknown, "not run: a dry run cannot tell what a program would change"};
        }
        return read_result(call.name(), node.run({.argv = call.argv, .timeout = call.timeout}),
                           "|\n");
    };
}

void inspect_plugin(const Words& words) {
    const Call call{words};
    const Transcript look =
        run_isolated(inspection_time, [&](const Send&) { require_program(call.file()); });
    if (look.fault && !look.timed_out) {
        throw UsageError{*look.fault};
    }
}

/// lua_runner.cpp describes its arguments.
std::string lua_runner() {
    return installation().libexec + "/check-lua";
}

Check make_lua(const Words& words) {
    return [call = Call{words}](Node& node) {
        // The runner's commands get less time than it has, so that it ends them before it is ended.
        const milliseconds timeout = std::min(call.timeout, node.deadline().left() * 9 / 10);
        ProcessSpec spec{.argv = {lua_runner(), node.surroundings().may_repair ? "run" : "dry-run",
                                  std::to_string((timeout * 9 / 10).count())},
                         .timeout = timeout};
        spec.argv.insert(spec.argv.end(), call.argv.begin(), call.argv.end());
        spec.input = join(node.encode(), {"\0", 1});
        if (!node.find_program(lua_runner())) {
            throw Error{lua_runner() + " is not installed"};
        }
        return read_result(call.name(), node.run(std::move(spec)), "");
    };
}

void inspect_lua(const Words& words) {
    const Call call{words};
    ProcessResult result;
    try {
        result = run_process({.argv = {lua_runner(), "lint", "0", call.file()},
                              .environment = Words{},
                              .timeout = inspection_time});
    } catch (const SystemError& error) {
        throw UsageError{error.what()};
    }
    if (!result.succeeded() && result.outcome != Outcome::timed_out) {
        throw UsageError{result.output.empty() ? lua_runner() + " " + result.describe()
                                               : tidy_message(result.output)};
    }
}

}  // namespace

std::vector<Registration> site_checks() {
    return {{.name = "run_lua", .make = make_lua, .inspect = inspect_lua},
            {.name = "run_plugin", .make = make_plugin, .inspect = inspect_plugin}};
}

}  // namespace cairn::health
