// SPDX-License-Identifier: GPL-2.0-or-later
// Users' names and rights.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace cairn {

std::optional<std::string> name_of_user(uid_t user);

/// The user's name, or "uid 1234".
std::string user_label(uid_t user);

/// Gives up root for good, for the user's rights with all their groups. Does nothing in a process
/// that is that user already and not root.
void become(uid_t user, gid_t group);

}  // namespace cairn
