// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/power.hpp"

#include <fmt/core.h>

#include "common/file.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace cairn::provision {

using namespace std::chrono_literals;
using inventory::Node;
using inventory::Words;

void require_power_control(const inventory::Settings& settings, const Node& node) {
    if (!node.addresses.contains("bmc")) {
        throw UsageError{node.name + " has no BMC address; set --bmc, or give --no-power"};
    }
    if (settings.ipmi_user.empty() || settings.ipmi_password_file.empty()) {
        throw UsageError{"[inventory] needs ipmi_user and ipmi_password_file, or give --no-power"};
    }
    read_file(settings.ipmi_password_file);
}

void cycle_into_network_boot(const inventory::Settings& settings, const Node& node,
                             const inventory::Attributes& attributes) {
    // Its status can be 0 after a refusal, so its words count too.
    const auto ipmitool = [&](const Words& command, std::string_view expected) {
        Words argv{"ipmitool",
                   "-I",
                   "lanplus",
                   "-H",
                   node.addresses.at("bmc"),
                   "-U",
                   settings.ipmi_user,
                   "-f",
                   settings.ipmi_password_file};
        const std::string more = inventory::attribute_or(attributes, "ipmi_options");
        for (const std::string_view word : split_words(more)) {
            argv.emplace_back(word);
        }
        argv.insert(argv.end(), command.begin(), command.end());
        const ProcessResult result = run_process({.argv = argv, .timeout = 1min});
        if (!result.succeeded() || result.output.find(expected) == std::string::npos) {
            throw Error{fmt::format("ipmitool {} {}", join(command, " "), result.describe())};
        }
        return result.output;
    };
    Words device{"chassis", "bootdev", "pxe"};
    if (to_lower(inventory::attribute_or(attributes, "firmware", node.state.firmware)) == "uefi") {
        device.emplace_back("options=efiboot");
    }
    ipmitool(device, "Set Boot Device to pxe");
    const bool is_off = trim(ipmitool({"chassis", "power", "status"}, "Power is")).ends_with("off");
    ipmitool({"chassis", "power", is_off ? "on" : "cycle"}, "Chassis Power Control");
}

}  // namespace cairn::provision
