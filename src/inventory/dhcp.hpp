// SPDX-License-Identifier: GPL-2.0-or-later
// The little of DHCP (RFC 2131) that Cairn does beside dnsmasq: it overhears requests, and gives
// leases back.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "common/file.hpp"
#include "inventory/settings.hpp"

namespace cairn::inventory {

struct AddressRequest {
    std::string mac;
    /// Whether it comes from firmware that wants to boot.
    bool is_pxe = false;
};

/// Nothing unless the IPv4 packet is a DHCPDISCOVER of an Ethernet card.
std::optional<AddressRequest> parse_address_request(std::string_view packet);

/// Hears the interface that has the head's address. It takes no port, and needs CAP_NET_RAW.
class RequestListener {
  public:
    explicit RequestListener(const Settings& settings);

    [[nodiscard]] const std::string& interface() const { return interface_; }
    /// Nothing if no request comes in time.
    std::optional<AddressRequest> next(std::chrono::milliseconds patience);

  private:
    std::string interface_;
    UniqueFd socket_;
};

/// Sends the head's dnsmasq a DHCPRELEASE in the machine's name.
void release_lease(const Settings& settings, std::string_view mac, Ipv4 address);

}  // namespace cairn::inventory
