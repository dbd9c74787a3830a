// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/manifest.hpp"

#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/stat.h>

#include <algorithm>
#include <limits>

#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::image {
namespace {

void require(bool holds, const Entry& entry, std::string_view otherwise) {
    if (!holds) {
        throw Error{fmt::format("{}: {}", quote(entry.path), otherwise)};
    }
}

bool is_text(std::string_view text, std::size_t longest) {
    return !text.empty() && text.size() <= longest && text.find('\0') == std::string_view::npos;
}

void check_path(const Entry& entry) {
    require(entry.path.size() <= longest_path, entry, "the path is longer than 4095 bytes");
    require(entry.path.starts_with('/'), entry, "the path does not start with a slash");
    if (entry.path == "/") {
        require(entry.kind == Kind::directory, entry, "the root is not a directory");
        return;
    }
    for (const std::string_view part : split(std::string_view{entry.path}.substr(1), '/')) {
        require(part != "." && part != "..", entry, R"(the path has a "." or ".." part)");
        require(is_text(part, NAME_MAX), entry,
                "a part of the path is empty, longer than 255 bytes or holds a NUL");
    }
}

void check_content(const Entry& entry) {
    const std::uint64_t size = entry.content.size;
    require(size <= std::numeric_limits<std::int64_t>::max(), entry, "the size is out of range");
    std::uint64_t earliest = 0;
    for (const Hole& hole : entry.content.holes) {
        require(hole.offset >= earliest && hole.offset < size && hole.length > 0 &&
                    hole.length <= size - hole.offset,
                entry, "the holes are out of order, or outside the file");
        earliest = hole.offset + hole.length + 1;
    }
}

/// Clears what the entry's kind has no use for, so that equal trees give equal manifests.
void normalize(Entry& entry) {
    if (entry.kind != Kind::file) {
        entry.content = {};
    }
    if (entry.kind == Kind::symlink) {
        entry.mode = 0777;
    } else {
        entry.target.clear();
    }
    if (!is_device(entry.kind)) {
        entry.device_major = entry.device_minor = 0;
    }
}

void renumber_links(std::vector<Entry>& entries) {
    std::map<std::uint64_t, std::size_t> firsts;
    for (std::size_t index = 0; index < entries.size(); ++index) {
        Entry& entry = entries[index];
        if (entry.link_group == 0) {
            continue;
        }
        const auto [group, is_new] = firsts.emplace(std::exchange(entry.link_group, 0), index);
        if (!is_new) {
            Entry& first = entries[group->second];
            first.link_group = entry.link_group = group->second + 1;
            Entry twin = entry;
            twin.path = first.path;
            require(twin == first, entry, "it differs from its hard link " + quote(first.path));
        }
    }
}

}  // namespace

std::uint32_t type_bits(Kind kind) {
    switch (kind) {
        case Kind::directory:
            return S_IFDIR;
        case Kind::file:
            return S_IFREG;
        case Kind::symlink:
            return S_IFLNK;
        case Kind::character_device:
            return S_IFCHR;
        case Kind::block_device:
            return S_IFBLK;
        case Kind::fifo:
            return S_IFIFO;
    }
    return 0;
}

std::optional<Kind> kind_of_mode(std::uint32_t mode) {
    for (const Kind kind : {Kind::file, Kind::directory, Kind::symlink, Kind::character_device,
                            Kind::block_device, Kind::fifo}) {
        if (type_bits(kind) == (mode & S_IFMT)) {
            return kind;
        }
    }
    return std::nullopt;
}

void check_entry(const Entry& entry) {
    // To chown it means "no change", which would leave a set-uid file with root as its owner.
    constexpr std::uint32_t no_id = std::numeric_limits<std::uint32_t>::max();
    require(type_bits(entry.kind) != 0, entry, "the type is unknown");
    check_path(entry);
    check_content(entry);
    require(entry.mode <= 07777, entry, "the mode is out of range");
    require(entry.uid != no_id && entry.gid != no_id, entry, "the owner is out of range");
    require(entry.mtime.nanoseconds < 1'000'000'000, entry, "the time is out of range");
    require(entry.device_major < 1U << 12 && entry.device_minor < 1U << 20, entry,
            "the device number is out of range");
    require(entry.kind != Kind::symlink || is_text(entry.target, longest_path), entry,
            "the link's target is empty, longer than 4095 bytes or holds a NUL");
    require(entry.kind != Kind::directory || entry.link_group == 0, entry,
            "a directory cannot be a hard link");
    for (const auto& [name, value] : entry.xattrs) {
        require(is_text(name, XATTR_NAME_MAX) && value.size() <= XATTR_SIZE_MAX, entry,
                "an extended attribute has a bad name, or is larger than 64 KiB");
    }
}

bool path_before(std::string_view left, std::string_view right) {
    const auto [l, r] = std::mismatch(left.begin(), left.end(), right.begin(), right.end());
    if (l == left.end() || r == right.end()) {
        return r != right.end();
    }
    const auto rank = [](char c) { return c == '/' ? -1 : static_cast<unsigned char>(c); };
    return rank(*l) < rank(*r);
}

Manifest::Manifest(std::vector<Entry> entries) : entries_{std::move(entries)} {
    if (entries_.size() > most_entries) {
        throw Error{fmt::format("the tree has more than {} entries", most_entries)};
    }
    const auto by_path = [](const Entry& a, const Entry& b) { return path_before(a.path, b.path); };
    if (!std::is_sorted(entries_.begin(), entries_.end(), by_path)) {
        std::sort(entries_.begin(), entries_.end(), by_path);
    }
    for (std::size_t index = 0; index < entries_.size(); ++index) {
        Entry& entry = entries_[index];
        normalize(entry);
        check_entry(entry);
        require(index == 0 || entry.path != entries_[index - 1].path, entry,
                "the path occurs twice");
        const Entry* const parent = find(parent_folder(entry.path));
        require(parent != nullptr && parent->kind == Kind::directory, entry,
                "the tree has no directory for it to lie in");
    }
    if (entries_.empty()) {
        throw Error{"the tree has no root directory"};
    }
    renumber_links(entries_);
}

const Entry* Manifest::find(std::string_view path) const {
    const auto found = std::partition_point(entries_.begin(), entries_.end(), [&](const Entry& e) {
        return path_before(e.path, path);
    });
    return found != entries_.end() && found->path == path ? &*found : nullptr;
}

const Entry* Manifest::resolve(std::string_view path) const {
    const Entry* current = &entries_.front();
    for (PathWalk walk{path}; !walk.done();) {
        const std::string part = walk.next();
        if (current->kind != Kind::directory) {
            return nullptr;
        }
        const Entry* const next =
            find(part == ".." ? parent_folder(current->path) : path_in(current->path, part));
        if (next == nullptr || (next->kind == Kind::symlink && !walk.follow(next->target))) {
            return nullptr;
        }
        if (next->kind != Kind::symlink) {
            current = next;
        } else if (next->target.starts_with('/')) {
            current = &entries_.front();
        }
    }
    return current;
}

const Entry& Manifest::first_name(const Entry& entry) const {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is one of entries_.
    return entry.link_group == 0 ? entry : entries_.at(entry.link_group - 1);
}

std::uint64_t Manifest::bytes() const {
    std::uint64_t sum = 0;
    for (const Entry& entry : entries_) {
        sum += &first_name(entry) == &entry ? entry.content.size : 0;
    }
    return sum;
}

}  // namespace cairn::image
