// SPDX-License-Identifier: GPL-2.0-or-later
// `cairn COMMAND` executes libexec/cairn/cairn-COMMAND, so each command loads only what it needs.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/report.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace {

using namespace cairn;

constexpr std::string_view program_prefix = "cairn-";

std::vector<std::string> installed_commands() {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator{installation().libexec}) {
        const std::string file = entry.path().filename();
        if (file.starts_with(program_prefix)) {
            names.push_back(file.substr(program_prefix.size()));
        }
    }
    std::sort(names.begin(), names.end());
    return names;
}

std::string program_of(std::string_view command) {
    return fmt::format("{}/{}{}", installation().libexec, program_prefix, command);
}

void print_help(std::FILE* stream) {
    fmt::print(stream, "Runs a Slurm cluster.\nUsage: cairn COMMAND [ARG...]\n\nCommands:\n");
    for (const auto& name : installed_commands()) {
        const auto help = run_process({.argv = {program_of(name), "--help"}});
        fmt::print(stream, "  {:<10}{}\n", name, split(help.output, '\n').front());
    }
    fmt::print(stream,
               "\n`cairn COMMAND --help` describes one command.\n\n"
               "Example:\n  cairn sandbox run --nodes 4 -- srun -N4 hostname\n");
}

/// For a command that is not installed.
std::string hint_for(const std::string& name) {
    const std::map<std::string_view, std::string_view> packages{
        {"agent", "agent"},
        {"check", "check"},
        {"image", "image"},
        {"modules", "modules rpm"},
        {"provision", "dist exec kickstart node roll serve status"},
        {"slurmctld", "sched topology"},
        {"sync", "sync"},
        {"tools", "basil sandbox sim"}};
    for (const auto& [package, commands] : packages) {
        if (std::ranges::count(split_words(commands), name) > 0) {
            return fmt::format("; it comes with the package cairn-{}", package);
        }
    }
    return did_you_mean(name, installed_commands());
}

int dispatch(std::vector<std::string> words) {
    if (words.empty()) {
        print_help(stderr);
        return cli::exit_usage;
    }
    if (words.size() > 1 && (words[0] == "help" || words[0] == "--complete")) {
        std::swap(words[0], words[1]);
        words[1] = words[1] == "help" ? "--help" : words[1];
    }
    const std::string name = words[0];
    if (name == "--help" || name == "-h" || name == "help") {
        print_help(stdout);
    } else if (name == "--version") {
        fmt::print("Cairn {}\n", installation().version);
    } else if (name == "--complete") {
        fmt::print("{}\n--help\n--version\n", join(installed_commands(), "\n"));
    } else {
        words[0] = program_of(name);
        if (name.find('/') != std::string::npos || ::access(words[0].c_str(), F_OK) != 0) {
            throw UsageError{fmt::format("unknown command {}{}", quote(name), hint_for(name))};
        }
        exec_program(words);
    }
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return cli::report_errors("cairn", [&] { return dispatch({argv + 1, argv + argc}); });
}
