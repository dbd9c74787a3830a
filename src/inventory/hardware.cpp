// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/hardware.hpp"

#include <fmt/core.h>
#include <hwloc.h>

#include <algorithm>
#include <memory>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::inventory {

Hardware Hardware::probe() {
    hwloc_topology_t raw = nullptr;
    check_system(hwloc_topology_init(&raw), "cannot start hwloc");
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology{
        raw, hwloc_topology_destroy};
    // The whole machine, whatever cgroup the caller is in.
    hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    check_system(hwloc_topology_load(raw), "hwloc cannot read the hardware");
    const int threads = hwloc_get_nbobjs_by_type(raw, HWLOC_OBJ_PU);
    const int cores = hwloc_get_nbobjs_by_type(raw, HWLOC_OBJ_CORE);
    return {std::max(hwloc_get_nbobjs_by_type(raw, HWLOC_OBJ_PACKAGE), 1),
            cores > 0 ? cores : threads, threads,
            static_cast<std::int64_t>(hwloc_get_root_obj(raw)->total_memory >> 20U)};
}

Hardware Hardware::parse(std::string_view text) {
    std::vector<std::int64_t> numbers;
    for (const std::string_view part : split(text, ':')) {
        numbers.push_back(parse_integer<std::int32_t>(part).value_or(0));
    }
    if (numbers.size() != 4 || numbers[0] < 1 || numbers[1] < numbers[0] ||
        numbers[2] < numbers[1] || numbers[2] > 65533 || numbers[3] < 1) {
        throw UsageError{quote(text) +
                         " is not SOCKETS:CORES:THREADS:MB, each for the whole node, "
                         "such as 2:64:128:515000"};
    }
    return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::string Hardware::text() const {
    return is_known() ? fmt::format("{}:{}:{}:{}", sockets, cores, threads, memory_mb) : "";
}

std::int64_t Hardware::promised_mb() const {
    const std::int64_t less = std::max<std::int64_t>(memory_mb * 98 / 100, 1);
    return less < 256 ? less : less / 256 * 256;
}

std::string Hardware::slurm_keys() const {
    const bool is_even = cores % sockets == 0 && threads % cores == 0;
    return fmt::format("{} RealMemory={}",
                       is_even ? fmt::format("Sockets={} CoresPerSocket={} ThreadsPerCore={}",
                                             sockets, cores / sockets, threads / cores)
                               : fmt::format("CPUs={}", threads),
                       promised_mb());
}

bool Hardware::differs_from(const Hardware& now) const {
    return now.sockets != sockets || now.cores != cores || now.threads != threads ||
           now.memory_mb < promised_mb() || memory_mb < now.promised_mb();
}

}  // namespace cairn::inventory
