// SPDX-License-Identifier: GPL-2.0-or-later
#include "schedule/settings.hpp"

namespace cairn::schedule {

Settings read_settings(const Config& config) {
    const std::string start = "window.";
    const auto section = config.section("sched", {"policy", start + "NAME"});
    if (!section) {
        return {};
    }
    Settings settings{section->path("policy").value_or("")};
    for (const ConfigEntry& entry : section->entries) {
        try {
            if (entry.key.starts_with(start)) {
                settings.windows.push_back(
                    Window::parse(entry.key.substr(start.size()), entry.value));
            }
        } catch (const UsageError& error) {
            throw ConfigError{entry.where, entry.key + ": " + error.what()};
        }
    }
    return settings;
}

}  // namespace cairn::schedule
