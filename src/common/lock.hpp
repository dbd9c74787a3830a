// SPDX-License-Identifier: GPL-2.0-or-later
// A lock between processes.
#pragma once

#include <chrono>
#include <string>

#include "common/file.hpp"

namespace cairn {

/// Takes an open file alone, or shares it with other sharers. False if another holds it.
bool try_lock(int file, std::string_view name, bool shared = false);

/// Makes the file if need be, and holds it alone until the descriptor is closed. Throws an Error if
/// another still does after `patience`.
UniqueFd lock_file(const std::string& path, std::chrono::milliseconds patience);

}  // namespace cairn
