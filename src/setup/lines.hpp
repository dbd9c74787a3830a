// SPDX-License-Identifier: GPL-2.0-or-later
// Faults in the lines of plugstack.conf and of PAM's files that name Cairn's plugins.
#pragma once
#include <string>
#include <vector>

#include "setup/site.hpp"

namespace cairn::setup {

struct LineFault {
    std::string message;
    std::string remedy;
};

std::vector<LineFault> plugstack_faults(const Site& site);
std::vector<LineFault> pam_faults(const Site& site);

}  // namespace cairn::setup
