// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/life.hpp"

#include <fmt/core.h>

#include <ctime>

#include "common/encoding.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

constexpr std::string_view report_header = "cairn-report 1";
constexpr std::size_t longest_detail = 1000;

std::string detail_from(std::string_view text) {
    return one_line(text.substr(0, longest_detail));
}

/// Keeps 50 of each kind for each node, and none that only repeats the last.
void add_event(Database& database, const Node& node, const std::string& kind,
               const std::string& text) {
    database.run(
        "INSERT INTO events (node, time, kind, text) SELECT ?1, ?2, ?3, ?4 WHERE ?4 IS NOT "
        "(SELECT text FROM events WHERE node = ?1 AND kind = ?3 ORDER BY id DESC LIMIT 1)",
        node.id, now(), kind, text);
    database.run(
        "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE node = ? AND kind = ? "
        "ORDER BY id DESC LIMIT -1 OFFSET 50)",
        node.id, kind);
}

void enter_phase(Database& database, const Node& node, const std::string& phase, Time window,
                 const std::string& text) {
    database.run("UPDATE nodes SET phase = ?, since = ?, window_end = ? WHERE id = ?", phase, now(),
                 window, node.id);
    add_event(database, node, "boot", text);
}

std::vector<Event> events_from(Rows rows) {
    std::vector<Event> events;
    while (rows.next()) {
        events.push_back({rows.text(0), rows.number(1), rows.text(2), rows.text(3)});
    }
    return events;
}

}  // namespace

Time now() {
    return std::time(nullptr);
}

std::string Report::text() const {
    return fmt::format(
        "{}\nnode {}\nhardware {}\nhealth {}\nhealth_detail {}\ndrift {}\ndrift_detail {}\nmacs "
        "{}\n",
        report_header, node, hardware.text(), health, detail_from(health_detail),
        drift ? std::to_string(*drift) : "", detail_from(drift_detail), macs);
}

Report Report::parse(std::string_view text) {
    const auto lines = split(text, '\n');
    if (lines.front() != report_header) {
        throw UsageError{fmt::format("the report is not in the format {}", report_header)};
    }
    Attributes values;
    for (const std::string_view line : lines) {
        if (const auto space = line.find(' '); space != std::string_view::npos) {
            values[std::string{line.substr(0, space)}] = detail_from(line.substr(space + 1));
        }
    }
    Report report{values["node"],
                  Hardware::parse(values["hardware"]),
                  values["health"],
                  values["health_detail"],
                  parse_integer<std::uint32_t>(values["drift"]),
                  values["drift_detail"],
                  values["macs"]};
    if (is_unwell(report.health) && report.health != "failed" && report.health != "unknown") {
        throw UsageError{"the report has the health " + quote(report.health)};
    }
    return report;
}

void record_network_boot(Database& database, const Node& node, const std::string& firmware,
                         std::chrono::seconds window) {
    Transaction transaction{database, Transaction::Kind::quick};
    database.run("DELETE FROM secrets_given WHERE node = ?", node.id);
    // Any user of a node that boots an image can make this call, so there the first answer stands.
    if (firmware == "bios" || firmware == "uefi") {
        database.run("UPDATE nodes SET firmware = ? WHERE id = ? AND (? OR firmware = '')",
                     firmware, node.id, std::int64_t{node.boot == "image" ? 0 : 1});
    }
    enter_phase(database, node, "booting", now() + window.count(),
                node.boot == "image" ? "booting its image" : "booting the installer");
    transaction.commit();
}

bool record_installation_start(Database& database, const Node& node) {
    Transaction transaction{database};
    // The installer asks again if it has missed the answer.
    if (database.run("UPDATE nodes SET boot = 'disk' WHERE id = ? AND window_end > ? AND "
                     "(boot = 'install' OR phase = 'installing')",
                     node.id, now()) == 0) {
        return false;
    }
    enter_phase(database, node, "installing", node.state.window, "the installation began");
    transaction.commit();
    return true;
}

void record_installation_end(Database& database, const Node& node, bool succeeded) {
    Transaction transaction{database};
    enter_phase(database, node, succeeded ? "installed" : "failed", 0,
                succeeded ? "the installation ended" : "the installation or boot failed");
    transaction.commit();
}

bool take_once(Database& database, const Node& node, const std::string& name) {
    Transaction transaction{database};
    const bool is_due = database.run(
                            "INSERT OR IGNORE INTO secrets_given SELECT id, ? FROM nodes "
                            "WHERE id = ? AND window_end > ?",
                            name, node.id, now()) == 1;
    transaction.commit();
    return is_due;
}

bool record_report(Database& database, const Node& node, const Report& report) {
    const NodeState& before = node.state;
    const bool learns = !node.hardware.is_known() && !is_unwell(report.health);
    Transaction transaction{database,
                            learns ? Transaction::Kind::durable : Transaction::Kind::quick};
    if (before.phase != "up") {
        enter_phase(database, node, "up", 0, "up");
    }
    if (learns) {
        const Hardware& parts = report.hardware;
        database.run(
            "UPDATE nodes SET sockets = ?, cores = ?, threads = ?, memory_mb = ? WHERE id = ?",
            parts.sockets, parts.cores, parts.threads, parts.memory_mb, node.id);
        add_event(database, node, "hardware", parts.slurm_keys());
    } else if (node.hardware.is_known() && node.hardware.differs_from(report.hardware)) {
        add_event(database, node, "hardware",
                  fmt::format("it has {}, but slurm.conf keeps {}", report.hardware.slurm_keys(),
                              node.hardware.slurm_keys()));
    }
    if (!report.health.empty() && report.health != before.health) {
        add_event(
            database, node, "health",
            report.health == "healthy" ? "healthy" : report.health + ": " + report.health_detail);
    }
    if (report.drift && (*report.drift > 0 || before.drift > 0)) {
        add_event(database, node, "drift",
                  *report.drift == 0 ? "in sync" : "drifted: " + report.drift_detail);
    }
    database.run(
        "UPDATE nodes SET reported = ?, health = ?, health_detail = ?, drift = ?, "
        "drift_detail = ? WHERE id = ?",
        now(), report.health, report.health_detail, report.drift, report.drift_detail, node.id);
    transaction.commit();
    return learns;
}

void record_reinstall(Database& database, const Node& node, const std::string& boot, Time cycled) {
    Transaction transaction{database};
    database.run("UPDATE nodes SET boot = ?, cycled = ?, window_end = 0 WHERE id = ?", boot, cycled,
                 node.id);
    transaction.commit();
}

std::vector<Event> events_of(Database& database, const Node& node) {
    return events_from(
        database.select("SELECT ?, time, kind, text FROM events WHERE node = ? ORDER BY id DESC",
                        node.name, node.id));
}

std::vector<Event> latest_events(Database& database, const std::string& kind, int count) {
    return events_from(
        database.select("SELECT name, time, kind, text FROM events JOIN nodes ON nodes.id = node "
                        "WHERE kind = ? ORDER BY events.id DESC LIMIT ?",
                        kind, count));
}

}  // namespace cairn::inventory
