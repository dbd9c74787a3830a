// SPDX-License-Identifier: GPL-2.0-or-later
// cairn rpm: builds a spec for each of the site's compilers and MPIs.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "cli/command_line.hpp"
#include "cli/printing.hpp"
#include "cli/report.hpp"
#include "cli/time_option.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "rpm/matrix.hpp"

namespace {

using namespace cairn;

struct Arguments {
    rpm::Request request;
    std::string timeout;
    std::optional<long> jobs;
    bool dry_run = false;
    bool json = false;
    bool lua = false;
};

/// Nothing for a build that was not started.
using Outcomes = std::vector<std::optional<rpm::Outcome>>;

std::atomic<int> stop_signal = 0;

std::string describe(const rpm::Build& build, const rpm::Outcome& outcome) {
    if (outcome.fault.empty()) {
        return fmt::format("{}: built {}\n", build.label(), join(outcome.rpms, " "));
    }
    return fmt::format("{}: FAILED: {}{}\n", build.label(), outcome.fault,
                       outcome.log.empty() ? "" : "; see " + outcome.log);
}

void print_json(const std::vector<rpm::Build>& builds, const Outcomes& outcomes) {
    Json list = Json::array();
    for (std::size_t i = 0; i < builds.size(); ++i) {
        const rpm::Outcome outcome = outcomes[i].value_or(rpm::Outcome{});
        Json entry = Json::object();
        entry.set("compiler", text_or_null(builds[i].compiler))
            .set("mpi", text_or_null(builds[i].mpi))
            .set("packages", json_array(builds[i].packages))
            .set("status", !outcomes[i] ? "planned" : (outcome.fault.empty() ? "built" : "failed"))
            .set("rpms", json_array(outcome.rpms))
            .set("log", text_or_null(outcome.log))
            .set("error", text_or_null(outcome.fault));
        list.append(std::move(entry));
    }
    fmt::print("{}\n", Json::object().set("builds", std::move(list)).text());
}

/// rpmbuild has a process group of its own, which the terminal's signals do not reach.
void catch_signals() {
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
        if (std::signal(number, SIG_IGN) != SIG_IGN) {
            std::signal(number, [](int caught) { stop_signal = caught; });
        }
    }
}

void build_all(const rpm::Matrix& matrix, const Arguments& arguments, Outcomes& outcomes) {
    const auto& builds = matrix.builds();
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::vector<std::string> unreported;
    const auto work = [&](const std::stop_token& stop) {
        for (std::size_t i = next++; i < builds.size() && stop_signal == 0; i = next++) {
            if (::isatty(STDERR_FILENO) != 0) {
                std::fprintf(stderr, "[%zu/%zu] building %s\n", i + 1, builds.size(),
                             builds[i].packages.front().c_str());
            }
            rpm::Outcome outcome = matrix.run(builds[i], stop);
            const std::scoped_lock lock{mutex};
            unreported.push_back(describe(builds[i], outcome));
            outcomes[i] = std::move(outcome);
        }
    };
    catch_signals();
    // As it ends, each thread is told to stop, which kills its rpmbuild.
    std::vector<std::jthread> workers(static_cast<std::size_t>(arguments.jobs.value_or(1)));
    std::generate(workers.begin(), workers.end(), [&] { return std::jthread{work}; });
    for (std::size_t finished = 0; finished < builds.size() && stop_signal == 0;) {
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
        const std::scoped_lock lock{mutex};
        finished += unreported.size();
        if (!arguments.json) {
            write_all(STDOUT_FILENO, join(unreported, ""), "standard output");
        }
        unreported.clear();
    }
}

int run_matrix(Arguments& arguments) {
    arguments.request.timeout =
        cli::time_option("--timeout", arguments.timeout, arguments.request.timeout);
    const rpm::Matrix matrix{arguments.request, installation().data + "/rpm"};
    const auto& builds = matrix.builds();
    Outcomes outcomes(builds.size());
    if (!arguments.dry_run) {
        build_all(matrix, arguments, outcomes);
    }
    if (arguments.json) {
        print_json(builds, outcomes);
    } else if (arguments.dry_run) {
        for (const auto& build : builds) {
            fmt::print("{}: would build {}\n", build.label(), join(build.packages, " "));
        }
    }
    const auto failed = std::count_if(outcomes.begin(), outcomes.end(), [](const auto& outcome) {
        return outcome && !outcome->fault.empty();
    });
    if (stop_signal == 0 && failed > 0) {
        throw Error{fmt::format("{} of {} builds failed", failed, builds.size())};
    }
    return 0;
}

Json json_rows(const std::vector<rpm::Toolchain>& toolchains) {
    Json rows = Json::array();
    for (const auto& toolchain : toolchains) {
        Json row = Json::object();
        for (const auto& [key, value] : toolchain.fields()) {
            row.set(key, text_or_null(value));
        }
        rows.append(std::move(row.set("compilers", json_array(toolchain.compilers))));
    }
    return rows;
}

void print_rows(const std::vector<rpm::Toolchain>& toolchains, std::string_view kind) {
    for (const auto& row : toolchains) {
        fmt::print("{:<8} is_{:<13} {:<19} {}{}\n", kind, row.flag, row.family + "/" + row.version,
                   row.tag, row.compilers.empty() ? "" : ", for " + join(row.compilers, " "));
    }
}

int show_table(const Arguments& arguments) {
    if (arguments.json && arguments.lua) {
        throw UsageError{"--json and --lua exclude each other"};
    }
    const std::string& named = arguments.request.table;
    const rpm::Table table = rpm::read_table(named.empty() ? rpm::find_table(".") : named);
    if (arguments.lua) {
        fmt::print("{}", rpm::lua_form(table));
    } else if (arguments.json) {
        fmt::print("{}\n", Json::object()
                               .set("site", table.site)
                               .set("root", table.root)
                               .set("module_init", text_or_null(table.module_init))
                               .set("compilers", json_rows(table.compilers))
                               .set("mpis", json_rows(table.mpis))
                               .text());
    } else {
        fmt::print("{} installs below {}\n", table.site, table.root);
        print_rows(table.compilers, "compiler");
        print_rows(table.mpis, "MPI");
    }
    return 0;
}

void declare(cli::Command& root, Arguments& arguments) {
    auto& request = arguments.request;
    const std::string table_help = "The table of compilers and MPIs (toolchains.conf)";
    root.subcommand({"matrix", "Build a spec once for each compiler, or pair with an MPI",
                     "cairn rpm matrix fftw.spec\n"
                     "cairn rpm matrix --compiler gcc12 --mpi openmpi,mpich -j 2 fftw.spec"})
        .option("spec", request.spec, "SPEC", "The spec file")
        .required()
        .option("--table", request.table, "FILE", table_help)
        .option("--compiler", request.compilers, "FLAG,...", "Build with these compilers only")
        .option("--mpi", request.mpis, "FLAG,...", "Build with these MPIs only")
        .option("-D,--define", request.defines, "'MACRO VALUE'", "Define a macro for rpmbuild")
        .number("-j,--jobs", arguments.jobs, 1, 64, "Run N builds at once (1)")
        .option("--timeout", arguments.timeout, "TIME", "End a build that takes longer (4h)")
        .option("--logs", request.logs, "DIR", "Write the logs here (LOGS in rpm's top folder)")
        .flag("--dry-run", arguments.dry_run, "List the builds, and run none")
        .flag("--json", arguments.json, "Print JSON")
        .action([&] { return run_matrix(arguments); });
    root.subcommand({"table", "Check the table of compilers and MPIs, and show it",
                     "cairn rpm table --table toolchains.conf"})
        .option("--table", request.table, "FILE", table_help)
        .flag("--json", arguments.json, "Print JSON")
        .flag("--lua", arguments.lua, "Print the form that the RPM macros read")
        .action([&] { return show_table(arguments); });
}

}  // namespace

int main(int argc, char** argv) {
    Arguments arguments;
    const int status =
        cli::run(argc, argv,
                 {"cairn rpm", "Build RPMs for each of the site's compilers and MPIs",
                  "cairn rpm matrix --dry-run fftw.spec"},
                 [&](cli::Command& root) { declare(root, arguments); });
    if (stop_signal != 0) {
        std::signal(stop_signal, SIG_DFL);
        std::raise(stop_signal);
    }
    return status;
}
