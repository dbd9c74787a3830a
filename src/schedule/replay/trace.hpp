// SPDX-License-Identifier: GPL-2.0-or-later
// The jobs of a real machine, as the simulator takes them.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "schedule/simulator.hpp"

namespace cairn::schedule {

constexpr int largest_machine = 100'000'000;

struct Trace {
    /// What the file says of a job, beyond what the simulator needs.
    struct Record {
        Facts facts;
        /// When it really started.
        Time start = never;
    };

    std::string name;
    int nodes = 0;
    /// What `nodes` counts, in the plural.
    std::string unit;
    /// The time that the file calls 0.
    Time epoch = 0;
    /// In the order of `submit`, and never empty. A job's `id` is its place in `records`.
    std::vector<TraceJob> jobs;
    std::shared_ptr<std::deque<Record>> records = std::make_shared<std::deque<Record>>();
    /// Whether the records' starts are known, and belong to `jobs` as they now stand.
    bool has_real_starts = false;
    /// How many jobs something befell, by words that follow "N jobs".
    std::map<std::string_view, std::size_t> notes;

    /// From the first submit to the last.
    [[nodiscard]] Time span() const { return jobs.back().submit - jobs.front().submit; }
    /// 0 if the span is.
    [[nodiscard]] double offered_load() const;

    void keep_first(std::size_t count);
    /// Each job keeps its share of the machine, to the nearest node, and has at least one.
    void scale_to_machine(int new_nodes);
    /// Stretches the times between submits. Throws a UsageError if there are none.
    void scale_to_load(double load);
};

struct TraceOptions {
    /// The machine's size. It overrides an SWF header.
    std::optional<int> size;
    /// Count sacct's jobs, and `size`, in CPUs and not in nodes.
    bool counts_cpus = false;
};

/// SWF or the output of sacct, told apart by the first line. Throws a ConfigError that names
/// `name`.
Trace parse_trace(std::string_view text, const std::string& name, const TraceOptions& options = {});

/// The same from a file, which may be compressed with gzip. "-" is standard input.
Trace read_trace(const std::string& path, const TraceOptions& options = {});

}  // namespace cairn::schedule
