// SPDX-License-Identifier: GPL-2.0-or-later
#include "chos/host_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <span>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/slurm_files.hpp"
#include "common/text.hpp"

namespace cairn::chos {
namespace {

using Paths = std::vector<std::string>;

/// Adds the file and those that it includes to `files`.
std::vector<SlurmLine> read_lines(const std::string& path, Backslashes backslashes, Paths& files) {
    SlurmIncludes includes;
    std::vector<SlurmLine> lines =
        read_slurm_lines(path, {.backslashes = backslashes, .includes = &includes});
    files.insert(files.end(), includes.files.begin(), includes.files.end());
    return lines;
}

std::string find_slurm_conf(const std::string& folder) {
    for (const auto& place : Paths{folder, installation().slurm_config, "/run/slurm/conf"}) {
        if (::access((place + "/slurm.conf").c_str(), F_OK) == 0) {
            return place + "/slurm.conf";
        }
    }
    return installation().slurm_config + "/slurm.conf";
}

}  // namespace

std::vector<std::string> slurm_files(const std::string& folder) {
    const std::string file = find_slurm_conf(folder);
    Paths paths;
    // A slurm.conf that lies directly in /etc must not bring all of the host's /etc along.
    if (!parent_folder(file).ends_with("/etc")) {
        paths.push_back(parent_folder(file));
    }
    const std::vector<SlurmLine> settings =
        slurm_settings(read_lines(file, Backslashes::also_escape, paths));
    const auto setting = [&](std::string_view key, const std::string& usual = "") {
        const SlurmLine* const found = last_setting(settings, key);
        return found == nullptr ? usual : found->value();
    };

    const std::string spool = setting("SlurmdSpoolDir", "/var/spool/slurmd");
    const auto pattern = spool.find('%');
    paths.push_back(pattern == spool.npos ? spool : parent_folder(spool.substr(0, pattern)));
    paths.insert(paths.end(),
                 {setting("SrunEpilog"), setting("SrunProlog"), setting("TaskProlog")});
    const std::string plugin_folders = setting("PluginDir", installation().slurm_plugins);
    for (const auto plugins : split(plugin_folders, ':')) {
        paths.emplace_back(plugins);
    }
    const std::string authentication = setting("AuthInfo");
    for (const auto item : split(authentication, ',')) {
        if (item.starts_with("socket=/") || item.starts_with('/')) {
            paths.emplace_back(item.substr(item.find('/')));
        }
    }
    const std::string stack = setting("PlugStackConfig", "plugstack.conf");
    for (const SlurmLine& line :
         read_lines(stack.starts_with('/') ? stack : parent_folder(file) + "/" + stack,
                    Backslashes::are_text, paths)) {
        paths.push_back(line.value());
    }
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
    Paths folders;
    for (const SlurmLine& line : read_slurm_lines(file, {.backslashes = Backslashes::are_text})) {
        if (line.text.starts_with('/')) {
            folders.push_back(line.text);
        }
    }
    return folders;
}

}  // namespace cairn::chos
