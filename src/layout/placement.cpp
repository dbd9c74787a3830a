// SPDX-License-Identifier: GPL-2.0-or-later
#include "layout/placement.hpp"

#include <algorithm>
#include <string>

namespace cairn::aprun {
namespace {

using Lack = DoesNotFit::Lack;

std::string word_for(Lack lack) {
    if (lack == Lack::nodes) {
        return "node-count";
    }
    return lack == Lack::cpus ? "CPUs" : "resources";
}

/// Places one program, and takes what it uses out of `slots`.
void place_program(std::size_t program, const Shape& shape, std::vector<Slot>& slots,
                   Sharing sharing, std::vector<Run>& runs) {
    std::vector<Nid> allowed = shape.nids.value_or(std::vector<Nid>{});
    std::sort(allowed.begin(), allowed.end());
    std::uint32_t left = shape.width;
    Lack lack = Lack::nodes;
    for (auto slot = slots.begin(); slot != slots.end() && left > 0; ++slot) {
        if (slot->cpus == 0 ||
            (shape.nids && !std::binary_search(allowed.begin(), allowed.end(), slot->nid))) {
            continue;
        }
        const std::uint32_t room = capacity(shape, *slot);
        const std::uint32_t count =
            std::min(left, shape.per_node > 0 ? shape.per_node : std::max(room, 1U));
        if (count > room) {
            lack = count > slot->cpus / shape.depth ? Lack::cpus : Lack::memory;
            continue;
        }
        runs.push_back({program, slot->nid, count, shape.depth});
        left -= count;
        slot->cpus = sharing == Sharing::never ? 0 : slot->cpus - count * shape.depth;
        slot->memory_mb -= std::uint64_t{count} * shape.memory_mb;
    }
    if (left > 0) {
        throw DoesNotFit{lack};
    }
}

}  // namespace

DoesNotFit::DoesNotFit(Lack lack) : Error{"claim exceeds reservation's " + word_for(lack)} {}

std::uint32_t capacity(const Shape& shape, const Slot& slot) {
    const std::uint64_t by_cpus = slot.cpus / shape.depth;
    return static_cast<std::uint32_t>(
        shape.memory_mb == 0 ? by_cpus : std::min(by_cpus, slot.memory_mb / shape.memory_mb));
}

std::vector<Run> place(const std::vector<Shape>& shapes, std::vector<Slot> slots, Sharing sharing) {
    std::vector<Run> runs;
    // Programs that name their nodes choose first, or the others might take those nodes.
    for (const bool named : {true, false}) {
        for (std::size_t program = 0; program < shapes.size(); ++program) {
            if (shapes[program].nids.has_value() == named) {
                place_program(program, shapes[program], slots, sharing, runs);
            }
        }
    }
    std::stable_sort(runs.begin(), runs.end(),
                     [](const Run& a, const Run& b) { return a.program < b.program; });
    return runs;
}

}  // namespace cairn::aprun
