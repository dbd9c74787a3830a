// SPDX-License-Identifier: GPL-2.0-or-later
#include "chos/user_file.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chos/paths.h"
#include "common/account.hpp"
#include "common/file.hpp"
#include "common/isolation.hpp"
#include "common/text.hpp"

namespace cairn::chos {
namespace {

std::string first_name_in(const std::string& path) {
    constexpr std::size_t largest_file = 4096;
    // A home that is closed to its own user, as after a Kerberos ticket ends, holds no wish.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        return "";
    }
    if (!S_ISREG(status.st_mode)) {
        throw Error{"it is not a plain file"};
    }
    return name_in_user_file(read_file(path, largest_file), path);
}

}  // namespace

std::string name_in_user_file(std::string_view text, const std::string& path) {
    for (const std::string_view line : split_lines(text, path)) {
        if (const std::string_view name = without_comment(line); !name.empty()) {
            return std::string{name};
        }
    }
    return "";
}

std::string read_user_file(const Site& site, const std::string& path, uid_t user, gid_t group) {
    // With / for a home, or none, the path is that of Cairn's own folder.
    if (tidy_path(path) == CHOS_OWN_FOLDER) {
        return "";
    }
    const auto read = [&] {
        if (user != 0) {
            become(user, group);
        }
        return Records{first_name_in(path)};
    };
    return call_isolated("read " + quote(path), site.timeout, read).at(0);
}

std::string home_of(uid_t user) {
    const passwd* const account = ::getpwuid(user);
    return account == nullptr ? "" : account->pw_dir;
}

std::string read_own_file(const Site& site) {
    const char* const set = std::getenv("HOME");
    const std::string home = set != nullptr && *set == '/' ? set : home_of(::getuid());
    return read_user_file(site, home + "/.chos", ::getuid(), ::getgid());
}

}  // namespace cairn::chos
