// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/settings.hpp"

#include <fmt/core.h>

#include "common/text.hpp"
#include "health/server_address.hpp"

namespace cairn::health {
namespace {

void read_brake(const ConfigSection& section, Brake& brake) {
    if (const ConfigEntry* const entry = section.find("brake")) {
        const std::string_view text = entry->value;
        const auto percent = text.ends_with('%')
                                 ? parse_integer<std::size_t>(trim(text.substr(0, text.size() - 1)))
                                 : std::nullopt;
        if (!percent || *percent > 100) {
            entry->refuse("a share from 0% to 100%");
        }
        brake.percent = *percent;
    }
    brake.floor = section.integer("brake_floor", 0, 1000000).value_or(brake.floor);
}

void read_gmond(const ConfigEntry& entry, Settings& settings) {
    const auto server = parse_server(entry.value, settings.gmond_port);
    // Without brackets, the end of an IPv6 address may be meant as the port.
    if (!server || (server->host.find(':') != std::string::npos && !entry.value.starts_with('['))) {
        entry.refuse("of the form HOST or HOST:PORT");
    }
    settings.gmond_host = server->host;
    settings.gmond_port = server->port;
}

}  // namespace

std::optional<Settings> load_settings(const Config& config) {
    const auto section = config.section(
        "check", {"brake",         "brake_floor",    "config",          "dependencies",
                  "epilog_config", "epilog_timeout", "gmond",           "hold_after",
                  "mail_command",  "metrics_dir",    "periodic_config", "periodic_timeout",
                  "prolog_config", "prolog_timeout", "resume_after",    "spool",
                  "sysconfig",     "syslog",         "timeout",         "webhook"});
    if (!section) {
        return std::nullopt;
    }
    Settings settings;
    const CheckSet common{section->path("config").value_or(CheckSet{}.config),
                          section->duration("timeout")};
    for (auto& [occasion, set] : settings.sets) {
        const auto timeout = section->duration(fmt::format("{}_timeout", name_of(occasion)));
        set = {section->path(fmt::format("{}_config", name_of(occasion))).value_or(common.config),
               timeout ? timeout : common.timeout};
    }
    settings.sysconfig = section->path("sysconfig").value_or("");
    settings.dependencies = section->boolean("dependencies").value_or(true);
    settings.spool = section->path("spool").value_or(settings.spool);
    settings.resume_after = section->integer("resume_after", 0, 1000);
    // A job's comment has room for no more runs.
    settings.hold_after = section->integer("hold_after", 0, 16).value_or(settings.hold_after);
    read_brake(*section, settings.brake);

    settings.syslog = section->boolean("syslog").value_or(true);
    settings.mail_command = section->text("mail_command").value_or("");
    settings.metrics_dir = section->path("metrics_dir").value_or("");
    if (const ConfigEntry* const entry = section->find("webhook")) {
        const std::string url = to_lower(entry->value);
        if (!url.starts_with("http://") && !url.starts_with("https://")) {
            entry->refuse("an http:// or https:// address");
        }
        settings.webhook = entry->value;
    }
    if (const ConfigEntry* const entry = section->find("gmond")) {
        read_gmond(*entry, settings);
    }
    return settings;
}

}  // namespace cairn::health
