// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/ini.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/file.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

constexpr std::size_t most_keys = 1000;
constexpr std::size_t most_sections = 1000;

bool holds(const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_comment(std::string_view text) {
    return text.empty() || text.front() == '#' || text.front() == ';';
}

/// The value without its quotes or a comment after it.
std::string_view parse_value(std::string_view text, const Location& where) {
    const std::string_view value = trim(text);
    if (value.starts_with('"')) {
        const auto close = value.find('"', 1);
        if (close == std::string_view::npos || !is_comment(trim(value.substr(close + 1)))) {
            throw ConfigError{where, "a value in quotes must end at the closing quote"};
        }
        return value.substr(1, close - 1);
    }
    return trim(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
}

void add_section(std::vector<ConfigSection>& sections, std::string_view line, const Location& where,
                 const IniSyntax& syntax) {
    const auto close = line.find(']');
    if (close == std::string_view::npos || !is_comment(trim(line.substr(close + 1)))) {
        throw ConfigError{where, fmt::format("{} is not a header such as [{}]", quote(line),
                                             syntax.sections.front())};
    }
    std::string name = section_begun_by(line);
    if (!holds(syntax.sections, name)) {
        throw ConfigError{where, fmt::format("unknown section {}{}", quote(name),
                                             did_you_mean(name, syntax.sections))};
    }
    for (const auto& earlier : sections) {
        if (earlier.name == name && !holds(syntax.repeated_sections, name)) {
            throw ConfigError{
                where, fmt::format("[{}] already began on line {}", name, earlier.where.line)};
        }
    }
    if (sections.size() == most_sections) {
        throw ConfigError{where, fmt::format("a file holds at most {} sections", most_sections)};
    }
    sections.push_back({std::move(name), where, {}});
}

void add_entry(ConfigSection& section, std::string_view line, const Location& where,
               const IniSyntax& syntax) {
    const auto equals = line.find('=');
    if (equals == std::string_view::npos || equals == 0) {
        throw ConfigError{where, fmt::format("{} is not of the form KEY = VALUE", quote(line))};
    }
    std::string key = to_lower(trim(line.substr(0, equals)));
    const ConfigEntry* earlier = section.find(key);
    if (earlier != nullptr && !holds(syntax.list_keys, key)) {
        throw ConfigError{
            where, fmt::format("{} is already set on line {}", quote(key), earlier->where.line)};
    }
    if (section.entries.size() == most_keys) {
        throw ConfigError{where, fmt::format("a section holds at most {} keys", most_keys)};
    }
    section.entries.push_back(
        {std::move(key), std::string{parse_value(line.substr(equals + 1), where)}, where});
}

}  // namespace

std::string section_begun_by(std::string_view line) {
    return line.starts_with('[') ? to_lower(trim(line.substr(1, line.find(']') - 1))) : "";
}

std::vector<ConfigSection> parse_ini(std::string_view text, const std::string& file,
                                     const IniSyntax& syntax) {
    std::vector<ConfigSection> sections;
    Location where{file, 0};
    for (std::string_view line : split_lines(text, file)) {
        ++where.line;
        line = trim(line);
        if (is_comment(line)) {
            continue;
        }
        if (line.starts_with('[')) {
            add_section(sections, line, where, syntax);
        } else if (sections.empty()) {
            throw ConfigError{where, fmt::format("{} stands before any [section]", quote(line))};
        } else {
            add_entry(sections.back(), line, where, syntax);
        }
    }
    return sections;
}

std::string read_ini_file(const std::string& path) {
    try {
        return read_file(path, largest_ini_file);
    } catch (const Error& error) {
        throw UsageError{error.what()};
    }
}

void allow_only(const ConfigSection& section, const std::vector<std::string>& keys) {
    for (const auto& entry : section.entries) {
        const std::size_t dot = entry.key.find('.');
        const bool is_named =
            dot < entry.key.size() - 1 && holds(keys, entry.key.substr(0, dot) + ".NAME");
        if (!is_named && !holds(keys, entry.key)) {
            const std::string hint = did_you_mean(entry.key, keys);
            throw ConfigError{
                entry.where,
                fmt::format("unknown key {} in [{}]{}", quote(entry.key), section.name,
                            hint.empty() ? "; the keys are " + join(keys, ", ") : hint)};
        }
    }
}

const ConfigEntry& required_entry(const ConfigSection& section, std::string_view key) {
    const ConfigEntry* entry = section.find(key);
    if (entry == nullptr || entry->value.empty()) {
        throw ConfigError{entry == nullptr ? section.where : entry->where,
                          fmt::format("[{}] needs a value for {}", section.name, quote(key))};
    }
    return *entry;
}

std::vector<ConfigEntry> listed_entries(const ConfigSection& section, std::string_view key) {
    std::vector<ConfigEntry> words;
    for (const auto& entry : section.entries) {
        if (entry.key != key) {
            continue;
        }
        for (const auto piece : split(entry.value, ',')) {
            for (const auto word : split_words(piece)) {
                words.push_back({entry.key, std::string{word}, entry.where});
            }
        }
    }
    return words;
}

}  // namespace cairn
