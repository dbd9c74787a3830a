// SPDX-License-Identifier: GPL-2.0-or-later
// Space-filling curves through a machine.
#pragma once

#include <cstdint>

#include "placement/geometry.hpp"

namespace cairn::placement {

/// The place of a point on the Hilbert curve through a cube of 2^bits a side. With 5 bits, it is
/// the rank that Slurm's topology/3d_torus gives.
std::uint32_t hilbert_rank(Point point, int bits);

/// Sorts the nodes as Slurm would, with more bits only where Slurm would give up.
void sort_along_hilbert(Geometry& geometry);

/// Sorts the nodes along a curve that is cut to the machine's own shape. In a box of any size,
/// each step is one hop; around holes, the curve is rerouted to shorten its jumps.
void sort_along_curve(Geometry& geometry);

}  // namespace cairn::placement
