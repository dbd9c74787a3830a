// SPDX-License-Identifier: GPL-2.0-or-later
// The section [modules] of cairn.conf.
#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/config.hpp"
#include "modules/usage/record.hpp"

namespace cairn::modules {

/// While this variable is "no", nothing is recorded: a trial of a modulefile is no use of it.
inline constexpr const char* usage_switch = "CAIRN_USAGE";

/// The defaults are those of a site without the section.
struct SiteSettings {
    /// When usage is recorded.
    std::set<Occasion> occasions;
    /// A folder in which every user may make files.
    std::optional<std::string> spool;
    /// Nothing if usage does not go to syslog.
    std::optional<std::string> syslog_socket;
    /// Whether a job without --modules is recorded too.
    bool all_jobs = false;
    /// Whether sbatch, salloc and srun load the list of --modules on the submitting machine.
    bool trial = true;
    /// For loading the modules of --modules.
    std::chrono::milliseconds timeout = std::chrono::seconds{60};
};

/// Throws a ConfigError.
SiteSettings site_settings(const Config& config);

/// Where cairn.conf may be; the first that exists counts. No file is looked at. The installed place
/// comes last because a job's SLURM_CONF may name slurmd's cache, which holds no cairn.conf.
std::vector<std::string> config_candidates();

/// From the first of the files that exists.
SiteSettings read_site_settings(const std::vector<std::string>& candidates);

}  // namespace cairn::modules
