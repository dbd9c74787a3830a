// SPDX-License-Identifier: GPL-2.0-or-later
// The forms in which commands print their results.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "common/json.hpp"
#include "common/text.hpp"

namespace cairn::cli {

using Row = std::vector<std::string>;

/// The first row is the head, and no other is longer.
inline void print_table(const std::vector<Row>& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], row[i].size());
        }
    }
    for (const Row& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) {
            line.append(row[i]).append(widths[i] - row[i].size() + 2, ' ');
        }
        fmt::print("{}\n", trim(line));
    }
}

inline void print_json(const Json& json) {
    fmt::print("{}\n", json.text());
}

inline void print_warnings(std::string_view program, const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
        fmt::print(stderr, "{}: {}\n", program, warning);
    }
}

}  // namespace cairn::cli
