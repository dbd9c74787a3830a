// SPDX-License-Identifier: GPL-2.0-or-later
// chos-report ACTION [--json] NAME: does --list, --current and --check for chos, which starts
// sooner without the JSON library. An absent word is empty.
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "chos/choice.hpp"
#include "chos/login.hpp"
#include "chos/trial.hpp"
#include "cli/report.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace {

using namespace cairn;
using cli::exit_failed;
using cli::exit_usage;

std::string list_environments(const chos::Site& site, bool json) {
    const std::string inside = chos::current_choice().value_or(chos::Choice{}).name;
    std::size_t name_width = 0;
    std::size_t source_width = 0;
    for (const auto& environment : site.environments.all()) {
        name_width = std::max(name_width, environment.name.size());
        source_width = std::max(source_width, environment.source.size());
    }
    Json entries = Json::array();
    std::string text;
    for (const auto& environment : site.environments.all()) {
        const chos::Choice choice =
            chos::with_revisions(site, {chos::Choice::Reason::option, environment.name});
        const bool is_current = environment.fault.empty() && chos::is_in(site, choice, inside);
        const bool is_default = environment.name == site.environments.site_default();
        std::vector<std::string> notes;
        if (!environment.fault.empty()) {
            notes.emplace_back("its line is faulty");
        }
        if (environment.is_host()) {
            notes.emplace_back("the host");
        }
        if (const auto revision = choice.revision()) {
            notes.push_back(fmt::format("revision {}", *revision));
        }
        if (is_default) {
            notes.emplace_back("the default");
        }
        Json partitions = Json::array();
        for (const auto& [partition, name] : site.partition_defaults) {
            if (name == environment.name) {
                notes.push_back("the default in the partition " + partition);
                partitions.append(partition);
            }
        }
        const std::string line = fmt::format("{:{}}  {:{}}  {}", environment.name, name_width,
                                             environment.source, source_width, join(notes, ", "));
        text += fmt::format("{} {}\n", is_current ? '*' : ' ', trim(line));
        Json entry = Json::object();
        entry.set("name", environment.name)
            .set("source", environment.source)
            .set("revision", number_or_null(choice.revision()))
            .set("current", is_current)
            .set("default", is_default)
            .set("partitions", std::move(partitions));
        entries.append(std::move(entry));
    }
    return json ? Json::object().set("environments", std::move(entries)).text() + "\n" : text;
}

/// Tries one environment, or with no name all of them and the configuration.
int check_environments(const chos::Site& site, const std::string& name) {
    int status = 0;
    const auto complain = [&](const std::string& message, int severity) {
        fmt::print(stderr, "chos: {}\n", message);
        status = std::max(status, severity);
    };
    const auto check = [&](const std::string& one) {
        if (const auto cause = chos::try_environment(site, one)) {
            complain(*cause, exit_failed);
        } else {
            fmt::print("{} works\n", one);
            std::fflush(stdout);
        }
    };
    if (!name.empty()) {
        site.environments.require(name);
        check(name);
        return status;
    }
    for (const auto& fault : site.faults) {
        complain(fault, exit_usage);
    }
    try {
        (void)chos::login_variables({}, site);
    } catch (const Error& error) {
        complain(error.what(), exit_usage);
    }
    for (const auto& path : site.binds) {
        if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
            complain(fmt::format("bind: this machine has no {}", path), 0);
        }
    }
    for (const auto& environment : site.environments.all()) {
        if (environment.fault.empty()) {
            check(environment.name);
        }
    }
    return status;
}

std::string describe_current(bool json) {
    const auto choice = chos::current_choice();
    const std::string name = choice ? choice->name : std::string{chos::host_name};
    const auto revision = choice ? choice->revision() : std::nullopt;
    if (json) {
        return Json::object()
                   .set("name", name)
                   .set("host", !choice)
                   .set("revision", choice ? number_or_null(choice->revision()) : Json{})
                   .set("reason", choice ? Json{choice->reason_name()} : Json{})
                   .text() +
               "\n";
    }
    return fmt::format("{} ({}{})\n", name, revision ? fmt::format("revision {}, ", *revision) : "",
                       choice ? fmt::format("chosen by {}", choice->explanation()) : "the host");
}

int run(const std::vector<std::string>& words) {
    if (words.size() != 3) {
        throw UsageError{"this program serves the chos command"};
    }
    const bool json = !words[1].empty();
    if (words[0] == "--current") {
        fmt::print("{}", describe_current(json));
        return 0;
    }
    const chos::Site site = chos::require_site(Config::load(Config::default_path()));
    if (words[0] == "--check") {
        return check_environments(site, words[2]);
    }
    fmt::print("{}", list_environments(site, json));
    for (const auto& fault : site.faults) {
        fmt::print(stderr, "chos: {}\n", fault);
    }
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return cli::report_errors("chos", [&] { return run({argv + 1, argv + argc}); });
}
