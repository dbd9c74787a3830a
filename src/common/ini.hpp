// SPDX-License-Identifier: GPL-2.0-or-later
// The INI syntax of cairn.conf, recipes and MANIFESTs. doc/configuration.md specifies it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/config.hpp"

namespace cairn {

constexpr std::size_t largest_ini_file = std::size_t{1} << 20;

/// Names are in lower case.
struct IniSyntax {
    std::vector<std::string> sections;
    /// Those of the sections that may stand more than once.
    std::vector<std::string> repeated_sections;
    /// Keys that may stand more than once in a section.
    std::vector<std::string> list_keys;
};

/// Its name, or "" if the trimmed line is no header.
std::string section_begun_by(std::string_view line);

/// The sections in the order written. Throws a ConfigError.
std::vector<ConfigSection> parse_ini(std::string_view text, const std::string& file,
                                     const IniSyntax& syntax);

/// The text of a file that must exist. Throws a UsageError.
std::string read_ini_file(const std::string& path);

/// Throws a ConfigError, which suggests the right key, for one that is not among `keys`. There,
/// "window.NAME" stands for "window." and any name.
void allow_only(const ConfigSection& section, const std::vector<std::string>& keys);

/// Throws a ConfigError if the key is missing or has no value.
const ConfigEntry& required_entry(const ConfigSection& section, std::string_view key);

/// An entry for each word in all the values of `key`. Commas separate words as spaces do.
std::vector<ConfigEntry> listed_entries(const ConfigSection& section, std::string_view key);

}  // namespace cairn
