// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/values.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"
#include "inventory/slurm_conf.hpp"

namespace cairn::inventory {
namespace {

/// The twelve digits of a MAC address, or something else.
std::string mac_digits(std::string text) {
    std::replace_if(
        text.begin(), text.end(),
        [](char letter) { return letter == '-' || letter == '.' || letter == ' '; }, ':');
    const auto groups = split(text, ':');
    std::string digits;
    for (const std::string_view group : groups) {
        // Some tools drop a byte's leading zero.
        digits += groups.size() == 6 && group.size() == 1 ? "0" : "";
        digits += group;
        if (digits.size() * groups.size() % 12 != 0 || group.empty()) {
            return "";
        }
    }
    return digits;
}

/// For the attributes that Cairn itself reads, where a slip would otherwise pass unseen.
void check_meaning(std::string_view name, std::string_view value) {
    static const std::set<std::string_view> own{
        "firmware",     "image",       "install_initrd", "install_kernel",
        "ipmi_options", "kernel_args", "slurm",          "slurm_features",
        "slurm_keys",   "snippets",    "sync_type",      "types"};
    if (const std::string lower = to_lower(name); lower != name && own.contains(lower)) {
        throw UsageError{fmt::format("write the attribute {} as {}", name, lower)};
    }
    if (name == "slurm_features") {
        check_slurm_features(value);
    } else if (name == "slurm_keys") {
        check_slurm_keys(value);
    } else if (name == "slurm" && !parse_boolean(value)) {
        throw UsageError{"the attribute slurm is yes or no, not " + quote(value)};
    } else if (name == "firmware" && to_lower(value) != "bios" && to_lower(value) != "uefi") {
        throw UsageError{"the attribute firmware is bios or uefi, not " + quote(value)};
    } else if (name == "sync_type" || name == "types") {
        for (const std::string_view type :
             name == "types" ? split(value, ',') : std::vector{value}) {
            checked_label(name == "types" ? trim(type) : type, "a node type");
        }
    }
}

}  // namespace

std::optional<Ipv4> parse_ip(std::string_view text) {
    in_addr address{};
    if (text.find('\0') != std::string_view::npos ||
        ::inet_pton(AF_INET, std::string{text}.c_str(), &address) != 1) {
        return std::nullopt;
    }
    return ntohl(address.s_addr);
}

std::string format_ip(Ipv4 address) {
    return fmt::format("{}.{}.{}.{}", address >> 24U, address >> 16U & 255U, address >> 8U & 255U,
                       address & 255U);
}

std::string format_mac(std::string_view bytes) {
    std::string mac;
    for (const unsigned char byte : bytes) {
        mac += fmt::format("{}{:02x}", mac.empty() ? "" : ":", byte);
    }
    return mac;
}

std::optional<Network> Network::parse(std::string_view text) {
    const auto parts = split(text, '/');
    const auto base = parse_ip(trim(parts.front()));
    const int bits = parts.size() == 2 ? parse_integer<int>(trim(parts[1])).value_or(0) : 0;
    if (!base || bits < 8 || bits > 30) {
        return std::nullopt;
    }
    const Ipv4 mask = ~Ipv4{0} << (32 - bits);
    return (*base & ~mask) == 0 ? std::optional{Network{*base, mask}} : std::nullopt;
}

bool is_label(std::string_view text) {
    return !text.empty() && text.size() <= 63 && is_made_of(text, "-_") &&
           std::isalpha(static_cast<unsigned char>(text.front())) != 0 &&
           std::isalnum(static_cast<unsigned char>(text.back())) != 0;
}

std::string checked_label(std::string_view text, std::string_view what) {
    if (!is_label(text)) {
        throw UsageError{fmt::format(
            "{} cannot be {}: it must start with a letter, end with a letter or a digit, and have "
            "at most 63 letters, digits, - and _",
            quote(text), what)};
    }
    return std::string{text};
}

std::string checked_node_name(std::string_view text) {
    static const std::set<std::string_view> reserved{"all",      "default",   "ignore",
                                                     "infinite", "localhost", head_alias};
    if (reserved.contains(to_lower(text))) {
        throw UsageError{quote(text) + " cannot be a node's name: Slurm, dnsmasq or Cairn uses it"};
    }
    return checked_label(text, "a node's name");
}

std::string checked_mac(std::string_view text) {
    const std::string digits = mac_digits(to_lower(text));
    const auto value = parse_integer<std::uint64_t>(digits, 16);
    if (digits.size() != 12 || !value) {
        const bool is_number = text.find_first_not_of("0123456789.,E+") == std::string_view::npos;
        throw UsageError{fmt::format(
            "{} is not a MAC address such as 52:54:00:12:34:56{}", quote(text),
            is_number ? "; a spreadsheet may have made a number of it, so store it as text" : "")};
    }
    if (*value == 0 || (*value >> 40U & 1U) != 0) {
        throw UsageError{quote(text) + " is no machine's MAC address: it is zero or multicast"};
    }
    std::string mac;
    for (std::size_t at = 0; at < digits.size(); at += 2) {
        mac += (at == 0 ? "" : ":") + digits.substr(at, 2);
    }
    return mac;
}

std::string checked_ip(std::string_view text) {
    if (!parse_ip(text)) {
        throw UsageError{quote(text) + " is not an IPv4 address such as 10.1.0.7, without padding"};
    }
    return std::string{text};
}

std::string checked_line(std::string_view text, std::string_view what) {
    if (text.size() > 65536 || std::any_of(text.begin(), text.end(), [](unsigned char letter) {
            return letter < ' ' && letter != '\t';
        })) {
        throw UsageError{fmt::format("{} must be one line of at most 64 KiB", what)};
    }
    return std::string{text};
}

void check_attribute(std::string_view name, std::string_view value) {
    if (name.empty() || name.size() > 128 || !is_made_of(name, "_.-") ||
        (name.front() != '_' && std::isalpha(static_cast<unsigned char>(name.front())) == 0)) {
        throw UsageError{quote(name) + " cannot be an attribute's name, such as Kickstart_Lang"};
    }
    checked_line(value, fmt::format("the attribute {}", name));
    if (!value.empty()) {
        check_meaning(name, value);
    }
}

Attributes parse_attributes(const Words& settings) {
    Attributes attributes;
    for (const std::string& setting : settings) {
        const auto equals = setting.find('=');
        if (equals == std::string::npos) {
            throw UsageError{quote(setting) + " is not NAME=VALUE"};
        }
        checked_line(setting.substr(equals + 1),
                     "the value of " + quote(setting.substr(0, equals)));
        attributes[setting.substr(0, equals)] = setting.substr(equals + 1);
    }
    return attributes;
}

}  // namespace cairn::inventory
