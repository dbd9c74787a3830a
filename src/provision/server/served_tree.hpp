// SPDX-License-Identifier: GPL-2.0-or-later
// Opens what a URL names, and nothing outside its tree.
#pragma once

#include <string>
#include <string_view>

#include "common/file.hpp"

namespace cairn::provision {

/// No descriptor unless `path` is a plain file below `root` that every user may read, with no
/// symbolic link and no name that starts with a dot on the way.
UniqueFd open_served(const std::string& root, std::string_view path);

}  // namespace cairn::provision
