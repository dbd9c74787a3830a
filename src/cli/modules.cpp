// SPDX-License-Identifier: GPL-2.0-or-later
// cairn modules: what the site's modules are used for.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "cli/command_line.hpp"
#include "cli/report.hpp"
#include "common/json.hpp"
#include "common/local_time.hpp"
#include "modules/job/loader.hpp"
#include "modules/usage/offered.hpp"
#include "modules/usage/reader.hpp"
#include "modules/usage/settings.hpp"
#include "modules/usage/tally.hpp"

namespace {

using namespace cairn;
using modules::printable;
using Row = std::vector<std::string>;

struct Arguments {
    modules::UsageFilter filter;
    std::string since;
    std::vector<std::string> spools;
    std::vector<std::string> logs;
    bool unused = false;
    bool json = false;
};

std::string configured_spool() {
    const Config config = Config::load(Config::default_path());
    if (const auto spool = modules::site_settings(config).spool) {
        return *spool;
    }
    throw UsageError{fmt::format(
        "{} names no spool in [modules]; give --spool DIR, or syslog's files with --log FILE",
        config.file())};
}

/// Returns the number of faults, of which it prints the first few.
std::size_t read_all_into(modules::UsageTally& tally, const Arguments& arguments) {
    constexpr std::size_t most_shown = 20;
    std::size_t faults = 0;
    modules::UsageHandlers handlers;
    handlers.on_entry = [&](const modules::UsageEntry& entry) {
        if (arguments.filter.admits(entry)) {
            tally.add(entry);
        }
    };
    handlers.on_fault = [&](const std::string& fault) {
        if (++faults <= most_shown) {
            fmt::print(stderr, "cairn modules: {}\n", fault);
        }
    };
    for (const auto& spool : arguments.spools) {
        modules::read_spool(spool, arguments.filter.since, handlers);
    }
    for (const auto& log : arguments.logs) {
        modules::read_log(log, handlers);
    }
    if (faults > most_shown) {
        fmt::print(stderr, "cairn modules: and {} more faults\n", faults - most_shown);
    }
    return faults;
}

void print_table(const std::vector<Row>& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const Row& row : rows) {
        std::transform(row.begin(), row.end(), widths.begin(), widths.begin(),
                       [](const std::string& cell, std::size_t width) {
                           return std::max(width, cell.size());
                       });
    }
    for (const Row& row : rows) {
        for (std::size_t at = 0; at + 1 < row.size(); ++at) {
            fmt::print("{:<{}}  ", row[at], widths[at]);
        }
        fmt::print("{}\n", row.back());
    }
}

void report_used(const modules::UsageTally& tally, bool json) {
    std::vector<Row> table{{"MODULE", "USER", "LOADS", "LOGOUTS", "JOBS", "LAST"}};
    Json list = Json::array();
    for (const auto& [key, counts] : tally.rows()) {
        const auto& [name, user] = key;
        table.push_back({printable(name), printable(user), std::to_string(counts.loads),
                         std::to_string(counts.logouts), std::to_string(counts.jobs.size()),
                         local_time(counts.last_time, "%F")});
        Json files = Json::array();
        for (const auto& file : counts.files) {
            files.append(file);
        }
        Json row = Json::object();
        row.set("module", name).set("user", user).set("loads", counts.loads);
        row.set("logouts", counts.logouts).set("jobs", counts.jobs.size());
        row.set("last_used", counts.last_time).set("files", std::move(files));
        list.append(std::move(row));
    }
    if (json) {
        fmt::print("{}\n", Json::object().set("usage", std::move(list)).text());
    } else {
        print_table(table);
    }
}

void report_unused(const modules::UsageTally& tally, const Arguments& arguments) {
    std::vector<Row> table{{"MODULE", "FILE"}};
    Json list = Json::array();
    for (const modules::Use& module : modules::offered_modules(modules::lmod_command())) {
        if (arguments.filter.admits_name(module.full_name) && !tally.has_seen(module)) {
            table.push_back({printable(module.full_name), printable(module.file)});
            list.append(
                std::move(Json::object().set("module", module.full_name).set("file", module.file)));
        }
    }
    if (arguments.json) {
        fmt::print("{}\n", Json::object().set("unused", std::move(list)).text());
    } else {
        print_table(table);
    }
}

int report_usage(Arguments& arguments) {
    if (!arguments.since.empty()) {
        arguments.filter.since = modules::parse_since(arguments.since, std::time(nullptr));
    }
    if (arguments.spools.empty() && arguments.logs.empty()) {
        arguments.spools.push_back(configured_spool());
    }
    modules::UsageTally tally;
    const std::size_t faults = read_all_into(tally, arguments);
    if (arguments.unused) {
        report_unused(tally, arguments);
    } else {
        report_used(tally, arguments.json);
    }
    return faults == 0 ? 0 : cli::exit_failed;
}

void declare(cli::Command& root, Arguments& arguments) {
    root.subcommand({"usage", "Show who used which module, or what nobody has used",
                     "cairn modules usage --since 30d gcc\n"
                     "cairn modules usage --unused --log /var/log/syslog"})
        .option("name", arguments.filter.name, "NAME", "Only this module, or its versions")
        .option("--since", arguments.since, "WHEN",
                "Only from this date or age on: 2026-01-31, 30d")
        .option("--user", arguments.filter.users, "NAME", "Only this user; may be repeated")
        .flag("--direct", arguments.filter.only_direct, "Leave out what a modulefile loaded")
        .flag("--unused", arguments.unused, "List the modulefiles that were not used")
        .option("--spool", arguments.spools, "DIR", "Read this spool, in place of cairn.conf's")
        .option("--log", arguments.logs, "FILE", "Read this file of syslog's; - is standard input")
        .flag("--json", arguments.json, "Print JSON")
        .action([&] { return report_usage(arguments); });
}

}  // namespace

int main(int argc, char** argv) {
    Arguments arguments;
    return cli::run(argc, argv,
                    {"cairn modules", "Report on the use of environment modules",
                     "cairn modules usage --since 30d"},
                    [&](cli::Command& root) { declare(root, arguments); });
}
