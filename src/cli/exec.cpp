// SPDX-License-Identifier: GPL-2.0-or-later
// cairn exec: a shell command on many nodes, through ClusterShell.
#include <fmt/core.h>
#include <unistd.h>

#include "cli/node_selection.hpp"
#include "cli/nodes_slurm.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "cli/time_option.hpp"
#include "common/encoding.hpp"

namespace {

using namespace cairn;
using namespace std::chrono_literals;
using inventory::Words;

struct Arguments {
    cli::NodeSelection selection;
    Words command;
    std::string timeout;
    bool dry_run = false;
    bool json = false;
};

// The node ends the command itself, since it would outlive ssh. The launcher drops line ends, so
// they are encoded. The last line is the status.
constexpr const char* node_script =
    R"({ timeout -k 2 "$0" sh -c "$1" </dev/null 2>&1; printf '\n%s' $?; } | tail -c 1048576 | )"
    R"(LC_ALL=C sed 's/%/%25/g; s/\t/%09/g; s/\r/%0D/g; s/$/%0A/')";

struct Result {
    /// Empty if it ended with status 0.
    std::string fault;
    std::optional<int> status;
    std::string output;

    bool operator<(const Result& other) const {
        return std::tie(fault, output) < std::tie(other.fault, other.output);
    }
};

Result result_of(const health::Answer& answer, std::chrono::milliseconds timeout) {
    const std::string text = percent_decode(answer.output);
    const auto last = text.rfind('\n', text.size() < 2 ? 0 : text.size() - 2);
    const auto status = last == std::string::npos
                            ? std::nullopt
                            : parse_integer<int>(trim(std::string_view{text}.substr(last)));
    if (!answer.complete || !status) {
        return {"no answer: " + answer.remark};
    }
    return {*status == 0     ? ""
            : *status == 124 ? "timed out after " + format_duration(timeout)
                             : fmt::format("status {}", *status),
            status, text.substr(0, last)};
}

void print_folded(const std::map<std::string, Result>& results) {
    // Failures come last, where the eye rests.
    std::map<Result, Words> alike;
    for (const auto& [node, result] : results) {
        alike[result].push_back(node);
    }
    for (const auto& [result, nodes] : alike) {
        fmt::print("{} ({}):{}\n", cli::fold_hosts(nodes), nodes.size(),
                   result.fault.empty() ? "" : " " + one_line(result.fault));
        auto lines = split(result.output, '\n');
        lines.resize(lines.size() - (lines.back().empty() ? 1 : 0));
        for (const std::string_view line : lines) {
            Words cells;
            std::ranges::transform(split(line, '\t'), std::back_inserter(cells), one_line);
            fmt::print("  {}\n", join(cells, "\t"));
        }
    }
}

int execute(const Arguments& given) {
    const std::string command = join(given.command, " ");
    if (trim(command).empty()) {
        throw UsageError{"give a command; see --help"};
    }
    const auto timeout = cli::time_option("--timeout", given.timeout, 30s);
    const Words nodes = given.selection.names();
    if (nodes.empty()) {
        throw Error{"the query names no node"};
    }
    if (given.dry_run) {
        given.json ? cli::print_json(
                         Json::object().set("dry_run", true).set("would_run_on", json_array(nodes)))
                   : fmt::print("would run on {}: {}\n", cli::fold_hosts(nodes), command);
        return 0;
    }
    health::Launcher launcher = cli::choose_launcher("clush", nodes, false);
    launcher.timeout = timeout + 5s;
    if (::isatty(STDERR_FILENO) != 0) {
        launcher.on_progress = [](std::size_t done, std::size_t all) {
            fmt::print(stderr, "\r\033[K{} of {}\r", done, all);
        };
    }
    std::map<std::string, Result> results;
    bool is_well = true;
    Json list = Json::array();
    for (const auto& [node, answer] :
         launcher.run(nodes, {"/bin/sh", "-c", node_script,
                              fmt::format("{:.3f}", std::chrono::duration<double>{timeout}.count()),
                              command})) {
        const Result& result = results[node] = result_of(answer, timeout);
        is_well = is_well && result.fault.empty();
        list.append(std::move(Json::object()
                                  .set("node", node)
                                  .set("status", result.status ? Json{*result.status} : Json{})
                                  .set("error", text_or_null(result.fault))
                                  .set("output", result.output)));
    }
    fmt::print(stderr, "{}", ::isatty(STDERR_FILENO) != 0 ? "\033[K" : "");
    given.json ? cli::print_json(Json::object().set("ok", is_well).set("nodes", std::move(list)))
               : print_folded(results);
    return is_well ? 0 : cli::exit_failed;
}

/// As with ssh, the command starts at the first word that is no option, and has options of its own.
Words with_dashes(Words words) {
    const std::set<std::string_view> with_value{"--nodes", "--query", "--timeout"};
    auto word = words.begin() + 1;
    while (word < words.end() && word->starts_with('-') && *word != "--") {
        word += with_value.contains(*word) && word + 1 < words.end() ? 2 : 1;
    }
    if (word != words.end() && *word != "--") {
        words.insert(word, "--");
    }
    return words;
}

}  // namespace

int main(int argc, char** argv) {
    Arguments given;
    const Words words = with_dashes({argv, argv + argc});
    return cli::run(
        static_cast<int>(words.size()), c_string_array(words).data(),
        {"cairn exec", "Run a shell command on many nodes, and fold equal output",
         "cairn exec --nodes 'compute-0-[0-7]' uname -r\ncairn exec --query \"select name from "
         "nodes where rank<8\" 'df -h /tmp | tail -n 1'"},
        [&](cli::Command& command) {
            given.selection.declare(command, "--nodes");
            command
                .option("--timeout", given.timeout, "TIME", "How long it may take on a node (30s)")
                .flag("--dry-run", given.dry_run, "Only name the nodes")
                .flag("--json", given.json, "Print JSON")
                .rest("COMMAND...", given.command, "The command, with or without the --")
                .action([&] { return execute(given); });
        });
}
