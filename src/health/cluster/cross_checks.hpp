// SPDX-License-Identifier: GPL-2.0-or-later
// Runs one check across nodes.
#pragma once

#include "health/cluster/blame.hpp"
#include "health/cluster/launcher.hpp"

namespace cairn::health {

struct Party {
    /// As the launcher knows them.
    Words nodes;
    /// What each calls itself.
    Words own_names;
};

/// What the MPI probe printed, which should be as many numbers as `figures`.
Trial read_probe_output(const ProcessResult& result, std::size_t figures);

/// A verdict for each node. Throws if the check cannot be made at all.
std::vector<Verdict> run_cross_check(const CrossCheck& check, const Party& party,
                                     const Launcher& launcher, const MpiSettings& mpi);

}  // namespace cairn::health
