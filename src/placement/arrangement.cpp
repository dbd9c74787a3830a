// SPDX-License-Identifier: GPL-2.0-or-later
// Fields are parted by tabs, and an empty one stands for nothing. The first line is CHOICE,
// ORDERING and, if there is a shape, LENGTH and WRAPS for each axis. Each further line is a host:
// NAME, NID, CNAME and, if it has coordinates, X, Y and Z.
#include "placement/arrangement.hpp"

#include <fmt/core.h>

#include <limits>

#include "common/text.hpp"

namespace cairn::placement {
namespace {

std::string as_field(std::string_view text) {
    return percent_encode(text, "\t\n");
}

struct Record {
    std::vector<std::string_view> fields;
    Location where;

    void require(bool holds) const {
        if (!holds) {
            throw ConfigError{where, "damaged record"};
        }
    }

    template <typename Number>
    [[nodiscard]] Number number(std::size_t field, Number least, Number most) const {
        const auto value = parse_integer<Number>(fields[field]);
        require(value && *value >= least && *value <= most);
        return value.value_or(least);
    }
};

Arrangement read_head(const Record& record) {
    record.require(record.fields.size() == 2 || record.fields.size() == 8);
    Arrangement arrangement;
    if (!record.fields[0].empty()) {
        arrangement.choose = static_cast<Settings::Choice>(
            record.number(0, 0, static_cast<int>(Settings::Choice::slurm)));
    }
    try {
        arrangement.layout.ordering = parse_ordering(percent_decode(record.fields[1]));
    } catch (const UsageError& error) {
        throw ConfigError{record.where, error.what()};
    }
    if (record.fields.size() > 2) {
        std::size_t field = 2;
        for (Axis& axis : arrangement.layout.shape.emplace()) {
            axis.length = record.number(field++, 1, longest_axis);
            axis.wraps = record.number(field++, 0, 1) == 1;
        }
    }
    return arrangement;
}

Host read_host(const Record& record, const std::optional<Shape>& shape) {
    const bool has_point = shape && record.fields.size() == 6;
    record.require(record.fields.size() == 3 || has_point);
    Host host{.name = percent_decode(record.fields[0]), .cname = percent_decode(record.fields[2])};
    if (!record.fields[1].empty()) {
        host.nid = record.number<Nid>(1, 0, std::numeric_limits<Nid>::max());
    }
    if (shape && has_point) {
        Point& at = host.at.emplace();
        for (std::size_t axis = 0; axis < at.size(); ++axis) {
            at[axis] = record.number(3 + axis, 0, (*shape)[axis].length - 1);
        }
    }
    return host;
}

}  // namespace

std::string format_arrangement(const Arrangement& arrangement) {
    const auto& [layout, choose] = arrangement;
    std::string text = choose ? std::to_string(static_cast<int>(*choose)) : "";
    text += '\t' + as_field(to_string(layout.ordering));
    if (layout.shape) {
        for (const Axis& axis : *layout.shape) {
            text += fmt::format("\t{}\t{:d}", axis.length, axis.wraps);
        }
    }
    for (const Host& host : layout.hosts) {
        text += fmt::format("\n{}\t{}\t{}", as_field(host.name),
                            host.nid ? std::to_string(*host.nid) : "", as_field(host.cname));
        if (host.at) {
            text += fmt::format("\t{}\t{}\t{}", (*host.at)[0], (*host.at)[1], (*host.at)[2]);
        }
    }
    return text;
}

Arrangement parse_arrangement(std::string_view text, const std::string& file) {
    const auto lines = split(text, '\n');
    const auto record = [&](std::size_t line) {
        return Record{split(lines[line], '\t'), {file, static_cast<int>(line + 1)}};
    };
    Arrangement arrangement = read_head(record(0));
    for (std::size_t line = 1; line < lines.size(); ++line) {
        arrangement.layout.hosts.push_back(read_host(record(line), arrangement.layout.shape));
    }
    return arrangement;
}

}  // namespace cairn::placement
