// SPDX-License-Identifier: GPL-2.0-or-later
// The Standard Workload Format of the Parallel Workloads Archive.
#include <fmt/core.h>

#include <array>

#include "common/error.hpp"
#include "common/text.hpp"
#include "schedule/replay/formats.hpp"

namespace cairn::schedule {
namespace {

constexpr std::size_t field_count = 18;

/// The value of the header line "; KEY: NUMBER", wherever it stands.
std::optional<std::int64_t> header(std::span<const std::string_view> lines, std::string_view key,
                                   const std::string& file) {
    std::optional<std::int64_t> found;
    int number = 0;
    for (const std::string_view line : lines) {
        ++number;
        const std::size_t colon = line.starts_with(';') ? line.find(':') : line.npos;
        if (colon == line.npos || !equal_ignoring_case(trim(line.substr(1, colon - 1)), key)) {
            continue;
        }
        // The sizes of partitions may follow, in brackets.
        const std::string_view rest = line.substr(colon + 1);
        const std::string_view text = trim(rest.substr(0, rest.find_first_of("(;")));
        const auto value = parse_rounded(text);
        if (!value) {
            throw ConfigError{{file, number},
                              fmt::format("{}: {} is not a number", key, quote(text))};
        }
        if (found && found != value) {
            throw ConfigError{{file, number}, fmt::format("{} was {} before", key, *found)};
        }
        found = value;
    }
    return found;
}

/// The fields of one job, counted from 1.
class Fields {
  public:
    Fields(std::string_view line, const Location& where) : where_{where} {
        const auto is_blank = [&](std::size_t place) {
            return line[place] == ' ' || line[place] == '\t';
        };
        std::size_t count = 0;
        for (std::size_t end = 0; end < line.size(); ++end) {
            const std::size_t start = end;
            while (end < line.size() && !is_blank(end)) {
                ++end;
            }
            if (end > start && count++ < field_count) {
                words_[count] = line.substr(start, end - start);
            }
        }
        if (count != field_count) {
            throw ConfigError{where,
                              fmt::format("an SWF job has {} fields between spaces, not {}: {}",
                                          field_count, count, quote(line))};
        }
    }

    [[nodiscard]] std::int64_t number(std::size_t field, std::string_view meaning) const {
        if (const auto value = parse_rounded(words_[field])) {
            return *value;
        }
        throw ConfigError{
            where_, fmt::format("field {} ({}): {} is not a number of at most ten digits", field,
                                meaning, quote(words_[field]))};
    }

    [[nodiscard]] std::string name(std::size_t field) const {
        return std::string{words_[field] == "-1" ? "" : words_[field]};
    }

  private:
    const Location& where_;
    std::array<std::string_view, field_count + 1> words_;
};

Row read_row(const Fields& fields) {
    const std::int64_t allocated = fields.number(5, "allocated processors");
    const std::int64_t requested = fields.number(8, "requested processors");
    Row row{.submit = fields.number(2, "submit time"),
            .runtime = fields.number(4, "runtime"),
            .limit = fields.number(9, "requested time"),
            .size = requested > 0 ? requested : allocated};
    Facts& facts = row.record.facts;
    facts.id = std::to_string(fields.number(1, "job number"));
    facts.user = fields.name(12);
    facts.account = fields.name(13);
    facts.name = fields.name(14);
    facts.qos = fields.name(15);
    facts.partition = fields.name(16);
    return row;
}

}  // namespace

void read_swf(std::span<const std::string_view> lines, const TraceOptions& options, Trace& trace) {
    const std::int64_t size =
        options.size ? *options.size : header(lines, "MaxProcs", trace.name).value_or(0);
    if (size < 1 || size > largest_machine) {
        throw ConfigError{
            {trace.name},
            fmt::format("no line \"; MaxProcs: N\" gives the machine's size, from 1 to {}; "
                        "add one, or use --nodes",
                        largest_machine)};
    }
    trace.nodes = static_cast<int>(size);
    trace.unit = "processors";
    trace.epoch = std::max<Time>(0, header(lines, "UnixStartTime", trace.name).value_or(0));
    Location where{trace.name};
    for (const std::string_view line : lines) {
        ++where.line;
        if (line.empty() || line.starts_with(';')) {
            continue;
        }
        Row row = read_row({line.substr(0, line.find(';')), where});
        if (row.submit < 0) {
            ++trace.notes["left out: no submit time"];
            continue;
        }
        if (row.limit <= 0 && row.runtime > 0) {
            ++trace.notes["without a time limit: the runtime stands for it"];
            row.limit = row.runtime;
        }
        row.submit += trace.epoch;
        add_row(trace, std::move(row));
    }
}

}  // namespace cairn::schedule
