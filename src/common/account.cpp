// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/account.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "common/error.hpp"

namespace cairn {

std::optional<std::string> name_of_user(uid_t user) {
    const passwd* const entry = ::getpwuid(user);
    return entry != nullptr ? std::optional<std::string>{entry->pw_name} : std::nullopt;
}

std::string user_label(uid_t user) {
    return name_of_user(user).value_or(fmt::format("uid {}", user));
}

void become(uid_t user, gid_t group) {
    if (::geteuid() != 0 && ::geteuid() == user) {
        return;
    }
    const passwd* const entry = ::getpwuid(user);
    const char* const action = "cannot take the user's rights";
    check_system(entry != nullptr ? ::initgroups(entry->pw_name, group) : ::setgroups(0, nullptr),
                 action);
    check_system(::setresgid(group, group, group), action);
    check_system(::setresuid(user, user, user), action);
}

}  // namespace cairn
