// SPDX-License-Identifier: GPL-2.0-or-later
// The section [serve] of cairn.conf. doc/boot.md describes the keys.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "inventory/settings.hpp"
#include "provision/server/http.hpp"

namespace cairn::provision {

struct ServeSettings {
    inventory::Settings cluster;
    std::vector<Endpoint> listen;
    /// The tree behind /files.
    std::string files;
    std::string store;
    std::string addons;
    std::string compression;
    std::chrono::seconds window = std::chrono::hours{2};
    bool allows_eval = false;
    std::string munge_socket;

    static ServeSettings read(const Config& config);
};

/// "ADDRESS" or "ADDRESS:PORT". Throws a UsageError.
Endpoint parse_endpoint(std::string_view text, int usual_port);

}  // namespace cairn::provision
