// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn {

bool try_lock(int file, std::string_view name, bool shared) {
    const int result = ::flock(file, (shared ? LOCK_SH : LOCK_EX) | LOCK_NB);
    check_system(result < 0 && errno != EWOULDBLOCK ? -1 : 0, "cannot lock", name);
    return result == 0;
}

UniqueFd lock_file(const std::string& path, std::chrono::milliseconds patience) {
    UniqueFd file = open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    if (!wait_until(Deadline{patience}, [&] { return try_lock(file.get(), path); })) {
        throw Error{fmt::format("another command still holds {} after {}", path,
                                format_duration(patience))};
    }
    return file;
}

}  // namespace cairn
