// SPDX-License-Identifier: GPL-2.0-or-later
// Local edits: showing them, and taking them into the configuration.
#pragma once

#include "sync/request.hpp"

namespace cairn::sync {

/// Reports, as text, how files differ from the configuration, and the edits that a run replaced.
/// `request.only` chooses the files.
void show_differences(const Request& request, Reporter& report);

/// Writes the edit of each file in `request.only` to its reference copy, or to one for this host.
void adopt_edits(const Request& request, bool for_this_host, Reporter& report);

}  // namespace cairn::sync
