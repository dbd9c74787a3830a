// SPDX-License-Identifier: GPL-2.0-or-later
// Which processing elements (PEs) go on which nodes, by ALPS's rules: fill each node in turn.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/error.hpp"
#include "common/node_ids.hpp"

namespace cairn::aprun {

/// What one program asks for.
struct Shape {
    /// PEs in all; at least 1.
    std::uint32_t width = 1;
    /// PEs on each node but the last; 0 for as many as fit.
    std::uint32_t per_node = 0;
    /// CPUs for each PE; at least 1.
    std::uint32_t depth = 1;
    /// For each PE; 0 for no demand.
    std::uint32_t memory_mb = 0;
    /// The nodes that it may use, in any order.
    std::optional<std::vector<Nid>> nids;
};

/// What one node offers.
struct Slot {
    Nid nid = 0;
    std::uint32_t cpus = 0;
    std::uint64_t memory_mb = 0;
};

/// PEs of one program on one node. PEs are numbered through a list of these.
struct Run {
    std::size_t program = 0;
    Nid nid = 0;
    std::uint32_t count = 0;
    std::uint32_t depth = 1;

    bool operator==(const Run&) const = default;
};

/// "claim exceeds reservation's node-count", as ALPS words it.
class DoesNotFit : public Error {
  public:
    enum class Lack { nodes, cpus, memory };
    explicit DoesNotFit(Lack lack);
};

/// ALPS never puts two programs on one node.
enum class Sharing { never, allowed };

/// How many PEs of this shape the node could hold, whatever its width and per_node.
std::uint32_t capacity(const Shape& shape, const Slot& slot);

/// Uses the slots in the order given. The runs come in program order. Throws DoesNotFit.
std::vector<Run> place(const std::vector<Shape>& shapes, std::vector<Slot> slots,
                       Sharing sharing = Sharing::never);

}  // namespace cairn::aprun
