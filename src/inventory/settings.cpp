// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/ini.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

Ipv4 host_in(const Network& network, const ConfigEntry& entry) {
    const auto address = parse_ip(entry.value);
    if (!address || !network.has_host(*address)) {
        entry.refuse("an address in the network");
    }
    return *address;
}

void read_network(const ConfigSection& section, Settings& settings) {
    if (!section.text("network") && !section.text("head") && !section.text("router")) {
        return;
    }
    const ConfigEntry& network = required_entry(section, "network");
    settings.network = Network::parse(network.value);
    if (!settings.network) {
        network.refuse("a network such as 10.1.0.0/16, from /8 to /30");
    }
    settings.head = host_in(*settings.network, required_entry(section, "head"));
    if (const ConfigEntry* const router = section.find("router")) {
        settings.router = host_in(*settings.network, *router);
    }
}

}  // namespace

Settings Settings::read(const Config& config) {
    const ConfigSection section =
        config
            .section("inventory",
                     {"folder", "network", "head", "router", "domain", "port", "hosts",
                      "slurm_nodes", "sync_types", "on_slurm_change", "dnsmasq_pid", "tftp_root",
                      "bios_loader", "uefi_loader", "ipmi_user", "ipmi_password_file"})
            .value_or(ConfigSection{});
    for (const char* const key : {"folder", "tftp_root", "bios_loader", "uefi_loader"}) {
        const ConfigEntry* const entry = section.find(key);
        if (entry != nullptr && (entry->value.empty() ||
                                 entry->value.find_first_of(",\"\\# \t") != std::string::npos)) {
            entry->refuse("a name that dnsmasq takes, without spaces, commas or quotes");
        }
    }
    Settings settings;
    read_network(section, settings);
    if (const ConfigEntry* const domain = section.find("domain")) {
        const auto labels = split(domain->value, '.');
        if (!std::all_of(labels.begin(), labels.end(), is_label)) {
            domain->refuse("a domain such as cluster.example.org");
        }
        settings.domain = to_lower(domain->value);
    }
    settings.folder = without_trailing_slashes(section.path("folder").value_or(settings.folder));
    settings.port = static_cast<int>(section.integer("port", 1, 65535).value_or(settings.port));
    settings.hosts = section.path("hosts").value_or(settings / "hosts");
    settings.slurm_nodes = section.path("slurm_nodes").value_or(settings / "nodes.conf");
    settings.sync_types = section.path("sync_types").value_or(settings / "config.types");
    settings.on_slurm_change = section.text("on_slurm_change").value_or("");
    settings.dnsmasq_pid = section.path("dnsmasq_pid").value_or(settings.dnsmasq_pid);
    settings.tftp_root = section.path("tftp_root").value_or(settings.tftp_root);
    settings.bios_loader = section.text("bios_loader").value_or(settings.bios_loader);
    settings.uefi_loader = section.text("uefi_loader").value_or(settings.uefi_loader);
    settings.ipmi_user = section.text("ipmi_user").value_or("");
    settings.ipmi_password_file = section.path("ipmi_password_file").value_or("");
    return settings;
}

std::string Settings::operator/(std::string_view name) const {
    return path_in(folder, name);
}

std::string Settings::server_url() const {
    return fmt::format("http://{}:{}", network ? format_ip(head) : "127.0.0.1", port);
}

void Settings::require_network(std::string_view for_what) const {
    if (!network) {
        throw UsageError{
            fmt::format("{} needs `network` and `head` in [inventory] of cairn.conf", for_what)};
    }
}

}  // namespace cairn::inventory
