// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/files/block.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"
#include "sync/lines.hpp"

namespace cairn::sync {
namespace {

constexpr std::string_view begin_line =
    "#--------------------------------------------------------------begin-sync-losf-\n";
constexpr std::string_view end_line =
    "#----------------------------------------------------------------end-sync-losf-\n";
constexpr std::string_view warning =
    "#\n"
    "# cairn sync manages the lines between these two markers.\n"
    "# It replaces what is edited here, after saving it; `cairn sync diff` shows\n"
    "# such an edit, and `cairn sync adopt` takes it into the configuration.\n"
    "# The rest of this file is left alone.\n"
    "#\n";
constexpr std::size_t warning_lines = 6;

enum class Marker { none, begin, end };

Marker marker_of(std::string_view line, const Location& where) {
    if (line.find("--") == std::string_view::npos) {
        return Marker::none;
    }
    const std::string text = to_lower(trim(line));
    if (text.ends_with("----------begin-sync-losf-")) {
        return Marker::begin;
    }
    if (text.ends_with("------------end-sync-losf-")) {
        return Marker::end;
    }
    if (text.find("--begin-sync-losf") != std::string::npos ||
        text.find("--end-sync-losf") != std::string::npos) {
        throw ConfigError{where, "this marker is damaged, so the file is left untouched"};
    }
    return Marker::none;
}

/// Offsets in the file.
struct Extent {
    std::size_t inside = 0;
    std::size_t body = 0;
    std::size_t end = 0;
};

/// Of Cairn's warning or LosF's.
std::size_t warning_size(std::string_view inside) {
    const auto lines = lines_with_ends(inside);
    if (lines.size() < warning_lines || trim(lines[0]) != "#" ||
        trim(lines[warning_lines - 1]) != "#" ||
        !(lines[1].starts_with("# cairn sync manages") || lines[1].starts_with("# LosF ")) ||
        !std::all_of(lines.begin(), lines.begin() + warning_lines,
                     [](std::string_view line) { return line.starts_with('#'); })) {
        return 0;
    }
    const std::string_view last = lines[warning_lines - 1];
    return static_cast<std::size_t>(last.data() - inside.data()) + last.size();
}

std::optional<Extent> find_block(std::string_view file, const std::string& name) {
    Extent extent;
    Location where{name};
    int begun = 0;
    bool ended = false;
    std::size_t offset = 0;
    const auto refuse = [&](std::string_view fault) {
        throw ConfigError{where, fmt::format("{}, so the file is left untouched", fault)};
    };
    for (const std::string_view line : lines_with_ends(file)) {
        ++where.line;
        const Marker marker = marker_of(line, where);
        if (marker == Marker::begin) {
            if (begun != 0) {
                refuse("this is a second begin-sync-losf marker");
            }
            begun = where.line;
            extent.inside = offset + line.size();
        } else if (marker == Marker::end) {
            if (begun == 0 || ended) {
                refuse(ended ? "this is a second end-sync-losf marker"
                             : "no begin-sync-losf marker comes before this end marker");
            }
            ended = true;
            extent.end = offset;
        }
        offset += line.size();
    }
    if (begun == 0) {
        return std::nullopt;
    }
    if (!ended) {
        where.line = begun;
        refuse("no end-sync-losf marker follows this begin marker");
    }
    extent.body =
        extent.inside + warning_size(file.substr(extent.inside, extent.end - extent.inside));
    return extent;
}

}  // namespace

std::optional<std::string_view> block_of(std::string_view file, const std::string& name) {
    const auto extent = find_block(file, name);
    if (!extent) {
        return std::nullopt;
    }
    return file.substr(extent->body, extent->end - extent->body);
}

std::string with_block(std::string_view file, const std::string& name, std::string_view body,
                       const std::string& source) {
    Location where{source};
    for (const std::string_view line : lines_with_ends(body)) {
        ++where.line;
        if (marker_of(line, where) != Marker::none) {
            throw ConfigError{where, "the reference copy of a partial file must hold no marker"};
        }
    }
    const auto line_end = [](std::string_view text) {
        return text.empty() || text.ends_with('\n') ? "" : "\n";
    };
    const std::string lines = fmt::format("{}{}", body, line_end(body));
    const auto extent = find_block(file, name);
    if (!extent) {
        return fmt::format("{}{}{}{}{}{}", file, line_end(file), begin_line, warning, lines,
                           end_line);
    }
    if (file.substr(extent->inside, extent->end - extent->inside) == lines) {
        return std::string{file};
    }
    return fmt::format("{}{}{}{}", file.substr(0, extent->body),
                       extent->body == extent->inside ? warning : "", lines,
                       file.substr(extent->end));
}

}  // namespace cairn::sync
