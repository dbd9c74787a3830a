// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/schema.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/lock.hpp"
#include "common/paths.hpp"

namespace cairn::inventory {
namespace {

/// "Cair"
constexpr std::int64_t application_id = 0x43616972;
constexpr std::int64_t schema_version = 1;

constexpr const char* schema = R"(
CREATE TABLE memberships (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    appliance TEXT NOT NULL COLLATE NOCASE);
CREATE TABLE nodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    rack INTEGER,
    rank INTEGER,
    mac TEXT UNIQUE,
    ip TEXT UNIQUE,
    appliance TEXT NOT NULL COLLATE NOCASE,
    membership INTEGER NOT NULL REFERENCES memberships,
    boot TEXT NOT NULL CHECK (boot IN ('disk', 'install', 'image')),
    sockets INTEGER NOT NULL DEFAULT 0,
    cores INTEGER NOT NULL DEFAULT 0,
    threads INTEGER NOT NULL DEFAULT 0,
    memory_mb INTEGER NOT NULL DEFAULT 0,
    phase TEXT NOT NULL DEFAULT 'new',
    since INTEGER NOT NULL DEFAULT 0,
    window_end INTEGER NOT NULL DEFAULT 0,
    firmware TEXT NOT NULL DEFAULT '',
    reported INTEGER NOT NULL DEFAULT 0,
    health TEXT NOT NULL DEFAULT '',
    health_detail TEXT NOT NULL DEFAULT '',
    drift INTEGER,
    drift_detail TEXT NOT NULL DEFAULT '',
    cycled INTEGER NOT NULL DEFAULT 0);
CREATE INDEX nodes_by_membership ON nodes (membership);
CREATE TABLE addresses (
    node INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    network TEXT NOT NULL,
    ip TEXT NOT NULL UNIQUE,
    hostname TEXT NOT NULL UNIQUE COLLATE NOCASE,
    PRIMARY KEY (node, network)) WITHOUT ROWID;
CREATE TABLE shared_attributes (
    appliance TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (appliance, name)) WITHOUT ROWID;
CREATE TABLE node_attributes (
    node INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (node, name)) WITHOUT ROWID;
CREATE VIEW attributes (node, name, value) AS
    SELECT node, name, value FROM node_attributes
    UNION ALL
    SELECT n.id, s.name, s.value FROM nodes n, shared_attributes s
    WHERE s.appliance IN (n.appliance, '')
      AND NOT EXISTS (SELECT 1 FROM node_attributes WHERE node = n.id AND name = s.name)
      AND (s.appliance != '' OR NOT EXISTS (
          SELECT 1 FROM shared_attributes WHERE appliance = n.appliance AND name = s.name));
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    node INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL);
CREATE INDEX events_by_node ON events (node, kind);
CREATE TABLE secrets_given (
    node INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    name TEXT NOT NULL,
    PRIMARY KEY (node, name)) WITHOUT ROWID;
CREATE TABLE rolls (
    position INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    enabled INTEGER NOT NULL);
)";

void write_schema(Database& database) {
    Transaction transaction{database};
    database.script(schema);
    database.script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                application_id, schema_version)
                        .c_str());
    transaction.commit();
}

/// Aside, so that nobody sees a database without its tables.
void create(const std::string& path) {
    // dnsmasq reads its files there after it has given up root.
    make_folders(parent_folder(path), 0755);
    const UniqueFd lock = lock_file(path + ".lock", std::chrono::seconds{30});
    if (exists(path)) {
        return;
    }
    const WorkFolder work{path + "."};
    const std::string fresh = path_in(work.path(), "new");
    // Attributes may hold a password's hash.
    open_file(fresh, O_WRONLY | O_CREAT, 0600);
    {
        Database database{fresh, true};
        write_schema(database);
        database.script("PRAGMA journal_mode = WAL");
    }
    move_into_place(fresh, path);
}

std::int64_t pragma(Database& database, const char* sql) {
    Rows rows = database.select(sql);
    return rows.next() ? rows.number(0) : 0;
}

}  // namespace

Database open_database(const std::string& path, Access access) {
    if (access == Access::write && !exists(path)) {
        create(path);
    }
    const bool is_there = exists(path);
    Database database{is_there ? path : ":memory:", access != Access::read || !is_there};
    if (!is_there) {
        write_schema(database);
    }
    if (pragma(database, "PRAGMA application_id") != application_id) {
        throw Error{path + " is not an inventory of Cairn's"};
    }
    if (const auto version = pragma(database, "PRAGMA user_version"); version != schema_version) {
        throw Error{fmt::format("{} has the schema version {}, and this Cairn reads only {}", path,
                                version, schema_version)};
    }
    database.script("PRAGMA foreign_keys = ON");
    return database;
}

}  // namespace cairn::inventory
