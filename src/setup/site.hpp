// SPDX-License-Identifier: GPL-2.0-or-later
// The site's slurm.conf, plugstack.conf, PAM files and cairn.conf, as they are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/config.hpp"
#include "common/slurm_files.hpp"
#include "setup/parts.hpp"

namespace cairn::setup {

struct Site {
    std::string slurm_conf;
    std::string plugstack_conf;
    std::string pam_folder;
    /// Each setting by itself.
    std::vector<SlurmLine> slurm;
    /// The lines of slurm.conf that include a missing file, which Slurm does not start with.
    std::vector<SlurmLine> missing_includes;
    std::vector<SlurmLine> plugstack;
    std::string cairn_conf;
    /// Empty if it has a fault.
    Config config;
    std::string config_fault;

    /// Without a folder, PAM's usual one.
    static Site read(const std::string& pam_folder);

    /// The line that counts, or null.
    [[nodiscard]] const SlurmLine* setting(std::string_view key) const;
    [[nodiscard]] std::string value(std::string_view key) const;
    [[nodiscard]] std::vector<SlurmLine> pam(const std::string& service) const;
    /// The line of plugstack.conf for a plugin of this name, in whatever folder; or null.
    [[nodiscard]] const SlurmLine* spank(const std::string& plugin) const;

    [[nodiscard]] bool meets(const Need& need) const;
    [[nodiscard]] bool uses(const Part& part) const;
};

/// For an item of SelectTypeParameters.
bool shares_nodes(std::string_view parameter);

/// Whether the site's script names the program outside a comment.
bool script_calls(const std::string& script, const std::string& program);

}  // namespace cairn::setup
