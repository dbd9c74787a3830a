// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "cli/report.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace cairn::cli {
namespace {

void add_example(CLI::App& app, const std::string& example) {
    std::string footer = "Example:";
    for (const auto line : split(trim(example), '\n')) {
        footer += fmt::format("\n  {}", line);
    }
    app.footer(footer);
}

/// The subcommands and long options that `app` takes.
std::vector<std::string> words_of(const CLI::App& app) {
    std::vector<std::string> words;
    for (const CLI::App* subcommand : app.get_subcommands({})) {
        words.push_back(subcommand->get_name());
    }
    for (const CLI::Option* option : app.get_options()) {
        for (const auto& name : option->get_lnames()) {
            words.push_back("--" + name);
        }
    }
    return words;
}

/// The subcommand that `words` lead to.
const CLI::App& innermost(const CLI::App& app, const std::vector<std::string>& words) {
    const CLI::App* current = &app;
    for (const auto& word : words) {
        for (const CLI::App* subcommand : current->get_subcommands({})) {
            if (subcommand->get_name() == word) {
                current = subcommand;
            }
        }
    }
    return *current;
}

void refuse_unknown_words(const CLI::App& app, const CLI::App& command) {
    if (const auto unknown = app.remaining(true); !unknown.empty()) {
        const std::string& word = unknown.front();
        throw UsageError{fmt::format("unknown argument {}{}", quote(word),
                                     did_you_mean(split(word, '=').front(), words_of(command)))};
    }
}

}  // namespace

Command Command::subcommand(const About& about) {
    app_->require_subcommand(0, 1);
    CLI::App* const app = app_->add_subcommand(about.name, about.description);
    add_example(*app, about.example);
    return {*app, *state_};
}

Command& Command::flag(const std::string& names, bool& target, const std::string& help) {
    app_->add_flag(names, target, help);
    return *this;
}

Command& Command::option(const std::string& names, std::string& target,
                         const std::string& value_name, const std::string& help) {
    app_->add_option(names, target, help)->type_name(value_name)->check([](const auto& value) {
        return std::string{value.empty() ? "the value is empty" : ""};
    });
    return *this;
}

Command& Command::option(const std::string& names, std::vector<std::string>& target,
                         const std::string& value_name, const std::string& help) {
    app_->add_option(names, target, help)->type_name(value_name)->allow_extra_args(false);
    return *this;
}

Command& Command::words(const std::string& names, std::vector<std::string>& target,
                        const std::string& value_name, const std::string& help) {
    app_->add_option(names, target, help)->type_name(value_name);
    return *this;
}

Command& Command::number(const std::string& names, std::optional<long>& target, long least,
                         long most, const std::string& help) {
    const auto store = [&target, names, least, most](const std::string& text) {
        target = parse_integer<long>(text);
        if (!target || *target < least || *target > most) {
            throw UsageError{fmt::format("{}: {} is not a whole number from {} to {}", names,
                                         quote(text), least, most)};
        }
    };
    app_->add_option_function<std::string>(names, store, help)->type_name("N");
    return *this;
}

Command& Command::required() {
    app_->get_options().back()->required();
    return *this;
}

Command& Command::rest(const std::string& name, std::vector<std::string>& target,
                       const std::string& help) {
    // CLI11 would unpack a word such as "[a,b]" and end the list at "++", so it never sees them.
    app_->footer(
        fmt::format("After the options:\n  -- {:<25}{}\n\n{}", name, help, app_->get_footer()));
    app_->parse_complete_callback(
        [state = state_, &target] { target = std::exchange(state->rest, {}); });
    return *this;
}

void Command::action(Action action) {
    app_->final_callback([state = state_, action = std::move(action)] {
        if (!state->chosen) {  // A subcommand's callback comes before its parent's.
            state->chosen = action;
        }
    });
}

int run(int argc, char** argv, const About& about, const std::function<void(Command&)>& declare) {
    return report_errors(about.name, [&] {
        CLI::App app{about.description, about.name};
        add_example(app, about.example);
        app.set_version_flag("--version", "Cairn " + installation().version);
        Command::State state;
        Command command{app, state};
        declare(command);

        char** const end = argv + argc;
        char** const dashes = std::find(argv + 1, end, std::string_view{"--"});
        const std::vector<std::string> words{argv + 1, dashes};
        state.rest.assign(dashes == end ? end : dashes + 1, end);
        const CLI::App& addressed = innermost(app, words);
        if (!words.empty() && words.front() == "--complete") {
            fmt::print("{}\n", join(words_of(addressed), "\n"));
            return 0;
        }
        try {
            app.parse(static_cast<int>(dashes - argv), argv);
        } catch (const CLI::Success& request) {
            return app.exit(request);
        } catch (const CLI::ParseError& error) {
            refuse_unknown_words(app, addressed);
            throw UsageError{fmt::format("{}; see --help", error.what())};
        }
        if (!state.rest.empty()) {
            throw UsageError{"unknown argument " + quote(state.rest.front())};
        }
        if (!state.chosen) {
            fmt::print(stderr, "{}", app.help());
            return exit_usage;
        }
        return state.chosen();
    });
}

}  // namespace cairn::cli
