// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/server/served_tree.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/text.hpp"

namespace cairn::provision {

UniqueFd open_served(const std::string& root, std::string_view path) {
    UniqueFd place{::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    const auto parts = split(path, '/');
    for (const std::string_view& part : parts) {
        const bool is_last = &part == &parts.back();
        if (part.empty() && !is_last) {
            continue;
        }
        // A device is not even opened.
        const std::string name{part};
        struct stat status {};
        const auto is_public = [&] {
            return is_last ? S_ISREG(status.st_mode) && (status.st_mode & S_IROTH) != 0
                           : S_ISDIR(status.st_mode) && (status.st_mode & S_IXOTH) != 0;
        };
        if (!place || name.starts_with('.') ||
            ::fstatat(place.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !is_public()) {
            return {};
        }
        place.reset(::openat(place.get(), name.c_str(),
                             O_NOFOLLOW | O_CLOEXEC | (is_last ? O_RDONLY | O_NONBLOCK : O_PATH)));
        if (!place || ::fstat(place.get(), &status) != 0 || !is_public()) {
            return {};
        }
    }
    // libmicrohttpd wants a descriptor that blocks.
    ::fcntl(place.get(), F_SETFL, 0);
    return place;
}

}  // namespace cairn::provision
