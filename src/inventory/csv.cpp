// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/csv.hpp"

#include <iconv.h>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

#include "common/encoding.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

constexpr std::size_t most_cells = 1000;

std::string converted(std::string bytes, const char* encoding, const std::string& file) {
    iconv_t converter = ::iconv_open("UTF-8", encoding);
    check_system(reinterpret_cast<std::intptr_t>(converter) == -1 ? -1 : 0, "cannot read",
                 encoding);
    std::string text(bytes.size() * 3, '\0');
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    ::iconv(converter, &from, &unread, &to, &room);
    ::iconv_close(converter);
    if (unread > 0) {
        throw ConfigError{{file}, "it is not text in UTF-8, UTF-16 or Windows-1252"};
    }
    text.resize(text.size() - room);
    return text;
}

/// Text pasted from a web page brings no-break spaces along.
std::string trimmed(std::string cell) {
    for (auto at = cell.find("\u00a0"); at != std::string::npos; at = cell.find("\u00a0", at)) {
        cell.replace(at, 2, " ");
    }
    return std::string{trim(cell)};
}

}  // namespace

std::string decode_csv(std::string_view bytes, const std::string& file) {
    if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
        throw ConfigError{{file}, "it is a workbook; save the sheet as CSV"};
    }
    std::string text{bytes};
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
        text = converted(text, "UTF-16", file);
    } else if (!is_utf8(text)) {
        text = converted(text, "WINDOWS-1252", file);
    }
    std::string clean;
    for (const std::string_view line : split_lines(text, file)) {
        clean.append(line) += '\n';
    }
    return clean;
}

std::vector<CsvRow> parse_csv(std::string_view text, char separator, const std::string& file) {
    std::vector<CsvRow> rows;
    CsvRow row{1};
    std::string cell;
    int line = 1;
    bool is_quoted = false;
    bool is_blank = true;
    for (std::size_t at = 0; at <= text.size(); ++at) {
        const char letter = at < text.size() ? text[at] : '\n';
        line += letter == '\n' ? 1 : 0;
        if (letter == '"' && is_quoted && text.substr(at + 1, 1) == "\"") {
            cell += text[++at];
        } else if (letter == '"' && (is_quoted || is_blank)) {
            is_quoted = !is_quoted;
            is_blank = false;
        } else if (is_quoted || (letter != separator && letter != '\n')) {
            cell += letter;
            is_blank = is_blank && letter == ' ';
        } else {
            row.cells.push_back(trimmed(std::exchange(cell, {})));
            is_blank = true;
            if (row.cells.size() > most_cells) {
                throw ConfigError{{file, row.line}, "a row has more than 1000 cells"};
            }
        }
        if (letter == '\n' && !is_quoted) {
            if (!std::all_of(row.cells.begin(), row.cells.end(),
                             [](const std::string& one) { return one.empty(); })) {
                rows.push_back(std::move(row));
            }
            row = {line};
        }
    }
    if (is_quoted) {
        throw ConfigError{{file, row.line}, "a quote is never closed"};
    }
    return rows;
}

std::string format_csv_row(const Words& cells) {
    Words written;
    for (const std::string& cell : cells) {
        std::ostringstream quoted;
        quoted << std::quoted(cell, '"', '"');
        written.push_back(cell.find_first_of(",\"\n") == std::string::npos ? cell : quoted.str());
    }
    return join(written, ",") + '\n';
}

}  // namespace cairn::inventory
