// SPDX-License-Identifier: GPL-2.0-or-later
// What this process is told by its environment and its host.
#pragma once
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <string>

#include "common/error.hpp"

namespace cairn {

/// `otherwise` if the variable is unset or empty.
inline std::string environment_value(const char* name, const std::string& otherwise = {}) {
    const char* const value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : otherwise;
}

inline std::string own_host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    check_system(::gethostname(name.data(), name.size() - 1), "cannot read the host name");
    return name.data();
}

}  // namespace cairn
