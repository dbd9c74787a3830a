// SPDX-License-Identifier: GPL-2.0-or-later
// LosF's dialect of INI. Unlike in cairn.conf, keys are paths that keep their letter case, a key
// may repeat, and a comment takes a whole line.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "common/config.hpp"

namespace cairn::sync {

struct LosfFile {
    std::string file;
    /// Those that stand twice are joined.
    std::vector<ConfigSection> sections;

    /// In any letter case.
    [[nodiscard]] const ConfigSection* find(std::string_view name) const;
    /// Empty if there is no such section.
    [[nodiscard]] const std::vector<ConfigEntry>& entries(std::string_view name) const;
};

/// With `continues`, a backslash at the end of a line joins the next one to it.
LosfFile parse_losf_ini(std::string_view text, const std::string& file, bool continues = true);

/// Nothing if the file does not exist.
std::optional<LosfFile> read_losf_ini(const std::string& file, bool continues = true);

/// Throws a ConfigError for a part of the configuration that anybody may write.
void refuse_if_open_to_all(const struct stat& status, const std::string& path);

/// Throws a ConfigError at `again` if its value differs from that of `first`.
void require_same_value(const ConfigEntry& first, const ConfigEntry& again);

std::string_view without_quotes(std::string_view text);

}  // namespace cairn::sync
