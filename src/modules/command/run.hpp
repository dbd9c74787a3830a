// SPDX-License-Identifier: GPL-2.0-or-later
// One whole command: from its options to the changes for the caller's shell.
#pragma once

#include <string>
#include <vector>

#include "modules/command/subcommands.hpp"
#include "modules/usage/record.hpp"

namespace cairn::modules {

struct Outcome {
    /// If the command failed, only __LMOD_LAST_ERROR.
    Changes changes;
    std::string listing;
    int status = 0;
    /// To record.
    Occasion occasion = Occasion::load;
    std::vector<Use> uses;
};

/// `words` follow "module", or "ml" if `is_ml`. A failure is told through the session, and gives
/// status 1.
Outcome run_command(Session& session, const std::vector<std::string>& words, bool is_ml);

}  // namespace cairn::modules
