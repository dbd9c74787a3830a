// SPDX-License-Identifier: GPL-2.0-or-later
// A picture of a machine, its ordering and a job.
#pragma once

#include <string>

#include "placement/chooser.hpp"
#include "placement/layout.hpp"

namespace cairn::placement {

/// An SVG document with a panel for each plane across the shortest axis. Every host must have
/// coordinates. `job` and `busy` are positions among the hosts, and rise.
std::string draw(const Layout& layout, const Places& job, const Places& busy);

}  // namespace cairn::placement
