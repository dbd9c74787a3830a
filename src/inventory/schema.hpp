// SPDX-License-Identifier: GPL-2.0-or-later
// Opens the cluster database, and owns its schema. doc/inventory.md specifies version 1.
#pragma once

#include <string>

#include "inventory/sqlite.hpp"

namespace cairn::inventory {

enum class Access {
    read,
    /// For changes that are never committed.
    rehearse,
    write,
};

/// Only `write` makes the file. For the others, one that is absent reads as empty.
Database open_database(const std::string& path, Access access);

}  // namespace cairn::inventory
