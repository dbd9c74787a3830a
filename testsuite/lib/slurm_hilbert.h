// SPDX-License-Identifier: GPL-2.0-or-later
// Goes in front of Slurm's Hilbert code, which refuses to work in a build for one dimension.
#pragma once

#include <slurm/slurm.h>

#include "plugins/slurm/config.h"

#undef SYSTEM_DIMENSIONS
#define SYSTEM_DIMENSIONS 3
