// SPDX-License-Identifier: GPL-2.0-or-later
// Replaces a folder that others may be reading.
#pragma once

#include <fcntl.h>

#include <cstdio>
#include <string>

#include "common/error.hpp"
#include "common/paths.hpp"

namespace cairn::provision {

/// A reader sees the old `target` or the new one. Afterwards the old one is at or beside `fresh`.
inline void swap_into_place(const std::string& fresh, const std::string& target) {
    if (!exists(target)) {
        move_into_place(fresh, target);
    } else if (::renameat2(AT_FDCWD, fresh.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) !=
               0) {
        // NFS cannot exchange, and so has no folder for a moment.
        check_system(errno == EINVAL ? 0 : -1, "cannot replace", target);
        move_into_place(target, fresh + ".old");
        move_into_place(fresh, target);
    }
}

}  // namespace cairn::provision
