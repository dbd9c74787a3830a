// SPDX-License-Identifier: GPL-2.0-or-later
// Nodes from a spreadsheet, and to one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inventory/inventory.hpp"

namespace cairn::inventory {

struct ImportOptions {
    /// A row may change a node that exists.
    bool update = false;
    /// Headings of columns to pass over.
    Words ignored;
};

struct Imported {
    Words added;
    Words changed;
};

/// Throws a UsageError that names the lines of up to 20 faults. The caller then rolls back.
Imported import_sheet(Inventory& inventory, std::string_view bytes, const std::string& file,
                      const ImportOptions& options);

/// CSV that import_sheet reads.
std::string format_sheet(const std::vector<Node>& nodes);

}  // namespace cairn::inventory
