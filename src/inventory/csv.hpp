// SPDX-License-Identifier: GPL-2.0-or-later
// CSV, as RFC 4180 has it and spreadsheets save it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inventory/values.hpp"

namespace cairn::inventory {

struct CsvRow {
    int line = 0;
    /// Trimmed.
    Words cells;
};

/// UTF-8 with LF, from UTF-8, UTF-16 with a byte order mark, or else Windows-1252.
std::string decode_csv(std::string_view bytes, const std::string& file);

/// Leaves out rows in which all cells are empty. Throws a ConfigError for a quote that never ends.
std::vector<CsvRow> parse_csv(std::string_view text, char separator, const std::string& file);

/// With commas, and a line end.
std::string format_csv_row(const Words& cells);

}  // namespace cairn::inventory
