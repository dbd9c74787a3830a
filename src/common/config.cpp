// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/config.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/file.hpp"
#include "common/ini.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

/// The entry's value through `parse`, which gives nothing for a value that is not `expected`.
template <typename Parse>
auto convert(const ConfigEntry* entry, std::string_view expected, Parse parse) {
    decltype(parse(entry->value)) value;
    if (entry != nullptr) {
        value = parse(entry->value);
        if (!value) {
            entry->refuse(expected);
        }
    }
    return value;
}

}  // namespace

void ConfigEntry::refuse(std::string_view expected) const {
    throw ConfigError{where, fmt::format("{}: {} is not {}", key, quote(value), expected)};
}

const ConfigEntry* ConfigSection::find(std::string_view key) const {
    const auto found = std::find_if(entries.begin(), entries.end(),
                                    [&](const ConfigEntry& entry) { return entry.key == key; });
    return found == entries.end() ? nullptr : &*found;
}

std::optional<std::string> ConfigSection::text(std::string_view key) const {
    const ConfigEntry* entry = find(key);
    return entry == nullptr ? std::nullopt : std::optional{entry->value};
}

std::optional<std::string> ConfigSection::path(std::string_view key) const {
    return convert(find(key), "an absolute path", [](const std::string& value) {
        return value.starts_with('/') ? std::optional{value} : std::nullopt;
    });
}

std::optional<bool> ConfigSection::boolean(std::string_view key) const {
    return convert(find(key), "yes or no", parse_boolean);
}

std::optional<std::int64_t> ConfigSection::integer(std::string_view key, std::int64_t least,
                                                   std::int64_t most) const {
    return convert(find(key), fmt::format("a whole number from {} to {}", least, most),
                   [&](const std::string& value) {
                       const auto number = parse_integer<std::int64_t>(value);
                       return number && *number >= least && *number <= most ? number : std::nullopt;
                   });
}

std::optional<std::chrono::milliseconds> ConfigSection::duration(std::string_view key) const {
    return convert(find(key), "a time such as 500ms, 30s or 2m", [](const std::string& value) {
        const auto time = parse_duration(value);
        return time && time->count() > 0 ? time : std::nullopt;
    });
}

std::optional<std::string> ConfigSection::choice(std::string_view key,
                                                 const std::vector<std::string>& choices) const {
    return convert(find(key), "one of " + join(choices, ", "), [&](const std::string& value) {
        const std::string word = to_lower(value);
        return std::count(choices.begin(), choices.end(), word) > 0 ? std::optional{word}
                                                                    : std::nullopt;
    });
}

std::string Config::default_path() {
    if (const char* own = std::getenv("CAIRN_CONF"); own != nullptr && *own != '\0') {
        if (::access(own, F_OK) != 0) {
            throw UsageError{fmt::format("CAIRN_CONF names {}, which is not there", quote(own))};
        }
        return own;
    }
    if (const char* slurm = std::getenv("SLURM_CONF"); slurm != nullptr && *slurm != '\0') {
        // Without a slurm.conf of its own, slurmd names the copy that it fetched.
        if (const std::string folder = parent_folder(slurm);
            !folder.ends_with("/conf-cache") && folder != "/run/slurm/conf") {
            return folder + "/cairn.conf";
        }
    }
    return installation().slurm_config + "/cairn.conf";
}

bool Config::has_section(std::string_view name) const {
    return std::any_of(sections_.begin(), sections_.end(),
                       [&](const ConfigSection& section) { return section.name == name; });
}

Config Config::load(const std::string& path) {
    std::string text;
    try {
        text = read_file_if_present(path, largest_ini_file).value_or("");
    } catch (const Error& error) {
        throw UsageError{error.what()};
    }
    return parse(text, path);
}

Config Config::parse(std::string_view text, const std::string& file) {
    Config config;
    config.file_ = file;
    config.sections_ =
        parse_ini(text, file,
                  {.sections = {"alps", "check", "chos", "emulator", "image", "inventory",
                                "modules", "placement", "sched", "sdb", "serve", "sync"}});
    return config;
}

std::optional<ConfigSection> Config::section(std::string_view name,
                                             const std::vector<std::string>& keys) const {
    for (const auto& section : sections_) {
        if (section.name == name) {
            allow_only(section, keys);
            return section;
        }
    }
    return std::nullopt;
}

}  // namespace cairn
