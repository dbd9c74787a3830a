// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/usage/settings.hpp"

#include <unistd.h>

#include <cstdlib>

#include "common/file.hpp"
#include "common/ini.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"
#include "modules/usage/entry.hpp"

namespace cairn::modules {
namespace {

std::set<Occasion> recorded_occasions(const ConfigSection& section) {
    const ConfigEntry* const whole = section.find("record");
    if (whole == nullptr) {
        return {Occasion::load, Occasion::logout, Occasion::job};
    }
    std::set<Occasion> occasions;
    if (equal_ignoring_case(whole->value, "none")) {
        return occasions;
    }
    constexpr std::string_view expected = "none, or some of load, logout, job";
    for (const ConfigEntry& word : listed_entries(section, "record")) {
        const auto occasion = occasion_named(to_lower(word.value));
        if (!occasion) {
            word.refuse(expected);
        }
        occasions.insert(*occasion);
    }
    if (occasions.empty()) {
        whole->refuse(expected);
    }
    return occasions;
}

}  // namespace

SiteSettings site_settings(const Config& config) {
    SiteSettings settings;
    const auto section = config.section(
        "modules", {"record", "spool", "syslog", "syslog_socket", "all_jobs", "trial", "timeout"});
    if (!section) {
        return settings;
    }
    settings.occasions = recorded_occasions(*section);
    settings.spool = section->path("spool");
    const auto socket = section->path("syslog_socket");
    if (section->boolean("syslog").value_or(socket || !settings.spool)) {
        settings.syslog_socket = socket.value_or("/dev/log");
    } else if (!settings.spool) {
        settings.occasions.clear();
    }
    settings.all_jobs = section->boolean("all_jobs").value_or(settings.all_jobs);
    settings.trial = section->boolean("trial").value_or(settings.trial);
    settings.timeout = section->duration("timeout").value_or(settings.timeout);
    return settings;
}

std::vector<std::string> config_candidates() {
    if (const char* own = std::getenv("CAIRN_CONF"); own != nullptr && *own != '\0') {
        return {own};
    }
    std::vector<std::string> candidates;
    if (const char* slurm = std::getenv("SLURM_CONF"); slurm != nullptr && *slurm != '\0') {
        candidates.push_back(parent_folder(slurm) + "/cairn.conf");
    }
    candidates.push_back(installation().slurm_config + "/cairn.conf");
    return candidates;
}

SiteSettings read_site_settings(const std::vector<std::string>& candidates) {
    for (const auto& path : candidates) {
        if (::access(path.c_str(), F_OK) == 0) {
            return site_settings(Config::load(path));
        }
    }
    return {};
}

}  // namespace cairn::modules
