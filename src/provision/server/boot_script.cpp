// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/server/boot_script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "image/sources/addon_manifest.hpp"
#include "image/store.hpp"
#include "provision/roll_shelf.hpp"
#include "provision/server/served_tree.hpp"

namespace cairn::provision {
namespace {

using inventory::attribute_or;

std::string file_url(const ServeSettings& settings, const std::string& path) {
    return fmt::format("{}/files/{}", settings.cluster.server_url(),
                       percent_encode(path, " \t?#$|&;'\"\\"));
}

std::string served_url(const ServeSettings& settings, const std::string& path) {
    if (!open_served(settings.files, path)) {
        throw Error{
            fmt::format("{}/{} is missing, a link, or not for all to read", settings.files, path)};
    }
    return file_url(settings, path);
}

/// Under UEFI, an older kernel finds its initrd only by the name on its command line.
std::string linux_script(const Booter& booter, const std::string& kernel, const std::string& initrd,
                         const std::string& arguments) {
    std::string card = booter.node.mac;
    std::replace(card.begin(), card.end(), ':', '-');
    const std::string line = fmt::format("{} initrd=initrd BOOTIF=01-{} {} {}", kernel, card,
                                         arguments, attribute_or(booter.attributes, "kernel_args"));
    return fmt::format("#!ipxe\nimgfree\nkernel {}\ninitrd --name initrd {}\nboot\n", trim(line),
                       initrd);
}

}  // namespace

Booter::Booter(const inventory::Settings& settings, const inventory::Inheritance& shared,
               inventory::Node which)
    : node{std::move(which)}, attributes{with_built_ins(attributes_of(settings, shared, node))} {}

Words Booter::types() const {
    const std::string more = attribute_or(attributes, "types");
    return image::parse_node_types(
        fmt::format("{},{}{}{}", node.appliance, more, more.empty() ? "" : ",", node.name),
        "the attribute types");
}

std::string Booter::image() const {
    std::string reference = attribute_or(attributes, "image");
    if (reference.empty()) {
        throw Error{node.name + " is to boot an image, but has no attribute `image`"};
    }
    return reference;
}

/// UEFI tries its next boot entry after one that fails, and a BIOS may stop there.
std::string disk_script() {
    return "#!ipxe\necho Cairn: booting from the disk\niseq ${platform} efi && exit 1 ||\n"
           "sanboot --no-describe --drive 0x80 || exit 1\n";
}

std::string retry_script(const std::string& url, std::string_view text, int seconds) {
    return fmt::format("#!ipxe\necho Cairn: {}\nsleep {}\nchain --replace --autofree {}\n", text,
                       seconds, url);
}

std::string install_script(const ServeSettings& settings, const Booter& booter) {
    const Attributes& attributes = booter.attributes;
    const std::string tree =
        fmt::format("{}/{}", attributes.at("distribution"), attributes.at("arch"));
    const std::string kernel = served_url(
        settings, attribute_or(attributes, "install_kernel", tree + "/images/pxeboot/vmlinuz"));
    const std::string initrd = served_url(
        settings, attribute_or(attributes, "install_initrd", tree + "/images/pxeboot/initrd.img"));
    return linux_script(booter, kernel, initrd,
                        fmt::format("ip=dhcp inst.stage2={} inst.ks={}/kickstart",
                                    file_url(settings, tree), settings.cluster.server_url()));
}

std::string image_script(const ServeSettings& settings, const Booter& booter,
                         const BootImage& image) {
    const std::string folder = fmt::format("{}/images/{}", settings.cluster.server_url(), image.id);
    const std::string other = attribute_or(booter.attributes, "kernel");
    if (other.empty() && !image.has_kernel) {
        throw Error{booter.image() +
                    " has no /boot/vmlinuz-*, and no attribute `kernel` names one"};
    }
    return linux_script(
        booter, other.empty() ? folder + "/kernel" : served_url(settings, other),
        folder + "/initrd",
        fmt::format("systemd.hostname={} cairn.server={} cairn.type={}", booter.node.name,
                    settings.cluster.server_url(), join(booter.types(), ",")));
}

KickstartRequest installation_request(const Attributes& attributes, Evals evals) {
    return {.expand = {attributes, evals}, .first_snippets = {"begin"}, .last_snippets = {"end"}};
}

void rehearse_boots(const ServeSettings& settings, inventory::Inventory& inventory,
                    const std::vector<inventory::Node>& nodes) {
    Rolls rolls{enabled_roll_folders(inventory), own_snippets()};
    const inventory::Inheritance shared = inventory.inheritance();
    for (const inventory::Node& node : nodes) {
        const Booter booter{settings.cluster, shared, node};
        try {
            if (node.boot == "image") {
                std::ignore = image::Store{settings.store}.resolve(booter.image());
            } else {
                make_kickstart(rolls, installation_request(booter.attributes, settings.allows_eval
                                                                                  ? Evals::skip
                                                                                  : Evals::refuse));
                install_script(settings, booter);
            }
        } catch (const Error& error) {
            throw UsageError{
                fmt::format("{} could not boot, so nothing was done: {}", node.name, error.what())};
        }
    }
}

}  // namespace cairn::provision
