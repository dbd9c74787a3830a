// SPDX-License-Identifier: GPL-2.0-or-later
// ~/.chos, in which a user names their own default.
#pragma once

#include <sys/types.h>

#include <string>

#include "chos/site.hpp"

namespace cairn::chos {

/// The first line that is neither empty nor a comment, or "".
std::string name_in_user_file(std::string_view text, const std::string& path);

/// The name in a file such as ~/.chos, or "" if there is no such file. It is read with the user's
/// rights and under the site's deadline.
std::string read_user_file(const Site& site, const std::string& path, uid_t user, gid_t group);

/// The user's home by the host's accounts, or "".
std::string home_of(uid_t user);

/// Reads the ~/.chos of the user who runs this process.
std::string read_own_file(const Site& site);

}  // namespace cairn::chos
