// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/command/invocation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

struct Command {
    std::string_view name;
    /// Each may be cut short down to its `|`. The first that fits counts.
    std::string_view spellings;
    /// What `ml` knows it by, besides its name. Any other word is a module there.
    std::string_view for_ml;
    std::string_view arguments;
    std::string_view help;
};

constexpr auto commands = std::to_array<Command>({
    {"load", "lo|ad ad|d", "add", "NAME...", "Load modules; -NAME unloads one first"},
    {"try-load", "try-l|oad try-a|dd tryl|oad trya|dd try|", "tryload try-add tryadd", "NAME...",
     "The same, but a missing module is no error"},
    {"unload", "unl|oad del|ete era|se rem|ove rm|", "rm del delete", "NAME...", "Unload modules"},
    {"swap", "sw|ap sw|itch", "sw switch", "[OLD] NEW", "Unload one module and load another"},
    {"purge", "pu|rge", "", "", "Unload all but the sticky modules"},
    {"update", "up|date rel|oad", "", "", "Reload all modules"},
    {"refresh", "refr|esh", "", "", "Define the modules' aliases and functions again"},
    {"use", "use|", "", "[-a] DIR...",
     "Add folders to MODULEPATH; -a appends, --priority N keeps them ahead"},
    {"unuse", "unu|se", "", "DIR...", "Remove folders from MODULEPATH"},
    {"list", "l|ist", "", "[TEXT...]", "List the loaded modules"},
    {"why", "why|", "", "NAME", "Say what loaded a module, and what needs it"},
    {"avail", "av|ailable", "av available", "[TEXT...]", "List the modules that can be loaded now"},
    {"overview", "ov|erview", "ov", "[TEXT...]",
     "The same, as names with their numbers of versions"},
    {"spider", "sp|ider", "", "[NAME[/VERSION]]",
     "Search the whole hierarchy, and say what to load first"},
    {"keyword", "k|eyword sea|rch", "key search", "TEXT...", "Search names, help and whatis texts"},
    {"category", "cat|egory", "cat", "[TEXT...]", "List categories, or their modules"},
    {"show", "sh|ow dis|play", "", "NAME...", "Show what a module does"},
    {"help", "h|elp", "", "[NAME...]", "Show this text, or a module's help"},
    {"whatis", "w|hatis", "", "NAME...", "Show a module's short description"},
    {"savelist", "savel|ist sl| listd|efaults ld|", "sl ld listdefault", "",
     "List your collections"},
    {"save", "s|ave setd|efault sd|", "s sd setdefault", "[COLLECTION]",
     "Save the loaded modules; \"default\" is restored at login"},
    {"reset", "rese|t", "", "", "Load the site's default modules alone"},
    {"restore", "r|estore", "r", "[COLLECTION]", "Load a collection alone"},
    {"getdefault", "getd|efault gd|", "gd", "[COLLECTION]", "The same, but fail if there is none"},
    {"describe", "des|cribe mc|c", "mcc", "[COLLECTION]", "List a collection's modules"},
    {"disable", "disa|ble", "", "[COLLECTION...]", "Put collections aside"},
    {"is-loaded", "is-l|oaded isl|oaded isL|oaded", "isloaded", "NAME...",
     "Succeed if the modules are loaded"},
    {"is-avail", "is-a|vail isa|vail isA|vail", "isAvail", "NAME...",
     "Succeed if they can be loaded"},
    {"last-error", "last|-error", "last_error", "", "Show the last error again"},
    {"tablelist", "table|list", "", "", "List the loaded modules as a Lua table"},
    {"record-usage", "record-usage|", "", "logout|job",
     "Note the loaded modules for the site's statistics"},
});

struct Option {
    std::string_view name;
    std::string_view letters;
    std::string_view synonyms;
    /// Empty for a flag.
    std::string_view value;
    /// Empty if only the manual describes it.
    std::string_view help;
};

constexpr auto options = std::to_array<Option>({
    {"terse", "t", "", "", "One module a line, for scripts"},
    {"json", "", "", "", "JSON on standard output, for list, avail, spider and keyword"},
    {"default", "d", "", "", "avail: only the default versions"},
    {"brief", "b", "", "", "list: only the modules that you loaded"},
    {"regexp", "r", "", "", "TEXT is a Lua pattern"},
    {"show_hidden", "A", "all", "", "List hidden modules too"},
    {"latest", "", "", "", "Take the highest version, not the default"},
    {"force", "f", "", "", "Unload sticky modules; save an empty collection"},
    {"quiet", "q", "", "", "No warnings or notes"},
    {"redirect", "", "", "", "Print listings on standard output"},
    {"width", "w", "", "N", "The width of listings"},
    {"ignore_cache", "I", "", "", "Do without the index"},
    {"trace", "T", "", "", "Name each file as it is loaded or unloaded"},
    {"help", "hH?", "", "", "Show this text"},
    {"version", "v", "ver v", "", "Show the version"},
    {"style", "s", "", "STYLE"},
    {"spider_timeout", "", "", "SECONDS"},
    {"debug", "D", "", "LEVEL"},
    {"no_redirect"},
    {"raw"},
    {"location", "", "loc"},
    {"initial_load"},
    {"pin_versions"},
    {"expert"},
    {"novice"},
    {"nx", "", "no_extensions"},
    {"terse_show_extensions"},
    {"mt"},
    {"config"},
    {"config_json"},
    {"miniConfig"},
    {"dumpversion", "", "gitversion"},
    {"dumpname"},
    {"check_syntax", "", "checkSyntax"},
    {"timer"},
    {"regression_testing"},
});

bool has_word(std::string_view list, std::string_view word) {
    const auto words = split_words(list);
    return std::find(words.begin(), words.end(), word) != words.end();
}

std::string find_command(const std::string& typed) {
    std::string word = typed;
    std::replace(word.begin(), word.end(), '_', '-');
    for (const Command& command : commands) {
        for (const std::string_view spelling : split_words(command.spellings)) {
            const std::size_t least = spelling.find('|');
            if (word.size() >= least && std::string{spelling}.erase(least, 1).starts_with(word)) {
                return std::string{command.name};
            }
        }
    }
    throw UsageError{
        fmt::format("unknown subcommand {}{}", quote(typed), did_you_mean(typed, command_names()))};
}

const Option* find_letter(char letter) {
    const auto found = std::find_if(options.begin(), options.end(), [&](const Option& each) {
        return each.letters.find(letter) != std::string_view::npos;
    });
    return found == options.end() ? nullptr : found;
}

class Parser {
  public:
    Parser(const std::vector<std::string>& words, bool is_ml) : words_{words}, is_ml_{is_ml} {}

    Invocation parse() {
        bool only_names = false;
        while (next_ < words_.size()) {
            const std::string& word = words_[next_++];
            if (!only_names && word == "--") {
                only_names = true;
            } else if (!only_names && word.starts_with('-')) {
                take_option(word);
            } else if (!result_.command.empty() ||
                       (is_ml_ && (only_names || !starts_command(word)))) {
                result_.arguments.push_back(word);
            } else {
                result_.command = find_command(word == "listdefault" ? "ld" : word);
            }
        }
        if (is_ml_ && result_.command.empty()) {
            result_.command = result_.arguments.empty() ? "list" : "load";
        }
        return std::move(result_);
    }

  private:
    static bool starts_command(const std::string& word) {
        return std::any_of(commands.begin(), commands.end(), [&](const Command& each) {
            return each.name == word || has_word(each.for_ml, word);
        });
    }

    void set(const Option& option, const std::string& spelling, std::optional<std::string> value) {
        const bool takes_value = !option.value.empty() && spelling != "-D";
        if (takes_value && !value && next_ < words_.size()) {
            value = words_[next_++];
        }
        if (takes_value != value.has_value()) {
            throw UsageError{fmt::format("{} takes {} value", spelling, takes_value ? "a" : "no")};
        }
        result_.options[std::string{option.name}] = value.value_or("");
    }

    void take_option(const std::string& word) {
        const bool loads = result_.command == "load" || result_.command == "try-load" ||
                           (is_ml_ && result_.command.empty());
        if (result_.command == "use" &&
            has_word("-a --append -p --prepend --priority", to_lower(word))) {
            result_.arguments.push_back(to_lower(word));
        } else if (word.starts_with("--")) {
            take_long_option(word);
        } else if (loads && word.size() > 1 &&
                   (word.size() > 2 || find_letter(word[1]) == nullptr)) {
            result_.arguments.push_back(word);
        } else {
            take_letters(word);
        }
    }

    void take_long_option(const std::string& word) {
        const std::size_t sign = word.find('=');
        const std::string spelling = word.substr(0, sign);
        std::string name = spelling.substr(2);
        std::replace(name.begin(), name.end(), '-', '_');
        for (const Option& option : options) {
            if (option.name == name || has_word(option.synonyms, name)) {
                return set(option, spelling,
                           sign == std::string::npos ? std::nullopt
                                                     : std::optional{word.substr(sign + 1)});
            }
        }
        throw UsageError{fmt::format("unknown option {}{}", quote(spelling),
                                     did_you_mean(spelling, option_names()))};
    }

    void take_letters(const std::string& word) {
        for (std::size_t place = 1; place < std::max<std::size_t>(word.size(), 2); ++place) {
            const Option* const option = find_letter(word[place]);
            if (option == nullptr) {
                throw UsageError{"unknown option " + quote(word)};
            }
            const bool holds_value =
                !option->value.empty() && word[place] != 'D' && place + 1 < word.size();
            set(*option, {'-', word[place]},
                holds_value ? std::optional{word.substr(place + 1)} : std::nullopt);
            place = holds_value ? word.size() : place;
        }
    }

    const std::vector<std::string>& words_;
    bool is_ml_;
    std::size_t next_ = 0;
    Invocation result_;
};

}  // namespace

Invocation parse_module(const std::vector<std::string>& words) {
    return Parser{words, false}.parse();
}

Invocation parse_ml(const std::vector<std::string>& words) {
    return Parser{words, true}.parse();
}

std::vector<std::string> command_names() {
    std::vector<std::string> names(commands.size());
    std::transform(commands.begin(), commands.end(), names.begin(),
                   [](const Command& each) { return each.name; });
    return names;
}

std::vector<std::string> option_names() {
    std::vector<std::string> names(options.size());
    std::transform(options.begin(), options.end(), names.begin(),
                   [](const Option& each) { return fmt::format("--{}", each.name); });
    return names;
}

std::string usage() {
    std::string text =
        "Changes your environment by loading and unloading modules.\n"
        "Usage: module [OPTION...] SUBCOMMAND [ARG...]\n"
        "       ml [NAME | -NAME]...    loads and unloads; alone, it lists\n\nSubcommands:\n";
    for (const Command& command : commands) {
        text += fmt::format("  {:<25}{}\n", fmt::format("{} {}", command.name, command.arguments),
                            command.help);
    }
    text += "\nOptions (\"man module\" has the rest):\n";
    for (const Option& option : options) {
        const std::string letter =
            option.letters.empty() ? "" : fmt::format("-{}, ", option.letters.front());
        text += option.help.empty()
                    ? ""
                    : fmt::format("  {:<25}{}\n",
                                  fmt::format("{}--{} {}", letter, option.name, option.value),
                                  option.help);
    }
    return text + "\nExample:\n  module load gcc/12 openmpi\n";
}

}  // namespace cairn::modules
