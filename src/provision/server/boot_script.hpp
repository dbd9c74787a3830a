// SPDX-License-Identifier: GPL-2.0-or-later
// What iPXE is told, and what an installation is given.
#pragma once

#include <optional>
#include <string>

#include "provision/kickstart/kickstart.hpp"
#include "provision/server/boot_images.hpp"

namespace cairn::provision {

/// A node with all its attributes, the built-in ones too.
struct Booter {
    inventory::Node node;
    Attributes attributes;

    Booter(const inventory::Settings& settings, const inventory::Inheritance& shared,
           inventory::Node which);

    /// For add-ons, in lower case: its appliance, the attribute `types`, and its name.
    [[nodiscard]] Words types() const;
    /// Throws an Error if the attribute `image` is not set.
    [[nodiscard]] std::string image() const;
};

std::string disk_script();
/// Prints `text`, and asks again after a pause.
std::string retry_script(const std::string& url, std::string_view text, int seconds);
/// These throw an Error that names a file which is not served.
std::string install_script(const ServeSettings& settings, const Booter& booter);
std::string image_script(const ServeSettings& settings, const Booter& booter,
                         const BootImage& image);

/// With the snippets by which the head hears of the installation.
KickstartRequest installation_request(const Attributes& attributes, Evals evals);

/// Throws what would keep one of the nodes from installing, or from booting its image. Runs no
/// eval.
void rehearse_boots(const ServeSettings& settings, inventory::Inventory& inventory,
                    const std::vector<inventory::Node>& nodes);

}  // namespace cairn::provision
