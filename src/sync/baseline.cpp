// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/baseline.hpp"

#include <array>
#include <chrono>

#include "sync/lines.hpp"

namespace cairn::sync {

std::uint64_t stamp_of(const struct stat& status, std::uint64_t seed) {
    using namespace std::chrono;
    const auto since_1970 = [](const timespec& time) {
        return static_cast<std::uint64_t>(time.tv_sec) * std::nano::den +
               static_cast<std::uint64_t>(time.tv_nsec);
    };
    // Lustre keeps whole seconds.
    const nanoseconds grain = status.st_ctim.tv_nsec == 0 ? 3s : time_grain;
    const nanoseconds old_enough = system_clock::now().time_since_epoch() - grain;
    if (since_1970(status.st_ctim) > static_cast<std::uint64_t>(old_enough.count())) {
        return 0;
    }
    const std::array<std::uint64_t, 6> facts{seed,
                                             status.st_dev,
                                             status.st_ino,
                                             static_cast<std::uint64_t>(status.st_size),
                                             since_1970(status.st_mtim),
                                             since_1970(status.st_ctim)};
    return fingerprint({reinterpret_cast<const char*>(facts.data()), sizeof facts});
}

}  // namespace cairn::sync
