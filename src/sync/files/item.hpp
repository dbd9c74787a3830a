// SPDX-License-Identifier: GPL-2.0-or-later
// What lies at a path.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>

namespace cairn::sync {

struct Item {
    /// The journal stores these letters.
    enum class Type : char { absent = '-', file = 'f', link = 'l', folder = 'd', other = 'o' };
    Type type = Type::absent;
    mode_t mode = 0;
    uid_t owner = 0;
    gid_t group = 0;
    /// A file's bytes, or a link's target.
    std::string content;
    std::map<std::string, std::string> extended;
    /// See stamp_of().
    std::uint64_t stamp = 0;

    [[nodiscard]] bool exists() const { return type != Type::absent; }
    [[nodiscard]] bool has_attributes_of(const Item& other) const {
        return mode == other.mode && owner == other.owner && group == other.group;
    }
    /// Extended attributes do not count.
    [[nodiscard]] bool is_like(const Item& other) const {
        return type == other.type && has_attributes_of(other) && content == other.content;
    }
};

/// Without its content.
Item item_of(const struct stat& status);

/// Reads a plain file, in one call if it has not grown. Throws an Error if it is too large.
std::string read_content(int file, const struct stat& status, std::string_view name);

/// Those that a new version of the file is to keep.
std::map<std::string, std::string> read_extended(int file, std::string_view name);

/// Gives an open file the item's owner, extended attributes and mode.
void give_attributes(int file, const Item& item, std::string_view name);

/// "mode 0644 -> 0600, owner 0:0 -> 0:4"; empty if they are the same.
std::string describe_attributes(const Item& before, const Item& after);

}  // namespace cairn::sync
