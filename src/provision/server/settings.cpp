// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/server/settings.hpp"

#include "common/ini.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/location.hpp"

namespace cairn::provision {

Endpoint parse_endpoint(std::string_view text, int usual_port) {
    const auto parts = split(text, ':');
    const auto address = inventory::parse_ip(parts.front());
    const int port =
        parts.size() == 1 ? usual_port : parse_integer<std::uint16_t>(parts[1]).value_or(0);
    if (!address || port == 0 || parts.size() > 2) {
        throw UsageError{quote(text) + " is not an IPv4 address such as 10.1.0.1 or 10.1.0.1:8470"};
    }
    return {*address, static_cast<std::uint16_t>(port)};
}

ServeSettings ServeSettings::read(const Config& config) {
    const ConfigSection section = config
                                      .section("serve", {"listen", "files", "addons", "compression",
                                                         "window", "allow_eval", "munge_socket"})
                                      .value_or(ConfigSection{});
    ServeSettings settings{.cluster = inventory::Settings::read(config)};
    for (const ConfigEntry& entry : listed_entries(section, "listen")) {
        try {
            settings.listen.push_back(parse_endpoint(entry.value, settings.cluster.port));
        } catch (const UsageError& error) {
            throw ConfigError{entry.where, error.what()};
        }
    }
    if (settings.listen.empty()) {
        settings.listen.push_back(parse_endpoint("127.0.0.1", settings.cluster.port));
    }
    settings.files = section.path("files").value_or(settings.cluster / "files");
    settings.store = image::configured_store(config);
    settings.addons = section.path("addons").value_or(path_in(settings.store, "addons"));
    settings.compression = section.choice("compression", {"gzip", "zstd", "none"}).value_or("gzip");
    settings.window = std::chrono::ceil<std::chrono::seconds>(
        section.duration("window").value_or(settings.window));
    settings.allows_eval = section.boolean("allow_eval").value_or(false);
    settings.munge_socket = section.path("munge_socket").value_or("");
    return settings;
}

}  // namespace cairn::provision
