// SPDX-License-Identifier: GPL-2.0-or-later
// sync-nodes: what `cairn sync` becomes when it is to sync several nodes.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/check_slurm.hpp"
#include "cli/nodes_slurm.hpp"
#include "cli/report.hpp"
#include "cli/sync_options.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"
#include "sync/lines.hpp"
#include "sync/render.hpp"

namespace {

using namespace cairn;
using namespace std::chrono_literals;
using cli::SyncOptions;
using sync::Outcome;
using sync::Words;

Words node_command(const SyncOptions& options) {
    Words argv{installation().libexec + "/cairn-sync", "--agent"};
    const auto absolute = [](const std::string& path) {
        return path.empty() ? path : absolute_path_of(path);
    };
    const char* const chosen = std::getenv("LOSF_CONFIG_DIR");
    if (options.config_dir.empty() && chosen != nullptr && *chosen != '\0') {
        argv.insert(argv.begin(), {"env", "LOSF_CONFIG_DIR=" + absolute(chosen)});
    }
    std::vector<std::pair<const char*, std::string>> values{
        {"--config-dir", absolute(options.config_dir)},
        {"--root", absolute(options.root)},
        {"--type", options.type},
        {"--timeout", options.timeout},
        {"--wait", options.wait},
        {"--reboot", options.reboot},
        {"--packages", options.packages.empty() && cli::has_slurm() ? "idle" : options.packages}};
    for (const std::string& path : options.only) {
        values.emplace_back("--only", path);
    }
    for (const auto& [name, value] : values) {
        if (!value.empty()) {
            argv.push_back(fmt::format("{}={}", name, value));
        }
    }
    for (const auto& [name, is_given] :
         {std::pair{"--dry-run", options.dry_run}, std::pair{"--force", options.force},
          std::pair{"--no-hook", options.no_hook}, std::pair{"--no-block", options.no_block},
          std::pair{"--thorough", options.thorough}}) {
        if (is_given) {
            argv.emplace_back(name);
        }
    }
    return argv;
}

Outcome outcome_of(const health::Answer& answer) {
    Outcome outcome;
    try {
        for (const std::string& line : sync::decode_line(percent_decode(trim(answer.output)))) {
            outcome.add(sync::decode_line(line));
        }
    } catch (const Error&) {
        outcome = {};
        outcome.add({"problem", "no answer: " + answer.remark});
    }
    return outcome;
}

class Rollout {
  public:
    Rollout(const SyncOptions& options, const Words& nodes)
        : options_{options},
          launcher_{cli::choose_launcher(options.launcher, nodes, cli::has_slurm())} {
        launcher_.timeout = cli::time_option("--node-timeout", options.node_timeout, 40min);
    }

    /// Returns whether all went well.
    bool sync_wave(const Words& nodes, std::size_t total) {
        show_progress("synced", results.size(), total);
        for (const auto& [node, answer] : launcher_.run(nodes, node_command(options_))) {
            results[node] = outcome_of(answer);
        }
        return are_well(nodes);
    }

    bool check_health(const Words& nodes) {
        show_progress("canaries checked", 0, nodes.size());
        for (const auto& [node, answer] :
             launcher_.run(nodes, {"/bin/sh", "-c", "\"$0\" --local >&2",
                                   installation().libexec + "/cairn-check"})) {
            if (!answer.complete || answer.status != 0) {
                results[node].add({"problem", "the health check did not pass: " + answer.remark});
            }
        }
        return are_well(nodes);
    }

    std::map<std::string, Outcome> results;

  private:
    bool are_well(const Words& nodes) {
        if (::isatty(STDERR_FILENO) != 0) {
            fmt::print(stderr, "\r\033[K");
        }
        return std::all_of(nodes.begin(), nodes.end(),
                           [&](const auto& node) { return results[node].status == 0; });
    }

    /// In one line on a terminal; elsewhere, a line for each tenth.
    void show_progress(const char* stage, std::size_t before, std::size_t total) {
        launcher_.on_progress = [=, shown = before * 10 / total](std::size_t done,
                                                                 std::size_t) mutable {
            if (::isatty(STDERR_FILENO) != 0) {
                fmt::print(stderr, "\r\033[K{}: {} of {}", stage, before + done, total);
            } else if (const std::size_t tenth = (before + done) * 10 / total;
                       std::exchange(shown, tenth) < tenth) {
                fmt::print(stderr, "cairn sync: {}: {} of {}\n", stage, before + done, total);
            }
        };
    }

    const SyncOptions& options_;
    health::Launcher launcher_;
};

/// Takes them out of `nodes`.
Words take_canaries(const std::string& wanted, Words& nodes) {
    if (wanted.empty()) {
        return {};
    }
    const auto count = parse_integer<long>(wanted);
    if (count && *count < 1) {
        throw UsageError{"--canary: there must be at least one"};
    }
    Words canaries = count
                         ? Words{nodes.begin(), nodes.begin() + std::min(*count, std::ssize(nodes))}
                         : cli::hosts_named(wanted);
    for (const std::string& node : canaries) {
        if (std::erase(nodes, node) == 0) {
            throw UsageError{fmt::format("--canary: {} is not among --nodes", node)};
        }
    }
    return canaries;
}

void print_folded(const std::map<std::string, Outcome>& results, const Words& untouched,
                  bool is_dry) {
    // Failures come last, where the eye rests.
    std::map<std::pair<int, std::string>, Words> alike;
    for (const auto& [node, outcome] : results) {
        std::string text;
        for (const std::string& line : sync::remark_lines(outcome)) {
            text += line + '\n';
        }
        text += sync::outcome_text(outcome, is_dry);
        if (const auto at = outcome.problems.empty() ? std::string::npos : text.find(node);
            at != std::string::npos) {
            text.replace(at, node.size(), "NODE");
        }
        alike[{outcome.status, text}].push_back(node);
    }
    for (const auto& [result, nodes] : alike) {
        fmt::print("{} ({}):\n", cli::fold_hosts(nodes), nodes.size());
        for (const std::string_view line : split(trim(result.second), '\n')) {
            fmt::print("  {}\n", line);
        }
    }
    if (!untouched.empty()) {
        fmt::print("{} ({}):\n  not synced: the run stopped at a failure\n",
                   cli::fold_hosts(untouched), untouched.size());
    }
}

void print_json(const std::map<std::string, Outcome>& results, const Words& untouched, bool is_dry,
                bool is_well) {
    Json nodes = Json::array();
    for (const auto& [node, outcome] : results) {
        Json object = sync::outcome_json(outcome, is_dry);
        object.set("node", node);
        nodes.append(std::move(object));
    }
    Json rest = Json::array();
    for (const std::string& node : untouched) {
        rest.append(node);
    }
    fmt::print("{}\n", Json::object()
                           .set("ok", is_well)
                           .set("nodes", std::move(nodes))
                           .set("not_synced", std::move(rest))
                           .text());
}

int sync_nodes(const SyncOptions& options) {
    if (!options.host.empty()) {
        throw UsageError{"--host does not go with --nodes: each node acts under its own name"};
    }
    cli::request_from(options);
    Words waiting = cli::hosts_named(options.nodes);
    const std::size_t total = waiting.size();
    Rollout rollout{options, waiting};
    const Words canaries = take_canaries(options.canary, waiting);
    bool is_well = canaries.empty() || (rollout.sync_wave(canaries, total) &&
                                        (options.dry_run || rollout.check_health(canaries)));
    for (const std::string& node : canaries) {
        // Then the canary has not tried what the others would get.
        if (Outcome& outcome = rollout.results[node];
            is_well && !options.dry_run &&
            (!outcome.deferred.empty() || !outcome.fact("held").empty())) {
            outcome.add(
                {"problem", "this canary is busy or held, and so did not take all the changes"});
            is_well = false;
        }
    }
    while (is_well && !waiting.empty()) {
        const auto end = waiting.begin() +
                         std::min(options.batch.value_or(std::ssize(waiting)), std::ssize(waiting));
        const Words wave{waiting.begin(), end};
        waiting.erase(waiting.begin(), end);
        is_well = rollout.sync_wave(wave, total);
    }
    options.json ? print_json(rollout.results, waiting, options.dry_run, is_well)
                 : print_folded(rollout.results, waiting, options.dry_run);
    const bool has_changed =
        std::any_of(rollout.results.begin(), rollout.results.end(), [](const auto& result) {
            return !result.second.changes.empty() || !result.second.deferred.empty();
        });
    return !is_well ? cli::exit_failed : options.exit_code && has_changed ? cli::exit_changed : 0;
}

}  // namespace

int main(int argc, char** argv) {
    SyncOptions options;
    return cli::run(argc, argv, cli::about_sync(), [&](cli::Command& command) {
        cli::declare_sync_options(command, options);
        command.action([&] { return sync_nodes(options); });
    });
}
