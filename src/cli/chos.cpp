// SPDX-License-Identifier: GPL-2.0-or-later
// chos: runs a command or a shell in an OS environment. This half has no privilege.
#include <fmt/core.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "chos/login.hpp"
#include "chos/new_root.hpp"
#include "chos/user_file.hpp"
#include "cli/chos_exec.hpp"
#include "cli/chos_process.hpp"
#include "cli/report.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"

namespace {

using namespace cairn;
using Words = std::vector<std::string>;

constexpr std::string_view help = R"(Run a command, or a login shell, in another Linux.
Usage: chos [NAME [COMMAND [ARG...]]]
       chos -- COMMAND [ARG...]
       chos --list | --current [--json]
       chos --check [NAME]

Without NAME, the choice is $CHOS, the present environment, ~/.chos, or the site's default.
The name "local" is the host.

Options:
  -l, --list     List the environments
      --current  Say which one this is, and why it was chosen
      --check    Start a shell in one or in each, and report the faults
      --json     With --list or --current: print JSON
  -h, --help     Print this help
      --version  Print Cairn's version

Example:
  chos sl5 make -j4
)";

const Words option_names{"--list", "--current", "--check", "--json", "--help", "--version"};

struct Arguments {
    /// One of the options but --json, or empty.
    std::string action;
    bool json = false;
    std::string name;
    Words command;
};

Arguments parse(Words words) {
    Arguments arguments;
    auto word = words.begin();
    for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
        const std::string name = *word == "-l" ? "--list" : *word == "-h" ? "--help" : *word;
        if (name == "--json") {
            arguments.json = true;
        } else if (name != "--complete" &&
                   std::count(option_names.begin(), option_names.end(), name) == 0) {
            throw UsageError{
                fmt::format("unknown option {}{}", quote(name), did_you_mean(name, option_names))};
        } else if (!arguments.action.empty() && arguments.action != name) {
            throw UsageError{fmt::format("{} and {} exclude each other", arguments.action, name)};
        } else {
            arguments.action = name;
        }
    }
    if (word != words.end() && *word != "--") {
        arguments.name = *word++;
        if (arguments.name.empty()) {
            throw UsageError{"the environment's name is empty"};
        }
    }
    arguments.command.assign(word + (word != words.end() && *word == "--" ? 1 : 0), words.end());
    if (arguments.json && arguments.action != "--list" && arguments.action != "--current") {
        throw UsageError{"--json goes with --list or --current"};
    }
    if (!arguments.action.empty() && (!arguments.command.empty() ||
                                      (!arguments.name.empty() && arguments.action != "--check"))) {
        throw UsageError{fmt::format("{} takes no such argument", arguments.action)};
    }
    return arguments;
}

/// The original chos takes the name from $CHOS alone, as in `CHOS=sl5 chos make`.
void allow_original_form(const chos::Site& site, const chos::Wishes& wishes, Arguments& arguments) {
    const std::string& word = arguments.name;
    if (wishes.variable.empty() || word.empty() || word == chos::default_name ||
        site.environments.has(word)) {
        return;
    }
    // CHOS is always set inside. Only a switch can bring a program that is not here.
    const bool may_be_there =
        wishes.variable != wishes.inside && did_you_mean(word, site.environments.names()).empty();
    if (may_be_there || word.find('/') != std::string::npos || cli::is_in_path(word)) {
        arguments.command.insert(arguments.command.begin(), std::exchange(arguments.name, ""));
    }
}

/// The program that leads to chos-enter with privilege. Says why if there is none.
std::string usable_gate(const chos::Site& site, bool inside) {
    // There is neither privilege to gain nor a way to go back.
    if (!inside && ::geteuid() == 0) {
        return installation().libexec + "/chos-enter";
    }
    std::string gate = inside ? chos::gate_file : installation().libexec + "/chos-gate";
    struct stat status {};
    struct statvfs mount {};
    if (inside && ::access(gate.c_str(), F_OK) != 0) {
        throw Error{fmt::format(
            "{} says switching = no, so you cannot switch from inside an environment; use "
            "srun --chos=NAME, or change ~/.chos and log in again",
            site.config_file)};
    }
    check_system(::stat(gate.c_str(), &status), "cannot use", gate);
    check_system(::statvfs(gate.c_str(), &mount), "cannot use", gate);
    // An ordinary user's sandbox has the capability.
    if (::geteuid() == 0 ||
        ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_SYS_ADMIN, 0, 0) > 0) {
        return gate;
    }
    if (::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) > 0) {
        throw Error{"cannot switch: this process may gain no privilege (no_new_privs is set)"};
    }
    if (status.st_uid != 0 || (status.st_mode & S_ISUID) == 0 || (mount.f_flag & ST_NOSUID) != 0) {
        throw Error{fmt::format(
            "cannot switch: {}/chos-gate is not set-uid root, or its file system is mounted nosuid",
            installation().libexec)};
    }
    return gate;
}

std::string login_shell() {
    const passwd* const account = ::getpwuid(::getuid());
    return account != nullptr && *account->pw_shell != '\0' ? account->pw_shell : "/bin/sh";
}

int run_in_environment(const chos::Site& site, Arguments arguments) {
    chos::Wishes wishes = chos::own_wishes();
    wishes.user_file = [&] { return chos::read_own_file(site); };
    allow_original_form(site, wishes, arguments);
    wishes.option = arguments.name;
    const chos::Choice choice = chos::with_defaults(site, chos::choose(site, wishes));

    Words variables = environment_without({});
    if (arguments.command.empty()) {
        variables = chos::login_variables(variables, site);
        arguments.command = {login_shell(), "-l"};
    }

    const bool inside = !wishes.inside.empty();
    if (chos::is_in(site, choice, wishes.inside)) {
        std::vector<char*> pointers = c_string_array(variables);
        char** const own = std::exchange(environ, pointers.data());
        const int status = cli::exec_command({choice, inside}, arguments.command);
        environ = own;
        return status;
    }
    const std::string folder = chos::working_folder();
    Words words{usable_gate(site, inside), choice.encode(), cli::note_process(),
                inside ? chos::host_path_of(folder) : folder};
    words.insert(words.end(), arguments.command.begin(), arguments.command.end());
    for (auto& entry : variables) {
        entry.insert(0, CHOS_VARIABLE_PREFIX);
    }
    return check_system(
        ::execve(words[0].c_str(), c_string_array(words).data(), c_string_array(variables).data()),
        "cannot run", words[0]);
}

int run(const Arguments& arguments) {
    const auto site = [] { return chos::require_site(Config::load(Config::default_path())); };
    if (arguments.action == "--help") {
        fmt::print("{}", help);
    } else if (arguments.action == "--version") {
        fmt::print("Cairn {}\n", installation().version);
    } else if (arguments.action == "--complete") {
        fmt::print("{}\n", join(option_names, "\n"));
        fmt::print("{}\n", join(site().environments.names(), "\n"));
    } else if (!arguments.action.empty()) {
        exec_program({installation().libexec + "/chos-report", arguments.action,
                      arguments.json ? "--json" : "", arguments.name});
    } else {
        return run_in_environment(site(), arguments);
    }
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return cli::report_errors("chos", [&] { return run(parse({argv + 1, argv + argc})); });
}
