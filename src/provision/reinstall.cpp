// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/reinstall.hpp"

#include <fmt/core.h>

#include <csignal>
#include <future>

#include "common/deadline.hpp"
#include "common/text.hpp"
#include "inventory/life.hpp"
#include "provision/power.hpp"
#include "provision/slurm.hpp"

namespace cairn::provision {
namespace {

using namespace std::chrono_literals;
using inventory::Inventory;
using inventory::Node;
using inventory::Words;

constexpr std::size_t cycles_at_once = 32;

/// Between arming a node and cycling it, Ctrl-C would leave it to be wiped by some later reboot.
class SignalsDeferred {
  public:
    SignalsDeferred() {
        sigset_t stops;
        sigemptyset(&stops);
        for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
            sigaddset(&stops, number);
        }
        ::pthread_sigmask(SIG_BLOCK, &stops, &before_);
    }
    SignalsDeferred(const SignalsDeferred&) = delete;
    SignalsDeferred& operator=(const SignalsDeferred&) = delete;
    ~SignalsDeferred() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  private:
    sigset_t before_{};
};

class Reinstaller {
  public:
    Reinstaller(Inventory& inventory, const ReinstallOptions& options)
        : inventory_{inventory}, options_{options} {}

    void require_bootable(const Node& node) const {
        if (node.mac.empty() || node.ip.empty()) {
            throw UsageError{node.name +
                             " cannot boot from the network without a MAC and an IP address"};
        }
        if (options_.uses_power) {
            require_power_control(inventory_.settings(), node);
        }
    }

    /// Drains those that are in service, and notes those that may yet run a job.
    void drain(const std::vector<Node>& nodes) {
        SlurmNodes known;
        try {
            auto answer = slurm_nodes(Suspended::count);
            known = answer ? std::move(*answer)
                           : throw Error{"there is no slurm.conf, and so no word on jobs"};
        } catch (const Error& error) {
            if (!options_.now) {
                throw Error{fmt::format("{}; --now goes ahead without Slurm", error.what())};
            }
        }
        Words in_service;
        for (const Node& node : nodes) {
            const auto found = known.find(to_lower(node.name));
            if (found == known.end()) {
                strangers_.insert(node.name);
                continue;
            }
            // A reason that somebody gave stays, and so does the node's drain afterwards.
            const SlurmNode& record = found->second;
            const bool drains = record.reason_time == 0 || record.state == "idle" ||
                                record.state == "busy" || record.reason == "Not responding";
            if (drains) {
                in_service.push_back(record.name);
            }
            // A job may start between this look and the drain.
            if (!options_.now && (record.has_jobs || (drains && !options_.dry_run))) {
                unsure.insert(node.name);
            }
        }
        if (!options_.dry_run) {
            drain_for_reinstall(in_service);
        }
    }

    void look_again() {
        SlurmNodes known;
        try {
            known = unsure.empty() ? known : slurm_nodes(Suspended::count).value_or(known);
        } catch (const Error&) {
            // slurmctld restarts whenever nodes join. Until it is back, all count as busy.
        }
        std::erase_if(unsure, [&](const std::string& name) {
            const auto found = known.find(to_lower(name));
            return found != known.end() && !found->second.has_jobs && found->second.state != "idle";
        });
    }

    void restart(std::span<const Node> chosen) {
        const SignalsDeferred whole_wave;
        std::vector<std::pair<Node, std::future<void>>> cycles;
        for (const Node& earlier : chosen) {
            try {
                const Node node = arm(earlier);
                cycles.emplace_back(
                    node,
                    options_.uses_power
                        ? std::async(std::launch::async, cycle_into_network_boot,
                                     inventory_.settings(), node, inventory_.inheritance().of(node))
                        : std::future<void>{});
            } catch (const Error& error) {
                options_.on_outcome(earlier.name, false, error.what());
            }
        }
        for (auto& [node, cycle] : cycles) {
            try {
                if (cycle.valid()) {
                    cycle.get();
                }
                tell(node,
                     options_.uses_power ? "power-cycled to" : "at its next network boot it will");
            } catch (const Error& error) {
                record_reinstall(inventory_.database(), node, node.boot, node.state.cycled);
                options_.on_outcome(node.name, false, error.what());
            }
        }
    }

    void tell(const Node& node, std::string_view start) const {
        options_.on_outcome(
            node.name, true,
            fmt::format("{} {}{}", start, node.boot == "image" ? "load its image" : "install",
                        strangers_.contains(node.name) ? " (Slurm did not name it)" : ""));
    }

    std::set<std::string> unsure;

  private:
    /// The wait may have been long, so all is read anew. Returns the node as it was just before.
    Node arm(const Node& earlier) {
        const auto node = inventory_.find(earlier.name);
        if (!node || node->id != earlier.id || node->mac != earlier.mac) {
            throw Error{"it was removed, renamed or given another MAC meanwhile"};
        }
        require_bootable(*node);
        options_.rehearse({*node});
        record_reinstall(inventory_.database(), *node, node->boot == "image" ? "image" : "install",
                         inventory::now());
        return *node;
    }

    Inventory& inventory_;
    const ReinstallOptions& options_;
    std::set<std::string> strangers_;
};

}  // namespace

void reinstall(Inventory& inventory, const std::vector<Node>& nodes,
               const ReinstallOptions& options) {
    Reinstaller work{inventory, options};
    options.rehearse(nodes);
    std::ranges::for_each(nodes, [&](const Node& node) { work.require_bootable(node); });
    work.drain(nodes);
    if (options.dry_run) {
        for (const Node& node : nodes) {
            work.tell(node, work.unsure.contains(node.name) ? "would wait for its jobs, and then"
                                                            : "would");
        }
        return;
    }
    const Deadline deadline{options.patience};
    std::vector<Node> waiting = nodes;
    while (true) {
        work.look_again();
        const auto busy = std::ranges::stable_partition(
            waiting, [&](const Node& node) { return !work.unsure.contains(node.name); });
        for (std::span<const Node> free{waiting.begin(), busy.begin()}; !free.empty();) {
            const auto wave = free.first(std::min(cycles_at_once, free.size()));
            work.restart(wave);
            free = free.subspan(wave.size());
        }
        waiting.erase(waiting.begin(), busy.begin());
        if (waiting.empty() || deadline.passed()) {
            break;
        }
        options.on_wait({work.unsure.begin(), work.unsure.end()});
        // Each look fetches all jobs from slurmctld, so they grow rarer.
        std::this_thread::sleep_for(
            std::min(deadline.left(), std::clamp<std::chrono::milliseconds>(
                                          (options.patience - deadline.left()) / 4, 1s, 30s)));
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
             "SELECT name FROM nodes WHERE cycled > 0 AND since >= cycled AND boot != 'install' "
             "AND "
             "phase IN ('installed', 'up') AND health IN ('', 'healthy')");
         rows.next();) {
        back.push_back(rows.text(0));
    }
    SlurmNodes known;
    known = back.empty() ? known : slurm_nodes().value_or(known);
    Words resumed;
    for (const std::string& name : back) {
        const Node node = inventory.get(name);
        const SlurmNode& record = known[to_lower(name)];
        const bool is_ours = record.reason == reinstall_reason;
        // Resumed any sooner, it would be set down for an unexpected reboot.
        if (is_ours && record.started < node.state.cycled) {
            continue;
        }
        if (is_ours) {
            resume({record.name});
            resumed.push_back(name);
        }
        inventory.database().run("UPDATE nodes SET cycled = 0 WHERE id = ? AND cycled = ?", node.id,
                                 node.state.cycled);
    }
    return resumed;
}

}  // namespace cairn::provision
