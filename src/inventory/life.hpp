// SPDX-License-Identifier: GPL-2.0-or-later
// A node's way from a network boot to running, and what it reports from then on. Each step is a
// transaction of its own.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "inventory/inventory.hpp"

namespace cairn::inventory {

Time now();

struct Event {
    std::string node;
    Time time = 0;
    /// boot, health, drift or hardware
    std::string kind;
    std::string text;
};

/// What a running node says of itself.
struct Report {
    std::string node;
    Hardware hardware;
    std::string health;
    std::string health_detail;
    std::optional<std::int64_t> drift;
    std::string drift_detail;
    /// Of all its cards, with spaces between them.
    std::string macs;

    /// In the format `cairn-report 1`.
    [[nodiscard]] std::string text() const;
    /// Throws a UsageError.
    static Report parse(std::string_view text);
};

/// The node has been given a kernel to boot. Opens its window.
void record_network_boot(Database& database, const Node& node, const std::string& firmware,
                         std::chrono::seconds window);

/// The installer is about to touch the disk. From here on the node boots from it, so no lost
/// message can lead to a second installation. False if it was not to install.
bool record_installation_start(Database& database, const Node& node);

/// Closes the window.
void record_installation_end(Database& database, const Node& node, bool succeeded);

/// True once in each window for each name, such as a secret's.
bool take_once(Database& database, const Node& node, const std::string& name);

/// Closes the window. The first report that is not of a sick node also gives its hardware, and
/// then the result is true.
bool record_report(Database& database, const Node& node, const Report& report);

/// Sets what the node boots next, and NodeState::cycled.
void record_reinstall(Database& database, const Node& node, const std::string& boot, Time cycled);

/// The newest first.
std::vector<Event> events_of(Database& database, const Node& node);
std::vector<Event> latest_events(Database& database, const std::string& kind, int count);

}  // namespace cairn::inventory
