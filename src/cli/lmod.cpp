// SPDX-License-Identifier: GPL-2.0-or-later
// `lmod SHELL ARG...` prints the code that the shell functions `module` and `ml` evaluate.
// Through links it is also Lmod's `ml_cmd` and `spider`, which others call by those names.
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "common/file.hpp"
#include "common/text.hpp"
#include "modules/command/run.hpp"
#include "modules/engine/streams.hpp"
#include "modules/report/spider.hpp"

namespace {

using namespace cairn;
using namespace cairn::modules;
using Words = std::vector<std::string>;

void say(std::string_view text) {
    static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

bool take(Words& words, std::string_view first) {
    const bool found = !words.empty() && words.front() == first;
    words.erase(words.begin(), words.begin() + (found ? 1 : 0));
    return found;
}

/// The first word, or the caller's own shell if that is "shell".
Shell take_shell(Words& words) {
    auto shell = words.empty() ? std::nullopt : Shell::named(words.front());
    if (shell) {
        words.erase(words.begin());
    } else if (take(words, "shell")) {
        const std::string parent = real_path(fmt::format("/proc/{}/exe", ::getppid()));
        shell = Shell::named(parent.substr(parent.rfind('/') + 1));
    }
    return shell.value_or(*Shell::named("bash"));
}

void show_on_terminal(Session& session, const std::string& text, int height) {
    const std::string& named = session.settings.text("LMOD_PAGER");
    const std::string pager = named.empty() ? "less" : named;
    if (height == 0 || std::count(text.begin(), text.end(), '\n') < height ||
        equal_ignoring_case(pager, "none")) {
        say(text);
        return;
    }
    // The pager is a command line of the user's own. The user may quit it before the text ends.
    ::setenv("LESS", session.settings.text("LMOD_PAGER_OPTS").c_str(), 0);
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    // NOLINTNEXTLINE(bugprone-command-processor)
    std::FILE* const pipe = ::popen(fmt::format("command -v {} >/dev/null || exec cat >&2; {} >&2",
                                                shell_quote(split_words(pager).front()), pager)
                                        .c_str(),
                                    "w");
    static_cast<void>(std::fwrite(text.data(), 1, text.size(), pipe == nullptr ? stderr : pipe));
    if (pipe != nullptr) {
        ::pclose(pipe);
    }
}

int run_module(Session& session, const Words& words, bool is_ml) {
    winsize terminal{};
    if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0) {
        session.width = terminal.ws_col;
        session.colour = session.environment.get("TERM").value_or("dumb") != "dumb" &&
                         !session.environment.get("NO_COLOR");
    }
    Outcome outcome;
    std::string code;
    {
        // What modulefiles print is code for the shell, but only if the command succeeds.
        const Diversion output{STDOUT_FILENO};
        outcome = run_command(session, words, is_ml);
        code = outcome.status == 0 && session.shell.runs_commands() ? output.text() : "";
        code += code.empty() || code.ends_with('\n') ? "" : "\n";
    }
    const bool redirected = !outcome.listing.empty() && session.settings.on("LMOD_REDIRECT");
    if (const auto printing =
            redirected ? session.shell.code_to_print(outcome.listing) : std::nullopt) {
        code += *printing;
    } else {
        show_on_terminal(session, outcome.listing, terminal.ws_row);
    }
    write_all(STDOUT_FILENO, code + session.shell.code_for(outcome.changes, outcome.status == 0),
              "standard output");
    if (!outcome.uses.empty()) {
        record_usage(outcome.occasion, outcome.uses);
    }
    return outcome.status;
}

/// Gives `report` a session for reading, and prints what it returns.
int print_report(Session& session, const std::function<std::string()>& report) {
    std::string text;
    {
        const Diversion output{STDOUT_FILENO};
        const Loader loader{session};
        session.settings.assign("LMOD_QUIET", "1");
        session.read_site_files();
        session.read_state();
        text = report();
    }
    write_all(STDOUT_FILENO, text, "standard output");
    return 0;
}

int run_spider(Session& session, Words words) {
    std::string form = "list";
    if (take(words, "-o") && !words.empty()) {
        form = words.front();
        take(words, form);
    }
    const bool is_table = form == "moduleT" || form == "spiderT";
    if (words.empty() || words.front().starts_with('-') ||
        (!is_table && form != "list" && form != "json")) {
        throw UsageError{fmt::format(
            "cannot do {}. Usage: spider [-o list|json|spiderT] MODULEPATH",
            quote(words.empty() || !words.front().starts_with('-') ? form : words.front()))};
    }
    return print_report(session, [&] {
        session.environment.set("MODULEPATH", join(words, ":"));
        session.follow_module_path();
        session.table.base_path = join(session.table.path, ":");
        return is_table ? spider_table(session)
                        : spider(session, {.terse = true, .json = form == "json"});
    });
}

int run(std::string_view program, Words words) {
    if (program == "ml_cmd") {
        std::transform(words.begin(), words.end(), words.begin(), shell_quote);
        fmt::print("module --ml {}\n", join(words, " "));
        return 0;
    }
    // It is never destroyed: freeing its many small parts would be a good share of a command's
    // time.
    static Session& session =
        *new Session{program == "spider" ? *Shell::named("bare") : take_shell(words), environ, say};
    if (program == "spider") {
        return run_spider(session, words);
    }
    const bool is_ml = take(words, "--ml");
    if (take(words, "--complete")) {
        const Diversion errors{STDERR_FILENO};
        return print_report(session, [&] {
            const Words names = completions(session, words, is_ml);
            return join(names, "\n") + (names.empty() ? "" : "\n");
        });
    }
    return run_module(session, words, is_ml);
}

}  // namespace

int main(int argc, char** argv) {
    const std::string_view path = argv[0];
    try {
        return run(path.substr(path.rfind('/') + 1), {argv + 1, argv + argc});
    } catch (const std::exception& error) {
        const bool completes =
            std::find(argv, argv + argc, std::string_view{"--complete"}) != argv + argc;
        say(completes ? "" : fmt::format("module: error: {}\n", error.what()));
        return 1;
    }
}
