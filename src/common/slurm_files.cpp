// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/slurm_files.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"

namespace cairn {
namespace {

namespace fs = std::filesystem;

fs::path identity_of(const std::string& path) {
    std::error_code unreadable;
    const fs::path real = fs::weakly_canonical(path, unreadable);
    return unreadable ? fs::path{path} : real;
}

/// Slurm puts the cluster's name, in lower case, for %c.
std::string included_by(const SlurmLine& line, const std::vector<SlurmLine>& earlier) {
    std::string path = line.value();
    if (path.find("%c") != std::string::npos) {
        const std::vector<SlurmLine> settings = slurm_settings(earlier);
        if (const SlurmLine* const setting = last_setting(settings, "ClusterName")) {
            const std::string name = to_lower(setting->value());
            for (auto at = path.find("%c"); at != path.npos;
                 at = path.find("%c", at + name.size())) {
                path.replace(at, 2, name);
            }
        }
    }
    return fs::path{line.where.file}.parent_path() / path;
}

std::string_view before_comment(std::string_view line, bool escapes) {
    std::size_t end = 0;
    while (end < line.size() && line[end] != '#') {
        end += escapes && line[end] == '\\' ? 2 : 1;
    }
    return line.substr(0, end);
}

std::string without_escapes(std::string_view text) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        at += text[at] == '\\' ? 1 : 0;
        plain += text.substr(at, 1);
    }
    return plain;
}

/// As Slurm joins them: an odd backslash at the end goes, and the next line's indent stays.
std::vector<SlurmLine> lines_of(const std::string& path, Backslashes meaning) {
    const bool continues = meaning != Backslashes::are_text;
    const bool escapes = meaning == Backslashes::also_escape;
    const std::string text = read_file_if_present(path).value_or("");
    std::vector<SlurmLine> lines;
    bool is_open = false;
    for (int number = 0; const std::string_view whole : split_lines(text, path)) {
        ++number;
        std::string_view piece = before_comment(whole, escapes);
        piece = piece.substr(0, piece.find_last_not_of(" \t") + 1);
        const std::size_t backslashes = piece.size() - (piece.find_last_not_of('\\') + 1);
        if (!std::exchange(is_open, continues && backslashes % 2 == 1)) {
            lines.push_back({{path, number}});
        }
        lines.back().last_line = number;
        lines.back().text += piece.substr(0, piece.size() - (is_open ? 1 : 0));
    }
    for (SlurmLine& line : lines) {
        line.text = std::string{trim(escapes ? without_escapes(line.text) : line.text)};
    }
    std::erase_if(lines, [](const SlurmLine& line) { return line.text.empty(); });
    return lines;
}

void read_into(std::vector<SlurmLine>& lines, const std::string& path, std::set<fs::path>& seen,
               Backslashes backslashes, SlurmIncludes& includes) {
    includes.files.push_back(path);
    if (!seen.insert(identity_of(path)).second) {
        return;
    }
    for (const SlurmLine& line : lines_of(path, backslashes)) {
        if (!equal_ignoring_case(line.key(), "include")) {
            lines.push_back(line);
            continue;
        }
        const auto others = paths_matching(included_by(line, lines));
        if (others.empty()) {
            includes.in_vain.push_back(line);
        }
        for (const std::string& other : others) {
            // A wildcard may match a folder, which gives Slurm no lines either.
            if (std::error_code unreadable; !fs::is_directory(other, unreadable)) {
                read_into(lines, other, seen, backslashes, includes);
            }
        }
    }
}

/// Of the KEY=VALUE with which `text` begins; all of it for a key that has settings of its own.
std::size_t length_of_setting(std::string_view text) {
    static const std::set<std::string> compound{"downnodes", "frontendname", "nodename", "nodeset",
                                                "partitionname"};
    const auto equals = text.find('=');
    if (equals == text.npos || compound.contains(to_lower(trim(text.substr(0, equals))))) {
        return text.size();
    }
    const auto value = std::min(text.find_first_not_of(" \t", equals + 1), text.size());
    const auto word = text.substr(value).starts_with('"') ? text.find('"', value + 1) : value;
    return std::min(text.find_first_of(" \t", word), text.size());
}

}  // namespace

std::string SlurmLine::key() const {
    return text.substr(0, text.find_first_of("= \t"));
}

std::string SlurmLine::value() const {
    std::string_view rest = trim(std::string_view{text}.substr(key().size()));
    rest = trim(rest.substr(rest.starts_with('=') ? 1 : 0));
    return std::string{rest.starts_with('"') ? split(rest, '"')[1]
                                             : rest.substr(0, rest.find_first_of(" \t"))};
}

std::string SlurmLine::place() const {
    return where.file + ':' + std::to_string(where.line);
}

std::vector<std::string> paths_matching(const std::string& pattern) {
    glob_t found{};
    std::vector<std::string> paths;
    if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) {
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    ::globfree(&found);
    return paths;
}

bool is_same_path(const std::string& one, const std::string& other) {
    return one == other || (one.starts_with('/') && other.starts_with('/') &&
                            identity_of(one) == identity_of(other));
}

std::string slurm_conf_path() {
    return environment_value("SLURM_CONF", installation().slurm_config + "/slurm.conf");
}

std::vector<SlurmLine> read_slurm_lines(const std::string& path, const SlurmReading& reading) {
    std::set<fs::path> seen;
    if (!reading.except.empty()) {
        seen.insert(identity_of(reading.except));
    }
    std::vector<SlurmLine> lines;
    SlurmIncludes unwanted;
    read_into(lines, path, seen, reading.backslashes,
              reading.includes != nullptr ? *reading.includes : unwanted);
    return lines;
}

std::vector<SlurmLine> slurm_settings(const std::vector<SlurmLine>& lines) {
    std::vector<SlurmLine> settings;
    for (const SlurmLine& line : lines) {
        for (std::string_view rest = line.text; !rest.empty();) {
            const std::size_t length = length_of_setting(rest);
            settings.push_back({line.where, std::string{rest.substr(0, length)},
                                length < line.text.size(), line.last_line});
            rest = trim(rest.substr(length));
        }
    }
    return settings;
}

std::string slurm_escape(std::string_view text) {
    std::string escaped;
    for (const char character : text) {
        escaped.append(character == '#' || character == '\\' ? 1 : 0, '\\').push_back(character);
    }
    return escaped;
}

std::vector<SlurmLine> running_settings(std::string_view listing) {
    std::vector<SlurmLine> settings;
    for (const std::string_view line : split(listing, '\n')) {
        if (const auto words = split_words(line); words.size() >= 3 && words[1] == "=") {
            std::string text{split(words[0], '[').front()};
            settings.push_back({{}, text.append("=").append(words[2] == "(null)" ? "" : words[2])});
        }
    }
    return settings;
}

std::vector<std::pair<std::string, std::string>> listed_pairs(std::string_view listing) {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const std::string_view line : split(listing, '\n')) {
        if (const auto words = split_words(line); words.size() == 2) {
            pairs.emplace_back(words[0], words[1]);
        }
    }
    return pairs;
}

const SlurmLine* last_setting(const std::vector<SlurmLine>& settings, std::string_view key) {
    const auto found = std::find_if(settings.rbegin(), settings.rend(), [&](const SlurmLine& one) {
        return equal_ignoring_case(one.key(), key);
    });
    return found == settings.rend() ? nullptr : &*found;
}

}  // namespace cairn
