// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/report/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/arithmetic.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

constexpr std::size_t gap = 3;

/// Without colour codes, and with a UTF-8 sequence as one.
std::size_t shown_length(std::string_view text) {
    std::size_t length = 0;
    bool in_code = false;
    for (const char letter : text) {
        in_code = in_code || letter == '\x1b';
        length += !in_code && (letter & 0xc0) != 0x80 ? 1 : 0;
        in_code = in_code && letter != 'm';
    }
    return length;
}

}  // namespace

std::string in_columns(const std::vector<std::string>& cells, int width) {
    if (cells.empty()) {
        return "";
    }
    std::vector<std::size_t> lengths(cells.size());
    std::transform(cells.begin(), cells.end(), lengths.begin(), shown_length);
    const auto room = static_cast<std::size_t>(width);
    std::vector<std::size_t> widths;
    std::size_t rows = 0;
    for (std::size_t columns = std::clamp<std::size_t>(room / (gap + 1), 1, cells.size());;
         --columns) {
        rows = divide_up(cells.size(), columns);
        widths.assign(columns, 0);
        std::size_t total = 0;
        for (std::size_t place = 0; place < cells.size() && (total < room || columns == 1);
             ++place) {
            std::size_t& widest = widths[place / rows];
            total += std::max(widest, lengths[place] + gap) - widest;
            widest = std::max(widest, lengths[place] + gap);
        }
        if (total < room || columns == 1) {
            break;
        }
    }
    std::string text;
    for (std::size_t row = 0; row < rows; ++row) {
        std::size_t padding = 2;
        for (std::size_t place = row; place < cells.size(); place += rows) {
            text.append(padding, ' ').append(cells[place]);
            padding = widths[place / rows] - lengths[place];
        }
        text += '\n';
    }
    return text;
}

std::string in_numbered_columns(const std::vector<std::string>& cells, int width) {
    const std::size_t digits = std::to_string(cells.size()).size();
    std::vector<std::string> numbered;
    numbered.reserve(cells.size());
    for (const std::string& cell : cells) {
        numbered.push_back(fmt::format("{:>{}}) {}", numbered.size() + 1, digits, cell));
    }
    return in_columns(numbered, width);
}

std::string rule(std::string_view title, int width) {
    const std::string middle = title.empty() ? "" : fmt::format(" {} ", title);
    const auto dashes =
        static_cast<std::size_t>(std::max(8, width - 1 - static_cast<int>(shown_length(middle))));
    return std::string(dashes / 2, '-') + middle + std::string(dashes - dashes / 2, '-') + '\n';
}

std::string filled(std::string_view text, int indent, int width) {
    std::string lines;
    std::size_t line_start = 0;
    for (const std::string_view word : split_words(text)) {
        if (!lines.empty() &&
            lines.size() - line_start + 1 + word.size() < static_cast<std::size_t>(width)) {
            lines += ' ';
        } else {
            line_start = (lines += lines.empty() ? "" : "\n").size();
            lines.append(static_cast<std::size_t>(indent), ' ');
        }
        lines += word;
    }
    return lines.empty() ? lines : lines + '\n';
}

std::string painted(std::string_view text, std::string_view colour, bool enabled) {
    static constexpr auto names = std::to_array<std::string_view>(
        {"hidden", "red", "green", "yellow", "blue", "magenta", "cyan"});
    const auto number = std::find(names.begin(), names.end(), colour) - names.begin();
    if (!enabled || number == std::ssize(names)) {
        return std::string{text};
    }
    return fmt::format("\x1b[{}m{}\x1b[0m", number == 0 ? "2" : fmt::format("1;3{}", number), text);
}

}  // namespace cairn::modules
