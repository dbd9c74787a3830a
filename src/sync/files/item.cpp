// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/files/item.hpp"

#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/text.hpp"
#include "sync/config/desired.hpp"

namespace cairn::sync {

Item item_of(const struct stat& status) {
    using Type = Item::Type;
    return {S_ISREG(status.st_mode)   ? Type::file
            : S_ISLNK(status.st_mode) ? Type::link
            : S_ISDIR(status.st_mode) ? Type::folder
                                      : Type::other,
            status.st_mode & 07777, status.st_uid, status.st_gid};
}

std::string read_content(int file, const struct stat& status, std::string_view name) {
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > largest_file) {
        throw Error{fmt::format("{} is larger than {} MiB", name, largest_file >> 20)};
    }
    std::string content(size + 1, '\0');
    content.resize(static_cast<std::size_t>(check_system(
        TEMP_FAILURE_RETRY(::read(file, content.data(), content.size())), "cannot read", name)));
    if (content.size() != size) {
        content += read_all(file, name, largest_file);
    }
    return content;
}

std::map<std::string, std::string> read_extended(int file, std::string_view name) {
    std::map<std::string, std::string> extended;
    const ssize_t size = ::flistxattr(file, nullptr, 0);
    if (size == 0 || (size < 0 && errno == ENOTSUP)) {
        return extended;
    }
    const auto fetch = [&](auto&& call) {
        std::string data(XATTR_SIZE_MAX, '\0');
        data.resize(static_cast<std::size_t>(
            check_system(call(data), "cannot read the extended attributes of", name)));
        return data;
    };
    const std::string keys =
        fetch([&](std::string& data) { return ::flistxattr(file, data.data(), data.size()); });
    for (const std::string_view listed : split(keys, '\0')) {
        // IMA and EVM vouch for the old content.
        if (const std::string key{listed};
            !key.empty() && key != "security.ima" && key != "security.evm") {
            extended[key] = fetch([&](std::string& data) {
                return ::fgetxattr(file, key.c_str(), data.data(), data.size());
            });
        }
    }
    return extended;
}

void give_attributes(int file, const Item& item, std::string_view name) {
    // In this order, since a new owner drops capabilities and set-id bits, and an ACL sets the
    // mode.
    check_system(::fchown(file, item.owner, item.group), "cannot set the owner of", name);
    const auto present = read_extended(file, name);
    for (const auto& [key, value] : item.extended) {
        if (const auto found = present.find(key);
            found == present.end() || found->second != value) {
            check_system(::fsetxattr(file, key.c_str(), value.data(), value.size(), 0),
                         fmt::format("cannot keep the attribute {} of", key), name);
        }
    }
    check_system(::fchmod(file, item.mode), "cannot set the mode of", name);
}

std::string describe_attributes(const Item& before, const Item& after) {
    Words parts;
    if (before.mode != after.mode) {
        parts.push_back(fmt::format("mode {:04o} -> {:04o}", before.mode, after.mode));
    }
    if (before.owner != after.owner || before.group != after.group) {
        parts.push_back(fmt::format("owner {}:{} -> {}:{}", before.owner, before.group, after.owner,
                                    after.group));
    }
    return join(parts, ", ");
}

}  // namespace cairn::sync
