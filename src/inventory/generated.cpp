// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/generated.hpp"

#include <fmt/core.h>

#include "common/text.hpp"
#include "inventory/slurm_conf.hpp"

namespace cairn::inventory {
namespace {

std::string hosts_text(const Settings& settings, const std::vector<Node>& nodes) {
    std::string text = "127.0.0.1 localhost\n::1 localhost\n";
    const auto add = [&](const std::string& ip, std::string_view name) {
        text += fmt::format("{0} {1}.{2} {1}\n", ip, name, settings.domain);
    };
    for (const Node& node : nodes) {
        if (!node.ip.empty()) {
            add(node.ip, node.name);
        }
        for (const auto& [network, address] : node.addresses) {
            add(address, node.name + "-" + network);
        }
    }
    if (settings.network) {
        add(format_ip(settings.head), head_alias);
    }
    return text;
}

std::string slurm_text(const Settings& settings, const Inheritance& shared,
                       const std::vector<Node>& nodes) {
    const bool has_any =
        std::ranges::any_of(nodes, [](const Node& node) { return node.hardware.is_known(); });
    const auto elsewhere = has_any ? nodes_defined_elsewhere(settings) : std::set<std::string>{};
    std::string text;
    for (const Node& node : nodes) {
        if (!node.hardware.is_known() || parse_boolean(shared.value(node, "slurm")) == false ||
            elsewhere.contains(to_lower(node.name))) {
            continue;
        }
        const std::string features = shared.value(node, "slurm_features");
        const std::string more = shared.value(node, "slurm_keys");
        text += fmt::format("NodeName={}{} {} Features={}{}{}\n", node.name,
                            node.ip.empty() ? "" : " NodeAddr=" + node.ip,
                            node.hardware.slurm_keys(), node.appliance,
                            features.empty() ? "" : "," + features, more.empty() ? "" : " " + more);
    }
    return text;
}

std::string types_text(const Inheritance& shared, const std::vector<Node>& nodes) {
    std::string text = "cairn-types 1\n";
    for (const Node& node : nodes) {
        const std::string type = shared.value(node, "sync_type");
        text += fmt::format("{} {}\n", node.name, type.empty() ? node.appliance : type);
    }
    return text;
}

/// `id:*` makes the firmware, iPXE and Linux one client, whatever each calls itself.
std::string dhcp_text(const std::vector<Node>& nodes) {
    std::string text;
    for (const Node& node : nodes) {
        if (!node.mac.empty() && !node.ip.empty()) {
            text += fmt::format("{},id:*,{},{},infinite\n", node.mac, node.ip, node.name);
        }
    }
    return text;
}

std::string dnsmasq_text(const Settings& settings) {
    const Words lines{
        "listen-address=" + format_ip(settings.head),
        "bind-interfaces",
        "no-hosts",
        "addn-hosts=" + settings.hosts,
        "domain=" + settings.domain,
        fmt::format("local=/{}/", settings.domain),
        fmt::format("dhcp-range={},static,{}", format_ip(settings.network->base),
                    format_ip(settings.network->mask)),
        "dhcp-hostsfile=" + settings / "dhcp-hosts",
        "dhcp-option=option:router," + format_ip(settings.router.value_or(settings.head)),
        "dhcp-authoritative",
        "dhcp-lease-max=1000000",
        "# The inventory is the record of who has which address.",
        "leasefile-ro",
        "enable-tftp",
        "tftp-root=" + settings.tftp_root,
        "tftp-max=1000",
        "dhcp-userclass=set:ipxe,iPXE",
        "dhcp-match=set:uefi,option:client-arch,7",
        "dhcp-match=set:uefi,option:client-arch,9",
        "dhcp-boot=tag:!ipxe,tag:!uefi," + settings.bios_loader,
        "dhcp-boot=tag:!ipxe,tag:uefi," + settings.uefi_loader,
        fmt::format("dhcp-boot=tag:ipxe,tag:!uefi,{}/boot/bios", settings.server_url()),
        fmt::format("dhcp-boot=tag:ipxe,tag:uefi,{}/boot/uefi", settings.server_url()),
    };
    return join(lines, "\n") + '\n';
}

}  // namespace

std::vector<GeneratedFile> generate_files(Inventory& inventory) {
    const Settings& settings = inventory.settings();
    const Transaction one_state{inventory.database(), Transaction::Kind::read};
    const std::vector<Node> nodes = inventory.nodes();
    const Inheritance shared = inventory.inheritance();
    std::vector<GeneratedFile> files;
    const auto add = [&](const char* kind, const std::string& path, const std::string& text) {
        files.push_back({kind, path, std::string{generated_mark} + text});
    };
    add("hosts", settings.hosts, hosts_text(settings, nodes));
    add("slurm", settings.slurm_nodes, slurm_text(settings, shared, nodes));
    add("types", settings.sync_types, types_text(shared, nodes));
    if (settings.network) {
        add("dhcp", settings / "dhcp-hosts", dhcp_text(nodes));
        add("dnsmasq", settings / "dnsmasq.conf", dnsmasq_text(settings));
    }
    return files;
}

}  // namespace cairn::inventory
