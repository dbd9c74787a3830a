// SPDX-License-Identifier: GPL-2.0-or-later
// Where sync meets Slurm: the node's jobs, reboots, and the prolog, epilog and periodic check.
#pragma once

#include "sync/run.hpp"

namespace cairn::cli {

sync::BatchSystem slurm_batch_system(const sync::Request& request);

/// `part` is "files", which comes before the health checks, or "rest". Tells standard error and
/// syslog what happened.
int sync_in_hook(const std::string& occasion, const std::string& part);

}  // namespace cairn::cli
