// SPDX-License-Identifier: GPL-2.0-or-later
#include "chos/host_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <functional>
#include <map>
#include <span>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/slurm_files.hpp"
#include "common/text.hpp"

namespace cairn::chos {
namespace {

using Paths = std::vector<std::string>;
using Words = std::vector<std::string_view>;

/// The three formats read here all have `#` comments and `include PATTERN` lines. Gives each other
/// line to `on_line`, and adds each file to `files`.
void read_lines(const std::string& path, Paths& files,
                const std::function<void(std::string_view)>& on_line, int depth = 0) {
    constexpr int deepest = 16;
    constexpr std::size_t most_files = 1000;
    if (depth > deepest || files.size() > most_files) {
        throw ConfigError{{path}, "too many files include each other"};
    }
    files.push_back(path);
    const std::string text = read_file_if_present(path).value_or("");
    for (std::string_view line : split(text, '\n')) {
        line = trim(line.substr(0, line.find('#')));
        const std::string_view first = line.substr(0, line.find_first_of(" \t"));
        if (!equal_ignoring_case(first, "include")) {
            on_line(line);
            continue;
        }
        std::string pattern{trim(line.substr(first.size()))};
        // Slurm puts the cluster's name for %c.
        if (const auto cluster = pattern.find("%c"); cluster != pattern.npos) {
            pattern.replace(cluster, 2, "*");
        }
        for (const auto& file : paths_matching(
                 pattern.starts_with('/') ? pattern : parent_folder(path) + "/" + pattern)) {
            read_lines(file, files, on_line, depth + 1);
        }
    }
}

std::string find_slurm_conf(const std::string& folder) {
    for (const auto& place : Paths{folder, installation().slurm_config, "/run/slurm/conf"}) {
        if (::access((place + "/slurm.conf").c_str(), F_OK) == 0) {
            return place + "/slurm.conf";
        }
    }
    return installation().slurm_config + "/slurm.conf";
}

/// Replaces the values in `settings`, whose keys are in lower case, with those of the line.
void read_settings(std::string_view line, std::map<std::string, std::string>& settings) {
    for (auto equals = line.find('='); equals != line.npos; equals = line.find('=')) {
        const std::string key = to_lower(trim(line.substr(0, equals)));
        if (key == "nodename" || key == "partitionname") {
            return;
        }
        line = trim(line.substr(equals + 1));
        const bool quoted = line.starts_with('"');
        line.remove_prefix(quoted ? 1 : 0);
        const auto end = std::min(line.find_first_of(quoted ? "\"" : " \t"), line.size());
        if (const auto wanted = settings.find(key); wanted != settings.end()) {
            wanted->second = line.substr(0, end);
        }
        line.remove_prefix(std::min(end + 1, line.size()));
    }
}

}  // namespace

std::vector<std::string> slurm_files(const std::string& folder) {
    const std::string file = find_slurm_conf(folder);
    std::map<std::string, std::string> settings{{"authinfo", ""},
                                                {"plugindir", installation().slurm_plugins},
                                                {"plugstackconfig", "plugstack.conf"},
                                                {"slurmdspooldir", "/var/spool/slurmd"},
                                                {"srunepilog", ""},
                                                {"srunprolog", ""},
                                                {"taskprolog", ""}};
    Paths paths;
    // A slurm.conf that lies directly in /etc must not bring all of the host's /etc along.
    if (!parent_folder(file).ends_with("/etc")) {
        paths.push_back(parent_folder(file));
    }
    read_lines(file, paths, [&](std::string_view line) { read_settings(line, settings); });

    const std::string& spool = settings["slurmdspooldir"];
    const auto pattern = spool.find('%');
    paths.push_back(pattern == spool.npos ? spool : parent_folder(spool.substr(0, pattern)));
    paths.insert(paths.end(),
                 {settings["srunepilog"], settings["srunprolog"], settings["taskprolog"]});
    for (const auto plugins : split(settings["plugindir"], ':')) {
        paths.emplace_back(plugins);
    }
    for (const auto item : split(settings["authinfo"], ',')) {
        if (item.starts_with("socket=/") || item.starts_with('/')) {
            paths.emplace_back(item.substr(item.find('/')));
        }
    }
    const std::string& stack = settings["plugstackconfig"];
    read_lines(stack.starts_with('/') ? stack : parent_folder(file) + "/" + stack, paths,
               [&](std::string_view line) {
                   if (const Words words = split_words(line); words.size() > 1) {
                       paths.emplace_back(words[1]);
                   }
               });
    std::erase_if(paths, [](const std::string& path) { return !path.starts_with('/'); });
    return paths;
}

std::string slurm_command_folder() {
    // PREFIX/lib/slurm and PREFIX/lib/TRIPLET/slurm-wlm both belong to PREFIX/bin.
    for (std::string above = installation().slurm_plugins; above.size() > 1;
         above = parent_folder(above)) {
        if (::access((above + "/bin/srun").c_str(), F_OK) == 0) {
            return above + "/bin";
        }
    }
    return "";
}

std::vector<std::string> library_folders(const std::string& file) {
    Paths files;
    Paths folders;
    read_lines(file, files, [&](std::string_view line) {
        if (line.starts_with('/')) {
            folders.emplace_back(line);
        }
    });
    return folders;
}

}  // namespace cairn::chos
