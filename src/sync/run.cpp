// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/files/accounts.hpp"
#include "sync/packages/kernel.hpp"
#include "sync/packages/packages.hpp"
#include "sync/services.hpp"

namespace cairn::sync {
namespace {

constexpr const char* hold_file = "/root/losf-noupdate";
/// In seconds.
constexpr std::time_t longest_trust = 3600;

/// Returns whether a new text was found right, but is too young for a stamp.
bool learn(Baselines& baselines, const FilePlan& plan) {
    bool is_young = false;
    for (const auto& [path, baseline] : plan.settled) {
        Baseline& known = baselines[*path];
        is_young = is_young ||
                   (known.text != baseline.text && (baseline.node == 0 || baseline.source == 0));
        known = baseline;
    }
    return is_young;
}

/// Plans and writes until nothing is left to do, since a new link can change what a path means.
/// Returns the last plan, whose remarks are those that still hold.
FilePlan sync_files(Target& target, const Desired& desired, PathFilter filter, bool& is_young) {
    constexpr int most_rounds = 8;
    for (int round = 1;; ++round) {
        FilePlan plan =
            plan_files(desired, target.tree, target.state.baselines, filter, target.report);
        is_young = learn(target.state.baselines, plan) || is_young;
        std::erase_if(plan.edits,
                      [&](const Edit& edit) { return filter.except.contains(edit.path); });
        if (round == most_rounds) {
            for (const Edit& edit : plan.edits) {
                plan.problems.push_back(edit.path + " does not stay as it is set");
            }
        }
        if (plan.edits.empty() || round == most_rounds) {
            return plan;
        }
        filter.except.merge(target.apply(std::move(plan.edits), plan.account_changes));
        if (target.is_dry()) {
            return plan;
        }
    }
}

/// Compares the youngest files once more, so that the next run finds their stamps.
void take_stamps(Target& target, const Desired& desired) try {
    std::this_thread::sleep_for(time_grain);
    Baselines& baselines = target.state.baselines;
    const Desired again = read_desired(desired.identity, target.report, baselines);
    learn(baselines, plan_files(again, target.tree, baselines, {}, target.report));
} catch (const Error&) {
    // The next run reads those files, and meets this fault if it lasts.
}

void run_hook(Target& target, const Desired& desired, const std::function<bool()>& may_change) {
    const std::string hook = path_in(desired.identity.top, "update." + desired.identity.cluster);
    target.report.step("looking at", hook);
    struct stat status {};
    if (::stat(hook.c_str(), &status) != 0 || target.is_dry()) {
        return;
    }
    refuse_if_open_to_all(status, hook);
    if (::access(hook.c_str(), X_OK) != 0) {
        target.report.warning(hook + " is not run: it is not executable");
        return;
    }
    if (!target.tree.is_live() && !desired.hook_under_root) {
        target.report.warning(hook +
                              " is not run: it would change this host and not the root, unless "
                              "[Sync] hook_under_root says that it heeds $CAIRN_SYNC_ROOT");
        return;
    }
    if (!may_change()) {
        target.report.deferred({"hook", hook, "not run"});
        return;
    }
    Words variables{"CAIRN_SYNC_ROOT=" + target.tree.root()};
    for (const auto& [name, value] : desired.variables.values) {
        variables.push_back(fmt::format("LOSF_VARSUB_{}={}", name, without_quotes(value)));
    }
    target.report.step("running", hook, desired.hook_timeout);
    // Through the shell, which also takes a script without #!.
    const ProcessResult result =
        run_process({.argv = {"/bin/sh", "-c", R"(exec "$0" "$1")", hook, desired.identity.type},
                     .environment = environment_with(variables),
                     .timeout = desired.hook_timeout});
    if (!result.succeeded()) {
        throw_failure(hook, result);
    }
    target.report.text(result.output + result.errors);
}

void see_to_reboot(Target& target, const Request& request, const BatchSystem& batch) {
    const std::string kernel = awaited_kernel(target);
    if (kernel.empty()) {
        return;
    }
    target.report.fact("reboot", kernel);
    if (request.reboot != "no" && !target.state.reboot_asked && !target.is_dry()) {
        batch.reboot_when_idle(target, request.reboot == "drain");
        target.state.reboot_asked = true;
    }
    if (target.state.reboot_asked) {
        target.report.fact("reboot_asked", "yes");
    }
}

bool is_held(Tree& tree) try {
    return tree.status(hold_file).has_value();
} catch (const SystemError& error) {
    // Only root may look there.
    if (error.code() != EACCES) {
        throw;
    }
    return false;
}

}  // namespace

void run_sync(const Request& request, const BatchSystem& batch, Reporter& report) {
    report.step("opening", request.root);
    Target target{request.root, report};
    target.read_state();
    // No stamp shows a write through mmap, a failing disk, or what a server's wrong clock hides.
    const std::time_t now = std::time(nullptr);
    const bool is_thorough =
        request.thorough || std::abs(now - target.state.compared) > longest_trust;
    const auto read = [&] {
        const Identity identity = identify_host(request, report);
        return is_thorough ? read_desired(identity, report)
                           : read_desired(identity, report, target.state.baselines);
    };
    Desired desired = read();
    require_managed(desired, request.only);
    if (!request.force && is_held(target.tree)) {
        report.fact("held", hold_file);
        return;
    }
    // What was read before a wait could undo the work of the run that was waited for.
    if (!request.dry_run && target.lock(request.patience)) {
        desired = read();
    }
    report.fact("commit", desired.commit);
    target.begin({.host = desired.identity.host, .commit = desired.commit});
    std::for_each(desired.warnings.begin(), desired.warnings.end(),
                  [&](const std::string& text) { report.warning(text); });

    std::optional<bool> is_idle;
    const auto may_change = [&] {
        if (!is_idle) {
            is_idle = false;
            report.attempt([&] { is_idle = request.packages != "idle" || batch.is_idle(target); });
        }
        return *is_idle;
    };
    const bool is_whole = request.only.empty();
    bool is_young = false;
    if (is_whole && request.packages != "skip") {
        report.attempt([&] {
            // Before a package's script makes the account with an id of its own choice.
            if (!desired.packages.empty() && !target.is_dry() &&
                target.tree.status("/etc/passwd") &&
                !(desired.users.empty() && desired.groups.empty())) {
                sync_files(target, desired, {{account_paths.begin(), account_paths.end()}},
                           is_young);
            }
            if (desired.packages.empty() || sync_packages(target, desired.packages, may_change)) {
                sync_kernel(target, desired.packages);
            }
        });
    }
    report.attempt([&] {
        const FilePlan last = sync_files(target, desired, {request.only}, is_young);
        for (const std::string& text : last.problems) {
            report.problem(text);
        }
        for (const std::string& text : last.warnings) {
            report.warning(text);
        }
    });
    if (is_whole) {
        target.state.compared = is_thorough ? now : target.state.compared;
        std::erase_if(target.state.baselines,
                      [&](const auto& one) { return !desired.paths.contains(one.first); });
        report.attempt(
            [&] { sync_services(target, desired.services, request.waits_for_services); });
        if (request.runs_hook) {
            report.attempt([&] { run_hook(target, desired, may_change); });
        }
        report.attempt([&] { see_to_reboot(target, request, batch); });
    }
    if (is_young && !request.thorough && !target.is_dry()) {
        take_stamps(target, desired);
    }
    target.finish();
}

}  // namespace cairn::sync
