// SPDX-License-Identifier: GPL-2.0-or-later
// `cairn sim`: replays a trace under one policy or several.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/command_line.hpp"
#include "cli/report.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "schedule/lua_policy.hpp"
#include "schedule/replay/report.hpp"

namespace {

using namespace cairn;
using namespace cairn::schedule;
namespace fs = std::filesystem;

constexpr std::size_t most_policies = 8;

struct Options {
    std::string trace;
    std::vector<std::string> policies;
    std::vector<std::string> windows;
    std::string load;
    std::string torus;
    std::string placement;
    std::string jobs_out;
    std::string html;
    std::optional<long> nodes;
    std::optional<long> cpus;
    std::optional<long> first;
    bool json = false;
};

void say(std::string_view message) {
    fmt::print(stderr, "cairn sim: {}\n", message);
}

/// A line on a terminal that tells how many jobs are done, and is gone at the end.
class Progress {
  public:
    Progress(std::string what, std::size_t jobs) : what_{std::move(what)}, jobs_{jobs} {}
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() {
        if (shown_) {
            std::fputs("\r\033[K", stderr);
        }
    }

    void show(std::size_t done) {
        if (const std::size_t percent = done * 100 / jobs_; on_terminal_ && percent != shown_) {
            fmt::print(stderr, "\r{}: {}% of {} jobs", what_, percent, jobs_);
            shown_ = percent;
        }
    }

  private:
    std::string what_;
    std::size_t jobs_;
    bool on_terminal_ = ::isatty(STDERR_FILENO) != 0;
    std::optional<std::size_t> shown_;
};

/// A pipe or a device, which is written to and must not be replaced.
bool is_stream(const std::string& path) {
    return fs::is_other(path) || path == "/dev/stdout" || path == "/dev/stderr" ||
           path.starts_with("/dev/fd/");
}

void write_output(const std::string& path, std::string_view text) {
    if (is_stream(path)) {
        write_all(open_file(path, O_WRONLY | O_APPEND).get(), text, path);
    } else {
        write_file_atomically(fs::weakly_canonical(path), text);
    }
}

/// Finds now what would otherwise fail, or do harm, after minutes of work.
void check_outputs(const Options& options) {
    std::vector<std::string> taken = options.policies;
    taken.insert(taken.end(), {options.trace, options.torus});
    const auto place_of = [](const std::string& path) {
        return fs::weakly_canonical(absolute_path_of(path));
    };
    for (const std::string& path : {options.jobs_out, options.html}) {
        if (path.empty() || is_stream(path)) {
            continue;
        }
        if (fs::is_directory(path) || ::access(parent_folder(path).c_str(), W_OK) != 0) {
            throw UsageError{
                fmt::format("{} is not a file in a folder that you can write to", quote(path))};
        }
        for (const std::string& other : taken) {
            if (!other.empty() && !is_stream(other) && place_of(path) == place_of(other)) {
                throw UsageError{
                    fmt::format("writing {} would overwrite {}", quote(path), quote(other))};
            }
        }
        taken.push_back(path);
    }
}

void check_combination(const Options& options) {
    if (options.policies.size() > most_policies) {
        throw UsageError{
            fmt::format("--policy: at most {} can be compared at once", most_policies)};
    }
    if (options.policies.size() > 1 && !options.jobs_out.empty()) {
        throw UsageError{"--jobs-out holds the jobs of one policy; give --policy once"};
    }
    if (!options.placement.empty() && options.torus.empty()) {
        throw UsageError{"--placement needs --torus"};
    }
    if (options.nodes && options.cpus) {
        throw UsageError{"give the machine's size by --nodes or by --cpus, not by both"};
    }
}

std::optional<double> read_load(const std::string& text) {
    if (text.empty()) {
        return std::nullopt;
    }
    double load = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, load).ptr == end && load >= 0.01 && load <= 10) {
        return load;
    }
    throw UsageError{
        fmt::format("--load: {} is not a number from 0.01 to 10, such as 0.95", quote(text))};
}

/// What slurmctld would replace by the built-in policy must not be measured under the file's name.
class StrictLuaPolicy : public Policy {
  public:
    explicit StrictLuaPolicy(const std::string& path) : policy_{path, {}} { check(); }

    Rules rank(std::span<Job> jobs, const Situation& situation) override {
        const Rules rules = policy_.rank(jobs, situation);
        check();
        return rules;
    }

  private:
    void check() const {
        if (!policy_.fault().empty()) {
            throw UsageError{policy_.fault()};
        }
    }

    LuaPolicy policy_;
};

std::unique_ptr<Policy> make_policy(const std::string& name) {
    if (auto policy = built_in_policy(to_lower(name))) {
        return policy;
    }
    if (to_lower(name).ends_with(".lua") || name.find('/') != std::string::npos) {
        return std::make_unique<StrictLuaPolicy>(name);
    }
    throw UsageError{
        fmt::format("--policy: {} is not fcfs, conservative, easy, cairn or FILE.lua{}",
                    quote(name), did_you_mean(name, {"fcfs", "conservative", "easy", "cairn"}))};
}

std::vector<Window> read_windows(const std::vector<std::string>& texts, const Trace& trace) {
    std::vector<Window> windows;
    for (const std::string& words : texts) {
        try {
            const Window& window = windows.emplace_back(Window::parse(words, words));
            if (window.nodes > trace.nodes) {
                throw UsageError{
                    fmt::format("the machine has only {} {}", trace.nodes, trace.unit)};
            }
            if (std::ranges::none_of(trace.jobs,
                                     [&](auto& job) { return window.owns(*job.facts); })) {
                say(fmt::format("no job belongs to the window {}", quote(words)));
            }
        } catch (const UsageError& error) {
            throw UsageError{fmt::format("--window {}: {}", quote(words), error.what())};
        }
    }
    return windows;
}

Trace prepare_trace(const Options& options, const std::optional<placement::Geometry>& torus) {
    const std::optional<double> load = read_load(options.load);
    Trace trace = read_trace(options.trace, {.size = options.cpus ? options.cpus : options.nodes,
                                             .counts_cpus = options.cpus.has_value()});
    for (const std::string& note : notes_of(trace)) {
        say(note);
    }
    if (options.first) {
        trace.keep_first(static_cast<std::size_t>(*options.first));
    }
    if (const auto peak = trace.has_real_starts ? peak_use(trace, measure_recorded(trace)) : 0;
        peak > trace.nodes) {
        say(fmt::format("the jobs really held up to {} {} at once, more than the machine has{}",
                        peak, trace.unit, options.cpus ? "" : "; if they share nodes, use --cpus"));
    }
    if (torus) {
        trace.scale_to_machine(static_cast<int>(torus->nodes.size()));
    }
    if (load) {
        trace.scale_to_load(*load);
    }
    return trace;
}

Outcome run_policy(const std::string& name, Policy& policy, const Trace& trace,
                   const std::vector<Window>& windows) {
    Progress progress{name, trace.jobs.size()};
    auto starts = simulate(trace.jobs, trace.nodes, policy, windows,
                           [&](std::size_t done) { progress.show(done); });
    return measure(name, trace, std::move(starts), windows);
}

/// Returns each job's nids as text, if `keeps_nids`.
std::vector<std::string> place_jobs(Outcome& outcome, const Trace& trace,
                                    const placement::Geometry& torus, placement::Method method,
                                    bool keeps_nids) {
    Progress progress{"placing", trace.jobs.size()};
    std::vector<std::string> lists(keeps_nids ? trace.jobs.size() : 0);
    std::size_t done = 0;
    place(outcome, trace, torus, method, [&](std::size_t job, const std::vector<Nid>& nids) {
        if (keeps_nids) {
            lists[job] = fmt::to_string(fmt::join(nids, ","));
        }
        progress.show(++done);
    });
    return lists;
}

int run(Options options) {
    if (options.policies.empty()) {
        options.policies = {"cairn"};
    }
    check_combination(options);
    check_outputs(options);
    std::vector<std::unique_ptr<Policy>> policies;
    std::ranges::transform(options.policies, std::back_inserter(policies), make_policy);
    const auto method =
        placement::parse_method(options.placement.empty() ? "cairn" : options.placement);
    const auto torus = options.torus.empty()
                           ? std::nullopt
                           : std::optional{placement::read_geometry(options.torus)};
    const Trace trace = prepare_trace(options, torus);
    const std::vector<Window> windows = read_windows(options.windows, trace);

    int status = 0;
    std::vector<Outcome> outcomes;
    for (std::size_t each = 0; each < policies.size(); ++each) {
        Outcome& outcome = outcomes.emplace_back(
            run_policy(options.policies[each], *policies[each], trace, windows));
        const bool writes_jobs = !options.jobs_out.empty();
        const auto nids = torus ? place_jobs(outcome, trace, *torus, method, writes_jobs)
                                : std::vector<std::string>{};
        if (writes_jobs) {
            write_output(options.jobs_out, jobs_table(trace, outcome, nids));
        }
        if (outcome.all.jobs < trace.jobs.size()) {
            say(fmt::format("under {}, {} of the jobs never started", outcome.policy,
                            trace.jobs.size() - outcome.all.jobs));
            status = cli::exit_failed;
        }
    }
    if (trace.has_real_starts) {
        outcomes.push_back(measure_recorded(trace, windows));
    }
    if (!options.html.empty()) {
        write_output(options.html, html_report(trace, outcomes));
    }
    const std::size_t in_json = policies.size() == 1 ? 1 : outcomes.size();
    fmt::print("{}", options.json ? json_report(trace, std::span{outcomes}.first(in_json))
                                  : text_report(trace, outcomes));
    return status;
}

}  // namespace

int main(int argc, char** argv) {
    const cli::About about{
        "cairn sim", "Replay a job trace under scheduling policies, and compare them",
        "cairn sim kth-sp2.swf.gz --load 0.95 --policy conservative --policy cairn\n"
        "cairn sim sacct.txt --nodes 512 --policy cairn --policy new.lua --html report.html"};
    Options options;
    return cli::run(argc, argv, about, [&](cli::Command& command) {
        command
            .option("trace", options.trace, "FILE",
                    "SWF, or what sacct --parsable2 prints; gzip too; - for standard input")
            .required()
            .option(
                "--policy", options.policies, "NAME",
                "fcfs, conservative, easy, cairn (the default) or a Lua file; repeat to compare")
            .option("--load", options.load, "L",
                    "Stretch the submit times to this load, such as 0.95")
            .number("--nodes", options.nodes, 1, largest_machine, "The machine's size")
            .number("--cpus", options.cpus, 1, largest_machine,
                    "The same in CPUs, where sacct's jobs share nodes")
            .number("--first", options.first, 1, std::numeric_limits<int>::max(),
                    "Replay only this many jobs")
            .option("--window", options.windows, "WORDS",
                    "A recurring window: 'at=06:00 for=2h nodes=64 account=met'; may be repeated")
            .option("--torus", options.torus, "TSV",
                    "Scale the jobs to this machine, and place them on it")
            .option("--placement", options.placement, "NAME", "nid, hilbert or cairn (the default)")
            .option("--jobs-out", options.jobs_out, "TSV", "Write each job's times and nodes")
            .option("--html", options.html, "FILE", "Write a report with plots")
            .flag("--json", options.json, "Print JSON")
            .action([&] { return run(options); });
    });
}
