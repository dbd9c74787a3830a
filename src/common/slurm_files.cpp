// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/slurm_files.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <set>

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
    if (const auto mark = path.find("%c"); mark != std::string::npos) {
        path.replace(mark, 2, to_lower(slurm_setting(earlier, "ClusterName").value_or("%c")));
    }
    return fs::path{line.where.file}.parent_path() / path;
}

void read_into(std::vector<SlurmLine>& lines, const std::string& path, std::set<fs::path>& seen,
               SlurmIncludes& includes) {
    includes.files.push_back(path);
    if (!seen.insert(identity_of(path)).second) {
        return;
    }
    const std::string text = read_file_if_present(path).value_or("");
    SlurmLine line;
    for (int number = 0; const std::string_view whole : split_lines(text, path)) {
        ++number;
        line.where = line.text.empty() ? Location{path, number} : line.where;
        line.text += trim(whole.substr(0, whole.find('#')));
        if (line.text.ends_with('\\')) {
            line.text.pop_back();
            continue;
        }
        if (equal_ignoring_case(line.key(), "include")) {
            const auto others = paths_matching(included_by(line, lines));
            if (others.empty()) {
                includes.in_vain.push_back(line);
            }
            for (const std::string& other : others) {
                read_into(lines, other, seen, includes);
            }
        } else if (!line.text.empty()) {
            lines.push_back(line);
        }
        line = {};
    }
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

std::string slurm_conf_path() {
    return environment_value("SLURM_CONF", installation().slurm_config + "/slurm.conf");
}

std::vector<SlurmLine> read_slurm_lines(const std::string& path, const std::string& except,
                                        SlurmIncludes* includes) {
    std::set<fs::path> seen;
    if (!except.empty()) {
        seen.insert(identity_of(except));
    }
    std::vector<SlurmLine> lines;
    SlurmIncludes unwanted;
    read_into(lines, path, seen, includes != nullptr ? *includes : unwanted);
    return lines;
}

std::optional<std::string> slurm_setting(const std::vector<SlurmLine>& lines,
                                         std::string_view key) {
    std::optional<std::string> found;
    for (const SlurmLine& line : lines) {
        std::string_view rest = line.text;
        for (auto equals = rest.find('='); equals != rest.npos; equals = rest.find('=')) {
            const std::string_view name = trim(rest.substr(0, equals));
            if (equal_ignoring_case(name, "NodeName") ||
                equal_ignoring_case(name, "PartitionName")) {
                break;
            }
            rest = trim(rest.substr(equals + 1));
            const bool quoted = rest.starts_with('"');
            rest.remove_prefix(quoted ? 1 : 0);
            const auto end = std::min(rest.find_first_of(quoted ? "\"" : " \t"), rest.size());
            if (equal_ignoring_case(name, key)) {
                found = rest.substr(0, end);
            }
            rest.remove_prefix(std::min(end + 1, rest.size()));
        }
    }
    return found;
}

}  // namespace cairn
