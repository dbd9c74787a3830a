// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/losf_ini.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/file.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

constexpr std::size_t most_sections = 4096;

std::string tidy_section_name(std::string_view name) {
    std::vector<std::string> parts;
    for (const std::string_view part : split(name, '/')) {
        const auto words = split_words(part);
        parts.push_back(join({words.begin(), words.end()}, " "));
    }
    return join(parts, "/");
}

/// Also of no-break spaces, which text from a web page or a mail brings along.
std::string_view stripped(std::string_view text) {
    constexpr std::string_view no_break = "\xC2\xA0";
    for (text = trim(text); text.starts_with(no_break) || text.ends_with(no_break);) {
        text = trim(text.starts_with(no_break) ? text.substr(2) : text.substr(0, text.size() - 2));
    }
    return text;
}

ConfigSection& open_section(LosfFile& ini, std::string_view line, const Location& where) {
    const auto end = line.find(']');
    if (end == std::string_view::npos || end + 1 != line.size()) {
        throw ConfigError{where, "a section's line must be [NAME] and nothing else"};
    }
    const std::string name = tidy_section_name(line.substr(1, end - 1));
    if (const ConfigSection* const known = ini.find(name)) {
        return ini.sections[static_cast<std::size_t>(known - ini.sections.data())];
    }
    if (ini.sections.size() == most_sections) {
        throw ConfigError{where, fmt::format("there are more than {} sections", most_sections)};
    }
    return ini.sections.emplace_back(ConfigSection{name, where});
}

}  // namespace

const ConfigSection* LosfFile::find(std::string_view name) const {
    const auto found = std::find_if(sections.begin(), sections.end(), [&](const auto& section) {
        return equal_ignoring_case(section.name, name);
    });
    return found == sections.end() ? nullptr : &*found;
}

const std::vector<ConfigEntry>& LosfFile::entries(std::string_view name) const {
    static const std::vector<ConfigEntry> none;
    const ConfigSection* const section = find(name);
    return section == nullptr ? none : section->entries;
}

LosfFile parse_losf_ini(std::string_view text, const std::string& file, bool continues) {
    LosfFile ini{file};
    ConfigSection* section = nullptr;
    const auto lines = split_lines(text, file);
    Location where{file};
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const std::string_view line = stripped(lines[index]);
        where.line = static_cast<int>(index + 1);
        if (line.empty() || line.front() == '#' || line.front() == ';') {
            continue;
        }
        if (line.front() == '[') {
            section = &open_section(ini, line, where);
            continue;
        }
        // The line is not quoted, since it may hold a secret.
        const auto equals = line.find('=');
        if (equals == std::string_view::npos || equals == 0) {
            throw ConfigError{where, "this is neither [SECTION] nor KEY = VALUE"};
        }
        if (section == nullptr) {
            throw ConfigError{where, "this stands before the first [SECTION]"};
        }
        std::string value{stripped(line.substr(equals + 1))};
        if (value.starts_with("<<")) {
            throw ConfigError{where, "a value of several lines (<<) is not supported"};
        }
        while (continues && value.ends_with('\\')) {
            value.pop_back();
            do {
                if (++index == lines.size()) {
                    throw ConfigError{where, "the file ends after a backslash"};
                }
            } while (trim(lines[index]).empty());
            const std::string_view more = lines[index];
            value += more.substr(0, more.find_last_not_of(" \t") + 1);
        }
        section->entries.push_back(
            {std::string{stripped(line.substr(0, equals))}, std::string{trim(value)}, where});
    }
    return ini;
}

std::optional<LosfFile> read_losf_ini(const std::string& file, bool continues) {
    struct stat status {};
    if (::lstat(file.c_str(), &status) != 0 && errno == ENOENT) {
        return std::nullopt;
    }
    const UniqueFd opened = open_file(file, O_RDONLY | O_NONBLOCK);
    check_system(::fstat(opened.get(), &status), "cannot read", file);
    if (!S_ISREG(status.st_mode)) {
        throw ConfigError{{file}, "this is not a plain file"};
    }
    refuse_if_open_to_all(status, file);
    return parse_losf_ini(read_all(opened.get(), file), file, continues);
}

void refuse_if_open_to_all(const struct stat& status, const std::string& path) {
    if ((status.st_mode & S_IWOTH) != 0) {
        throw ConfigError{{path}, "any user may write this, and so take over the node; chmod o-w"};
    }
}

void require_same_value(const ConfigEntry& first, const ConfigEntry& again) {
    if (first.value != again.value) {
        throw ConfigError{again.where, fmt::format("{} has another value on line {}",
                                                   quote(again.key), first.where.line)};
    }
}

std::string_view without_quotes(std::string_view text) {
    return text.size() >= 2 && text.front() == '"' && text.back() == '"'
               ? text.substr(1, text.size() - 2)
               : text;
}

}  // namespace cairn::sync
