// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/reinstall.hpp"

#include <fmt/core.h>

#include <future>

#include "common/deadline.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "inventory/life.hpp"
#include "provision/slurm.hpp"

namespace cairn::provision {
namespace {

using namespace std::chrono_literals;
using inventory::Inventory;
using inventory::Node;
using inventory::Words;

constexpr std::size_t cycles_at_once = 32;

void power_cycle(const inventory::Settings& settings, const Node& node,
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

void require_bootable(const inventory::Settings& settings, const Node& node, bool uses_power) {
    if (node.mac.empty() || node.ip.empty()) {
        throw UsageError{node.name +
                         " cannot boot from the network without a MAC and an IP address"};
    }
    if (uses_power && !node.addresses.contains("bmc")) {
        throw UsageError{node.name + " has no BMC address; set --bmc, or give --no-power"};
    }
    if (uses_power && (settings.ipmi_user.empty() || settings.ipmi_password_file.empty())) {
        throw UsageError{"[inventory] needs ipmi_user and ipmi_password_file, or give --no-power"};
    }
    if (uses_power) {
        read_file(settings.ipmi_password_file);
    }
}

void set_boot(Inventory& inventory, const Node& node, const std::string& boot) {
    inventory::Transaction transaction{inventory.database()};
    inventory.change(node.name, {{"boot", boot}});
    transaction.commit();
}

void restart(Inventory& inventory, std::span<const Node> nodes, const ReinstallOptions& options) {
    const inventory::Inheritance shared = inventory.inheritance();
    std::vector<std::future<void>> cycles;
    for (const Node& node : nodes) {
        set_boot(inventory, node, node.boot == "image" ? "image" : "install");
        record_power_cycle(inventory.database(), node, inventory::now());
        if (options.uses_power) {
            cycles.push_back(std::async(std::launch::async, power_cycle, inventory.settings(), node,
                                        shared.of(node)));
        }
    }
    for (std::size_t at = 0; at < nodes.size(); ++at) {
        const Node& node = nodes[at];
        try {
            if (options.uses_power) {
                cycles[at].get();
            }
        } catch (const Error& error) {
            // Or some later reboot would wipe it by surprise.
            set_boot(inventory, node, node.boot);
            options.on_outcome(node.name, false, error.what());
            continue;
        }
        options.on_outcome(
            node.name, true,
            fmt::format("{} {}",
                        options.uses_power ? "power-cycled to" : "at its next network boot it will",
                        node.boot == "image" ? "load its image" : "install"));
    }
}

/// Drains those that are in service. Returns those that may yet run a job.
std::set<std::string> drain(const std::vector<Node>& nodes, const ReinstallOptions& options) {
    std::map<std::string, SlurmNode> known;
    try {
        known = slurm_nodes().value_or(known);
    } catch (const Error& error) {
        if (!options.now) {
            throw Error{fmt::format("{}; --now goes ahead without Slurm", error.what())};
        }
    }
    Words in_service;
    std::set<std::string> busy;
    for (const Node& node : nodes) {
        if (const auto found = known.find(node.name); found != known.end()) {
            const SlurmNode& record = found->second;
            // A reason that somebody gave stays, and so does the node's drain afterwards.
            if (record.reason_time == 0 || record.state == "idle" || record.state == "busy" ||
                record.reason == "Not responding") {
                in_service.push_back(node.name);
            }
            if (record.has_jobs) {
                busy.insert(node.name);
            }
        }
    }
    if (!options.dry_run) {
        drain_for_reinstall(in_service);
        // A job may have started since the look, so these are looked at again.
        busy.insert(in_service.begin(), in_service.end());
    }
    return options.now ? std::set<std::string>{} : busy;
}

}  // namespace

void reinstall(Inventory& inventory, const std::vector<Node>& nodes,
               const ReinstallOptions& options) {
    for (const Node& node : nodes) {
        require_bootable(inventory.settings(), node, options.uses_power);
    }
    std::set<std::string> unsure = drain(nodes, options);
    if (options.dry_run) {
        for (const Node& node : nodes) {
            options.on_outcome(node.name, true,
                               unsure.contains(node.name)
                                   ? "would reinstall once its jobs have ended"
                                   : "would reinstall");
        }
        return;
    }
    const Deadline deadline{options.patience};
    std::vector<Node> waiting = nodes;
    while (true) {
        std::map<std::string, SlurmNode> known;
        try {
            known = unsure.empty() ? known : slurm_nodes().value_or(known);
        } catch (const Error&) {
            // slurmctld restarts whenever nodes join. Until it is back, all count as busy.
        }
        std::erase_if(unsure, [&](const std::string& name) {
            const auto found = known.find(name);
            return found != known.end() && !found->second.has_jobs && found->second.state != "idle";
        });
        const auto busy = std::ranges::stable_partition(
            waiting, [&](const Node& node) { return !unsure.contains(node.name); });
        for (std::span<const Node> free{waiting.begin(), busy.begin()}; !free.empty();) {
            const auto wave = free.first(std::min(cycles_at_once, free.size()));
            restart(inventory, wave, options);
            free = free.subspan(wave.size());
        }
        waiting.erase(waiting.begin(), busy.begin());
        if (waiting.empty() || deadline.passed()) {
            break;
        }
        options.on_wait({unsure.begin(), unsure.end()});
        std::this_thread::sleep_for(std::min<std::chrono::milliseconds>(deadline.left(), 2s));
    }
    for (const Node& node : waiting) {
        options.on_outcome(node.name, false,
                           fmt::format("still in use after {}, so it was only drained",
                                       format_duration(options.patience)));
    }
}

Words resume_reinstalled(Inventory& inventory) {
    Words back;
    for (auto rows = inventory.database().select(
             "SELECT name FROM nodes WHERE cycled > 0 AND since >= cycled AND "
             "phase IN ('installed', 'up') AND health != 'failed'");
         rows.next();) {
        back.push_back(rows.text(0));
    }
    std::map<std::string, SlurmNode> known;
    known = back.empty() ? known : slurm_nodes().value_or(known);
    Words resumed;
    for (const std::string& name : back) {
        const Node node = inventory.get(name);
        const SlurmNode& record = known[name];
        const bool is_ours = record.reason == reinstall_reason;
        // Resumed any sooner, it would be set down for an unexpected reboot.
        if (is_ours && record.started < node.state.cycled) {
            continue;
        }
        if (is_ours) {
            resume({name});
            resumed.push_back(name);
        }
        record_power_cycle(inventory.database(), node, 0);
    }
    return resumed;
}

}  // namespace cairn::provision
