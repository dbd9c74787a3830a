// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a modulefile's programs from stalling a listing. The interpreters start and await them in
// ways of their own, so a timer ends them from outside.
#pragma once

#include <chrono>

namespace cairn::modules {

/// Unless the watch is on already: from `limit` on, kills this process's descendants.
void end_children_after(std::chrono::seconds limit);

/// Returns whether any was killed.
bool stop_watching_children();

}  // namespace cairn::modules
