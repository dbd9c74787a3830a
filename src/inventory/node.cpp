// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/node.hpp"

#include <fmt/core.h>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

std::optional<std::int64_t> place_from(std::string_view text, std::string_view field) {
    // A column with an empty cell may be saved as floating-point numbers.
    const auto mark = text.find_first_of(".,");
    const bool is_whole = mark != std::string_view::npos && text.size() - mark <= 3 &&
                          text.find_first_not_of('0', mark + 1) == std::string_view::npos;
    const auto number = parse_integer<std::int32_t>(is_whole ? text.substr(0, mark) : text);
    if (!text.empty() && (!number || *number < 0)) {
        throw UsageError{fmt::format("the {} {} is not a whole number", field, quote(text))};
    }
    return number;
}

void set_or_erase(Attributes& values, const std::string& key, const std::string& value) {
    if (value.empty()) {
        values.erase(key);
    } else {
        values[key] = value;
    }
}

void apply_field(Node& node, const std::string& key, const std::string& value) {
    if (key == "name") {
        node.name = checked_node_name(value);
    } else if (key == "mac") {
        node.mac = value.empty() ? "" : checked_mac(value);
    } else if (key == "ip") {
        node.ip = value.empty() ? "" : checked_ip(value);
    } else if (key == "rack" || key == "rank") {
        (key == "rack" ? node.rack : node.rank) = place_from(value, key);
    } else if (key == "appliance") {
        node.appliance = to_lower(checked_label(value, "an appliance's name"));
    } else if (key == "membership") {
        node.membership = checked_line(value, "a membership");
    } else if (key == "boot") {
        node.boot = to_lower(value);
        if (node.boot != "disk" && node.boot != "install" && node.boot != "image") {
            throw UsageError{"a node boots by disk, install or image, not by " + quote(value)};
        }
    } else if (key == "hardware") {
        node.hardware = value.empty() ? Hardware{} : Hardware::parse(value);
    } else if (key == "bmc" || key.starts_with("ip.")) {
        set_or_erase(
            node.addresses,
            key == "bmc" ? key : to_lower(checked_label(key.substr(3), "a network's name")),
            value.empty() ? "" : checked_ip(value));
    } else if (key.starts_with("attr.")) {
        check_attribute(key.substr(5), value);
        set_or_erase(node.attributes, key.substr(5), value);
    } else {
        throw UsageError{"a node has no field " + quote(key) + did_you_mean(key, field_names())};
    }
}

}  // namespace

Attributes Inheritance::of(const Node& node) const {
    Attributes all = node.attributes;
    if (const auto found = appliances.find(node.appliance); found != appliances.end()) {
        all.insert(found->second.begin(), found->second.end());
    }
    all.insert(site.begin(), site.end());
    return all;
}

std::string Inheritance::value(const Node& node, const std::string& name) const {
    const auto appliance = appliances.find(node.appliance);
    for (const Attributes* const level :
         {&node.attributes, appliance == appliances.end() ? &site : &appliance->second, &site}) {
        if (const auto found = level->find(name); found != level->end()) {
            return found->second;
        }
    }
    return "";
}

std::string attribute_or(const Attributes& attributes, const std::string& name,
                         const std::string& otherwise) {
    const auto found = attributes.find(name);
    return found == attributes.end() || found->second.empty() ? otherwise : found->second;
}

const Words& field_names() {
    static const Words names{"name", "rack",      "rank",       "mac",  "ip",
                             "bmc",  "appliance", "membership", "boot", "hardware"};
    return names;
}

void apply_fields(Node& node, const Fields& fields) {
    for (const auto& [key, value] : fields) {
        apply_field(node, key, value);
    }
}

Fields fields_of(const Node& node) {
    Fields fields{{"name", node.name},
                  {"rack", node.rack ? std::to_string(*node.rack) : ""},
                  {"rank", node.rank ? std::to_string(*node.rank) : ""},
                  {"mac", node.mac},
                  {"ip", node.ip},
                  {"appliance", node.appliance},
                  {"membership", node.membership},
                  {"boot", node.boot},
                  {"hardware", node.hardware.text()}};
    for (const auto& [network, address] : node.addresses) {
        fields[network == "bmc" ? network : "ip." + network] = address;
    }
    for (const auto& [name, value] : node.attributes) {
        fields["attr." + name] = value;
    }
    return fields;
}

}  // namespace cairn::inventory
