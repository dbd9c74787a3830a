// SPDX-License-Identifier: GPL-2.0-or-later
// The lines that a site has to take out before the files of some parts go.
#pragma once

#include <vector>

#include "setup/edits.hpp"

namespace cairn::setup {

/// The lines by which Slurm or a login would fail if the files of the parts were gone. The prolog
/// and its like serve two parts, and count only with `all`; else the part's section stands for
/// them.
std::vector<Edit> lines_in_the_way(const Site& site, const std::vector<Part>& parts, bool all);

}  // namespace cairn::setup
