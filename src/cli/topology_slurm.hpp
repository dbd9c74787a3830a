// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of cairn topology that ask Slurm.
#pragma once

#include <string>

namespace cairn::cli {

/// A host list. Throws an Error if the job has no nodes.
std::string nodes_of_job(const std::string& job);

/// Prints how many switches `job` spans, or each running job if it is empty.
void print_spans(const std::string& job, bool json);

}  // namespace cairn::cli
