// SPDX-License-Identifier: GPL-2.0-or-later
// The command line of `module` and of `ml`. Its grammar is Lmod's, which CLI11 cannot express:
// subcommands may be cut short, and "-name" is a module unless it is an option.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace cairn::modules {

struct Invocation {
    /// The subcommand's main name, or empty.
    std::string command;
    std::vector<std::string> arguments;
    /// By their main long names, such as "show_hidden". A flag's value is empty.
    std::map<std::string, std::string, std::less<>> options;

    [[nodiscard]] bool has(std::string_view option) const { return options.contains(option); }
};

/// Throws a UsageError for an unknown option or subcommand.
Invocation parse_module(const std::vector<std::string>& words);
Invocation parse_ml(const std::vector<std::string>& words);

std::vector<std::string> command_names();
std::vector<std::string> option_names();
std::string usage();

}  // namespace cairn::modules
