// SPDX-License-Identifier: GPL-2.0-or-later
// The values that describe a node. Each `checked` function returns the form that is stored, or
// throws a UsageError.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::inventory {

using Words = std::vector<std::string>;
using Attributes = std::map<std::string, std::string>;

/// The head node's name for all nodes.
constexpr std::string_view head_alias = "cairn-head";

/// In the machine's byte order.
using Ipv4 = std::uint32_t;

std::optional<Ipv4> parse_ip(std::string_view text);
std::string format_ip(Ipv4 address);

/// From its six bytes.
std::string format_mac(std::string_view bytes);

struct Network {
    Ipv4 base = 0;
    Ipv4 mask = 0;

    /// "10.1.0.0/16", from /8 to /30.
    static std::optional<Network> parse(std::string_view text);
    [[nodiscard]] Ipv4 broadcast() const { return base | ~mask; }
    [[nodiscard]] bool has_host(Ipv4 address) const {
        return address > base && address < broadcast();
    }
};

/// Up to 63 letters, digits, `-` and `_`, from a letter to a letter or a digit.
bool is_label(std::string_view text);

std::string checked_label(std::string_view text, std::string_view what);
std::string checked_node_name(std::string_view text);
/// Takes colons, dashes, Cisco's dots or bare digits, and gives "aa:bb:cc:00:11:22".
std::string checked_mac(std::string_view text);
std::string checked_ip(std::string_view text);
/// One line of at most 64 KiB.
std::string checked_line(std::string_view text, std::string_view what);
void check_attribute(std::string_view name, std::string_view value);

/// From the words "NAME=VALUE".
Attributes parse_attributes(const Words& settings);

}  // namespace cairn::inventory
