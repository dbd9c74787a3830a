// SPDX-License-Identifier: GPL-2.0-or-later
// What `sacct --parsable2` and `sacct --parsable` print.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"
#include "schedule/replay/formats.hpp"

namespace cairn::schedule {
namespace {

constexpr std::string_view advice =
    "; make the trace with: SLURM_TIME_FORMAT=%s sacct --allusers --allocations --duplicates "
    "--parsable2 --starttime=now-90days --format=JobID,Submit,Eligible,Start,End,Timelimit,NNodes,"
    "NCPUS,User,Account,Partition,QOS,Priority,JobName";

/// "2024-05-17T09:30:00" in the local zone, or seconds since 1970.
std::optional<Time> parse_date(std::string_view text) {
    if (text.find(':') == std::string_view::npos) {
        const auto seconds = parse_integer<std::uint32_t>(text);
        return seconds ? std::optional<Time>{*seconds} : std::nullopt;
    }
    std::string copy{text};
    std::ranges::replace_if(
        copy, [](char letter) { return letter == 'T' || letter == 't'; }, ' ');
    std::tm date{.tm_isdst = -1};
    const char* const end = ::strptime(copy.c_str(), "%Y-%m-%d %H:%M:%S", &date);
    if (end == nullptr || *end != '\0') {
        return std::nullopt;
    }
    const int day_of_month = date.tm_mday;
    const Time time = std::mktime(&date);
    return time >= 0 && time <= largest_value && date.tm_mday == day_of_month ? std::optional{time}
                                                                              : std::nullopt;
}

/// [DAYS-]HH:MM:SS or MM:SS
std::optional<Time> parse_length(std::string_view text) {
    const std::size_t dash = text.find('-');
    const auto parts = split(text.substr(dash + 1), ':');
    const auto days = parse_integer<std::uint16_t>(dash == text.npos ? "0" : text.substr(0, dash));
    if (!days || (parts.size() != 3 && (parts.size() != 2 || dash != text.npos))) {
        return std::nullopt;
    }
    Time seconds = 0;
    for (const std::string_view part : parts) {
        const auto value = parse_integer<std::uint16_t>(part);
        if (!value) {
            return std::nullopt;
        }
        seconds = seconds * 60 + *value;
    }
    return *days * day + seconds;
}

/// Some versions of sacct write 1536 as "1.50K".
std::optional<std::int64_t> parse_count(std::string_view text) {
    const std::size_t unit = text.empty() ? text.npos : std::string_view{"KkMm"}.find(text.back());
    if (unit == text.npos) {
        return parse_integer<std::uint32_t>(text);
    }
    return parse_rounded(text.substr(0, text.size() - 1), unit < 2 ? 1 << 10 : 1 << 20);
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto each) { return equal_ignoring_case(word, each); });
}

/// The header, and the cells of one line at a time.
class Table {
  public:
    /// A place in a line, if the header has the column.
    using Column = std::optional<std::size_t>;

    Table(std::string_view header, Location where) : where_{std::move(where)} {
        const std::size_t place =
            header.find_first_of(header.find('|') == header.npos ? ",;\t" : "|");
        if (place == header.npos) {
            refuse(to_lower(header).find("jobid") == std::string::npos
                       ? "this is neither SWF nor the header that sacct prints"
                       : "sacct's columns of fixed width cut values short",
                   advice);
        }
        separator_ = header[place];
        for (const std::string_view name : split(header, separator_)) {
            // sacct does not escape the separator in users' own words.
            if (is_one_of(trim(name),
                          {"JobName", "Comment", "Constraints", "SubmitLine", "WorkDir"})) {
                free_texts_.push_back(names_.size());
            }
            names_.push_back(trim(name));
        }
    }

    /// The first of `names` that the header has.
    [[nodiscard]] Column find(std::initializer_list<std::string_view> names) const {
        for (const std::string_view name : names) {
            for (std::size_t place = 0; place < names_.size(); ++place) {
                if (equal_ignoring_case(name, names_[place])) {
                    return place;
                }
            }
        }
        return std::nullopt;
    }

    void take(std::string_view line, int number) {
        where_.line = number;
        cells_ = split(line, separator_);
        if (cells_.size() > names_.size() && free_texts_.size() == 1) {
            const auto first = cells_.begin() + static_cast<std::ptrdiff_t>(free_texts_.front());
            const auto last = first + std::ssize(cells_) - std::ssize(names_);
            *first = {first->begin(), last->end()};
            cells_.erase(first + 1, last + 1);
        }
        if (separator_ == '\t' && cells_.size() < names_.size()) {
            cells_.resize(names_.size());  // Empty cells at the end were trimmed with the line.
        }
        if (cells_.size() != names_.size()) {
            refuse(fmt::format("the line has {} columns, and the header {}", cells_.size(),
                               names_.size()));
        }
    }

    [[nodiscard]] std::string_view text(Column column) const {
        return column ? trim(cells_[*column]) : "";
    }

    /// 0 for an absent column, and for one of the words `for_none`.
    [[nodiscard]] std::int64_t value(Column column, auto parse, std::string_view expected,
                                     std::initializer_list<std::string_view> for_none = {}) const {
        if (!column || is_one_of(text(column), for_none)) {
            return 0;
        }
        if (const auto result = parse(text(column))) {
            return *result;
        }
        refuse(fmt::format("{}: {} is not {}", names_[*column], quote(text(column)), expected));
    }

    [[nodiscard]] Time date(Column column) const {
        return value(column, parse_date,
                     "a time such as 2024-05-17T09:30:00, or seconds since 1970",
                     {"Unknown", "None"});
    }

    /// From the column that spells it out, or else from its twin that counts in `unit`.
    [[nodiscard]] Time length(Column spelt, Column raw, Time unit) const {
        const auto counted = [&](std::string_view cell) {
            return parse_rounded(cell, static_cast<double>(unit));
        };
        const std::initializer_list<std::string_view> for_none{"", "UNLIMITED", "Partition_Limit",
                                                               "INVALID"};
        return spelt ? value(spelt, parse_length, "a length of time such as 1-12:00:00", for_none)
                     : value(raw, counted, "a number", for_none);
    }

    [[noreturn]] void refuse(std::string_view cause, std::string_view more = {}) const {
        throw ConfigError{where_, fmt::format("{}{}", cause, more)};
    }

  private:
    Location where_;
    char separator_ = '|';
    std::vector<std::string_view> names_;
    std::vector<std::size_t> free_texts_;
    std::vector<std::string_view> cells_;
};

struct Columns {
    Columns(const Table& header, bool counts_cpus)
        : table{header},
          size{counts_cpus ? header.find({"NCPUS", "AllocCPUS"})
                           : header.find({"NNodes", "AllocNodes"})} {
        if (!id && !submit && !start) {
            table.refuse("the first line is not the header that sacct prints without --noheader",
                         advice);
        }
        std::vector<std::string> missing;
        for (const auto& [column, name] : {std::pair{id, "JobID"},
                                           {submit ? submit : eligible, "Submit"},
                                           {start, "Start"},
                                           {end ? end : (elapsed ? elapsed : elapsed_raw), "End"},
                                           {limit ? limit : limit_raw, "Timelimit"},
                                           {size, counts_cpus ? "NCPUS" : "NNodes"}}) {
            if (!column) {
                missing.emplace_back(name);
            }
        }
        if (!missing.empty()) {
            table.refuse("the header lacks " + join(missing, ", "), advice);
        }
    }

    /// The job on the table's line, if it has run and ended.
    [[nodiscard]] std::optional<Row> read_row(Trace& trace) const {
        const Time submitted = table.date(submit);
        const Time released = table.date(eligible);
        const Time started = table.date(start);
        const Time ended = table.date(end);
        if (started == 0 || is_one_of(table.text(state), {"PENDING"})) {
            ++trace.notes["left out: never started"];
            return std::nullopt;
        }
        if ((end && ended == 0) || is_one_of(table.text(state), {"RUNNING", "SUSPENDED"})) {
            ++trace.notes["left out: still running"];
            return std::nullopt;
        }
        // A hold or a dependency is no wait for the scheduler.
        const Time ready = std::max(submitted, released);
        Row row{.submit = ready == 0 ? started : std::min(ready, started),
                .runtime = elapsed || elapsed_raw ? table.length(elapsed, elapsed_raw, 1)
                                                  : ended - started,
                .limit = table.length(limit, limit_raw, minute),
                .size = table.value(size, parse_count, "a count")};
        row.record.start = started;
        Facts& facts = row.record.facts;
        facts.id = table.text(id);
        facts.name = table.text(job_name);
        facts.user = table.text(user);
        facts.account = table.text(account);
        facts.partition = table.text(partition);
        facts.qos = table.text(qos);
        facts.slurm_priority =
            static_cast<std::uint32_t>(table.value(priority, parse_count, "a number", {""}));
        return row;
    }

    const Table& table;
    Table::Column size;
    Table::Column id = table.find({"JobID", "JobIDRaw"});
    Table::Column submit = table.find({"Submit"});
    Table::Column eligible = table.find({"Eligible"});
    Table::Column start = table.find({"Start"});
    Table::Column end = table.find({"End"});
    Table::Column elapsed = table.find({"Elapsed"});
    Table::Column elapsed_raw = table.find({"ElapsedRaw"});
    Table::Column limit = table.find({"Timelimit"});
    Table::Column limit_raw = table.find({"TimelimitRaw"});
    Table::Column state = table.find({"State"});
    Table::Column job_name = table.find({"JobName"});
    Table::Column user = table.find({"User"});
    Table::Column account = table.find({"Account"});
    Table::Column partition = table.find({"Partition"});
    Table::Column qos = table.find({"QOS"});
    Table::Column priority = table.find({"Priority"});
};

/// A number, perhaps with an array's task, a component or a step after it.
bool is_job_id(std::string_view id) {
    return id.find_first_of("0123456789") == 0 &&
           std::ranges::all_of(id, [](char letter) { return letter > ' ' && letter <= '~'; });
}

/// One row for each time that a job ran.
class Runs {
  public:
    void add(Row row, Trace& trace) {
        std::string& id = row.record.facts.id;
        // Reports on adjoining months both have the jobs that ran across the turn.
        if (!seen_.emplace(id, row.record.start).second) {
            ++trace.notes["listed again: counted once"];
            return;
        }
        // The components of a heterogeneous job, 12+0 and 12+1, start together.
        if (const std::size_t plus = id.find('+'); plus != std::string::npos) {
            id.resize(plus);
            const auto [known, is_new] = wholes_.try_emplace({id, row.record.start}, rows_.size());
            if (!is_new) {
                Row& whole = rows_[known->second];
                whole.size += row.size;
                whole.runtime = std::max(whole.runtime, row.runtime);
                whole.limit = std::max(whole.limit, row.limit);
                return;
            }
        }
        rows_.push_back(std::move(row));
    }

    void move_into(Trace& trace) {
        std::map<std::string, Time> longest;
        for (const Row& row : rows_) {
            Time& limit = longest[row.record.facts.partition];
            limit = std::max(limit, row.limit > 0 ? row.limit : row.runtime);
        }
        for (; !rows_.empty(); rows_.pop_front()) {
            Row& row = rows_.front();
            if (row.limit <= 0 && row.runtime > 0) {
                ++trace.notes["without a time limit: the longest in the partition stands for it"];
                row.limit = longest[row.record.facts.partition];
            }
            add_row(trace, std::move(row));
        }
    }

  private:
    using Key = std::pair<std::string, Time>;

    std::deque<Row> rows_;
    std::set<Key> seen_;
    std::map<Key, std::size_t> wholes_;
};

}  // namespace

void read_sacct(std::span<const std::string_view> lines, const TraceOptions& options,
                Trace& trace) {
    const auto header = std::ranges::find_if_not(lines, &std::string_view::empty);
    const auto number_of = [&](auto line) { return static_cast<int>(line - lines.begin()) + 1; };
    Table table{*header, {trace.name, number_of(header)}};
    const Columns columns{table, options.counts_cpus};
    if (!options.size) {
        throw ConfigError{{trace.name},
                          "sacct does not tell the machine's size; give it with --nodes or --cpus"};
    }
    trace.nodes = *options.size;
    trace.unit = options.counts_cpus ? "CPUs" : "nodes";
    trace.has_real_starts = true;
    Runs runs;
    bool has_steps = false;
    for (auto line = header; line != lines.end(); ++line) {
        if (line->find_first_not_of("|,;\t ") == std::string_view::npos || *line == *header) {
            continue;
        }
        table.take(*line, number_of(line));
        const std::string_view id = table.text(columns.id);
        if (!is_job_id(id)) {
            table.refuse(quote(id), " is not a job's id");
        }
        // A step has a dot. So has the list of an array's waiting tasks, if it was cut short.
        if (id.find('.') < id.find('[')) {
            has_steps = true;
            continue;
        }
        if (auto row = columns.read_row(trace)) {
            runs.add(*std::move(row), trace);
        }
    }
    runs.move_into(trace);
    if (has_steps && trace.jobs.empty() && trace.notes.empty()) {
        throw ConfigError{{trace.name},
                          "every id has a dot, as a step's has; were they saved as decimals?"};
    }
}

}  // namespace cairn::schedule
