// SPDX-License-Identifier: GPL-2.0-or-later
// The site's slurm.conf, plugstack.conf, PAM files and cairn.conf, as they are.
#pragma once

#include <map>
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
    /// Each of the two, and what it includes.
    Words slurm_files, plugstack_files;
    /// By the service, or the name by which one includes it. An editor's or a package manager's
    /// copy is no service.
    std::map<std::string, std::vector<SlurmLine>> pam;
    /// Why a service could not be read.
    Words unread_pam;
    std::string cairn_conf;
    /// Empty if it has a fault.
    Config config;
    std::string config_fault;

    /// Without a folder, PAM's usual one.
    static Site read(const std::string& pam_folder);
    static Site read(const std::string& slurm_conf, const std::string& cairn_conf,
                     const std::string& pam_folder);

    /// The line that counts, or null.
    [[nodiscard]] const SlurmLine* setting(std::string_view key) const;
    [[nodiscard]] std::string value(std::string_view key) const;
    /// The settings that name a prolog, an epilog or the health check.
    [[nodiscard]] std::vector<SlurmLine> hooks() const;
    /// The line of plugstack.conf for a plugin of this name, in whatever folder; or null.
    [[nodiscard]] const SlurmLine* spank(const std::string& plugin) const;

    [[nodiscard]] bool meets(const Need& need) const;
    [[nodiscard]] bool uses(const Part& part) const;
};

/// For an item of SelectTypeParameters.
bool shares_nodes(std::string_view parameter);

}  // namespace cairn::setup
