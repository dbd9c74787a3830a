// SPDX-License-Identifier: GPL-2.0-or-later
// Notes which modules the caller uses, where [modules] in cairn.conf asks for it.
#pragma once

#include <string>
#include <vector>

namespace cairn::modules {

struct Use {
    std::string full_name;
    std::string file;
    /// Asked for by the user, and not by another modulefile.
    bool direct = true;
};

enum class Occasion { load, logout, job };

/// Prints nothing and reports no failure. A child process does the writing, so the caller must have
/// one thread. Only for a job is the child awaited, briefly, since Slurm would kill it with the
/// step.
void record_usage(Occasion occasion, const std::vector<Use>& uses) noexcept;

}  // namespace cairn::modules
