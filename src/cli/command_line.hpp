// SPDX-License-Identifier: GPL-2.0-or-later
// What every command shares: option parsing through CLI11, --help with an example, completion,
// and errors as a message and an exit status. CLI11 is large, so only one file includes it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {
class App;
}

namespace cairn::cli {

struct About {
    std::string name;
    std::string description;
    /// One or more lines, shown at the end of --help.
    std::string example;
};

/// Declares the options of a command. `names` is "--long" or "-s,--long", or a bare word for a
/// positional argument. The targets must outlive run().
class Command {
  public:
    using Action = std::function<int()>;

    /// What a command and its subcommands share while the command line is read.
    struct State {
        Action chosen;
        std::vector<std::string> rest;
    };

    Command(CLI::App& app, State& state) : app_{&app}, state_{&state} {}

    /// A command that has subcommands and no action needs one of them.
    Command subcommand(const About& about);

    Command& flag(const std::string& names, bool& target, const std::string& help);
    /// An empty value is refused, so an empty target means that the option was not given.
    Command& option(const std::string& names, std::string& target, const std::string& value_name,
                    const std::string& help);
    /// May be given several times, with one value each time.
    Command& option(const std::string& names, std::vector<std::string>& target,
                    const std::string& value_name, const std::string& help);
    /// Takes all the words up to the next option, and may be given several times.
    Command& words(const std::string& names, std::vector<std::string>& target,
                   const std::string& value_name, const std::string& help);
    Command& number(const std::string& names, std::optional<long>& target, long least, long most,
                    const std::string& help);
    /// Makes the option declared last a required one.
    Command& required();
    /// The words after `--`, untouched. There may be none.
    Command& rest(const std::string& name, std::vector<std::string>& target,
                  const std::string& help);

    /// What to do once the command line is read. It returns the exit status.
    void action(Action action);

  private:
    CLI::App* app_;
    State* state_;
};

/// The whole of a main function: declares, parses and runs the chosen action.
int run(int argc, char** argv, const About& about, const std::function<void(Command&)>& declare);

}  // namespace cairn::cli
