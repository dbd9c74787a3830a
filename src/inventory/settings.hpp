// SPDX-License-Identifier: GPL-2.0-or-later
// The section [inventory] of cairn.conf. doc/inventory.md describes the keys.
#pragma once

#include <optional>
#include <string>

#include "common/config.hpp"
#include "inventory/values.hpp"

namespace cairn::inventory {

struct Settings {
    std::string folder = "/var/lib/cairn/inventory";
    /// With it comes `head`.
    std::optional<Network> network;
    Ipv4 head = 0;
    std::optional<Ipv4> router;
    std::string domain = "cluster";
    int port = 8470;

    std::string hosts;
    std::string slurm_nodes;
    std::string sync_types;
    std::string on_slurm_change;

    std::string dnsmasq_pid = "/run/cairn-dnsmasq.pid";
    std::string tftp_root = "/usr/lib/ipxe";
    std::string bios_loader = "undionly.kpxe";
    std::string uefi_loader = "snponly.efi";

    std::string ipmi_user;
    std::string ipmi_password_file;

    static Settings read(const Config& config);

    /// A name in `folder`.
    [[nodiscard]] std::string operator/(std::string_view name) const;
    /// Where nodes find `cairn serve`.
    [[nodiscard]] std::string server_url() const;
    /// Throws a UsageError unless there is a network.
    void require_network(std::string_view for_what) const;
};

}  // namespace cairn::inventory
