// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/services.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

using namespace std::chrono_literals;

/// systemd itself gives a start or a stop 90 seconds.
constexpr milliseconds action_timeout = 3min;

std::string unit_of(const std::string& name) {
    const std::set<std::string_view> kinds{"service", "socket", "timer",     "path",
                                           "mount",   "target", "automount", "swap"};
    const auto dot = name.rfind('.');
    return dot != std::string::npos && kinds.contains(std::string_view{name}.substr(dot + 1))
               ? name
               : name + ".service";
}

bool is_installed(Tree& tree, const std::string& name) {
    const std::string unit = unit_of(name);
    const auto at = unit.find('@');
    const std::string pattern =
        at == std::string::npos ? unit : unit.substr(0, at + 1) + unit.substr(unit.rfind('.'));
    for (const char* const prefix : {"/usr/lib", "/lib", "/etc", "/usr/local/lib", "/run"}) {
        const std::string folder = fmt::format("{}/systemd/system", prefix);
        if (tree.status(path_in(folder, unit)) ||
            (pattern != unit && tree.status(path_in(folder, pattern)))) {
            return true;
        }
    }
    return tree.status("/etc/init.d/" + name).has_value();
}

Words systemctl(const Tree& tree, const char* verb, const Words& names) {
    Words argv{"systemctl"};
    if (!tree.is_live()) {
        argv.push_back("--root=" + tree.root());
    }
    argv.emplace_back(verb);
    std::transform(names.begin(), names.end(), std::back_inserter(argv), unit_of);
    return argv;
}

/// For each name, "enabled", "disabled" and so on, or nothing after a problem has been reported.
Words states_of(Target& target, const Words& names) {
    const ProcessResult result = target.ask(systemctl(target.tree, "is-enabled", names), 30s);
    const auto words = split_words(result.output);
    if (words.size() == names.size()) {
        return {words.begin(), words.end()};
    }
    if (names.size() == 1 || result.outcome != ProcessResult::Outcome::exited) {
        throw_failure("systemctl is-enabled " + join(names, " "), result);
    }
    Words states(names.size());
    for (std::size_t index = 0; index < names.size(); ++index) {
        target.report.attempt([&] { states[index] = states_of(target, {names[index]}).front(); });
    }
    return states;
}

void switch_service(Target& target, const std::string& name, bool on, bool waits) {
    const auto run = [&](const char* verb) {
        Words argv = systemctl(target.tree, verb, {name});
        if (!waits) {
            argv.insert(argv.begin() + 1, "--no-block");
        }
        const ProcessResult result = target.change_through(argv, action_timeout, "/etc/systemd");
        if (!result.succeeded()) {
            throw_failure(fmt::format("systemctl {} {}", verb, name), result);
        }
    };
    const Change change{"service", name, on ? "on" : "off"};
    const std::size_t index = target.announce({{change, false, {"service", on ? "off" : "on"}}});
    // Later runs go by whether it is enabled. So that comes last, and a failed start is tried
    // again.
    const bool is_done = target.is_dry() || target.report.attempt([&] {
        if (target.tree.is_live() && target.tree.status("/run/systemd/system")) {
            run(on ? "start" : "stop");
        }
        run(on ? "enable" : "disable");
    });
    target.settle(index, change, is_done);
}

}  // namespace

void sync_services(Target& target, const std::map<std::string, bool>& services, bool waits) {
    Words names;
    for (const auto& [name, on] : services) {
        if (is_installed(target.tree, name)) {
            names.push_back(name);
        } else if (on) {
            target.report.warning(
                fmt::format("the service {} is skipped: it is not installed", name));
        }
    }
    if (names.empty()) {
        return;
    }
    const Words states = states_of(target, names);
    for (std::size_t index = 0; const std::string& name : names) {
        const std::string& state = states[index++];
        const bool on = services.at(name);
        if (on ? state == "disabled" || state == "enabled-runtime" || state.starts_with("linked")
               : state == "enabled") {
            switch_service(target, name, on, waits);
        } else if (on && state.starts_with("masked")) {
            target.report.problem(
                fmt::format("the service {} is masked; systemctl unmask frees it", name));
        } else if (!state.empty() && state != "enabled" && state != "disabled" &&
                   !state.starts_with("masked")) {
            target.report.warning(
                fmt::format("the service {} is {}, which cannot be turned on or off", name, state));
        }
    }
}

}  // namespace cairn::sync
