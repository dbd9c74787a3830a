// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/export.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/cpio.hpp"
#include "image/squashfs.hpp"

namespace cairn::image {
namespace {

constexpr std::int64_t largest_32 = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint64_t notable_holes = 1 << 20;
/// mksquashfs goes through every block of a hole, at about 1 GB a second.
constexpr std::uint64_t slow_holes = 30'000'000'000;
/// From about here on, a legacy BIOS cannot load an initrd.
constexpr std::uint64_t large_initrd = 2'000'000'000;

/// With an ACL, a mode's group bits are the most that anyone named may do. Without the ACL they
/// would be the owning group's rights, so they shrink to what the ACL gives that group.
std::uint32_t mode_without_acl(std::uint32_t mode, std::string_view acl) {
    // <linux/posix_acl_xattr.h>: a 4-byte header, then a 16-bit tag, 16-bit rights and an id each.
    constexpr char owning_group = 0x04;
    for (std::size_t at = 4; at + 8 <= acl.size(); at += 8) {
        if (acl[at] == owning_group) {
            mode &= ~070U | (static_cast<unsigned char>(acl[at + 2]) & 7U) << 3;
        }
    }
    return mode;
}

bool can_hold_xattr(Format format, const Entry& entry, std::string_view name) {
    // mksquashfs takes none for the root, and reads a name only up to its first "=".
    return format == Format::squashfs && entry.path != "/" &&
           name.find('=') == std::string_view::npos &&
           (name.starts_with("user.") || name.starts_with("trusted.") ||
            name.starts_with("security."));
}

void provide_init(const Manifest& manifest, const std::string& chosen,
                  std::vector<Entry>& entries) {
    const bool has_own = manifest.find("/init") != nullptr;
    const std::string program = !chosen.empty() ? chosen : has_own ? "/init" : "/sbin/init";
    const Entry* const found = manifest.resolve(program);
    if (found == nullptr || found->kind != Kind::file || (found->mode & 0111) == 0) {
        throw Error{fmt::format(
            "the archive would not boot: {} is not a program in the image; name one with --init "
            "PATH, or give --init none",
            quote(program))};
    }
    if (!has_own) {
        entries.push_back({.path = "/init",
                           .kind = Kind::symlink,
                           .mtime = entries.front().mtime,
                           .target = program});
    } else if (manifest.resolve("/init") != found) {
        throw Error{"--init: the image has an /init of its own, which the kernel would run"};
    }
}

std::string one_of(std::string_view option, std::string_view given,
                   const std::vector<std::string>& choices) {
    std::string word = to_lower(given);
    if (std::ranges::find(choices, word) == choices.end()) {
        throw UsageError{
            fmt::format("{}: {} is not one of {}", option, quote(given), join(choices, ", "))};
    }
    return word;
}

}  // namespace

ExportOptions choose_export(std::string_view file, std::string_view format,
                            std::string_view compression, std::string_view init) {
    const std::string name = to_lower(last_part(file));
    const std::string_view suffix = split(name, '.').back();
    const std::map<std::string_view, std::string_view> packers{
        {"gz", "gzip"}, {"zst", "zstd"},  {"xz", "xz"},    {"lz4", "lz4"},
        {"lzo", "lzo"}, {"bz2", "bzip2"}, {"lzma", "lzma"}};
    const auto packer = packers.find(suffix);
    const bool packed = packer != packers.end();
    if (format.empty()) {
        if (suffix == "squashfs" || suffix == "sqfs" || suffix == "sqsh") {
            format = "squashfs";
        } else if (suffix == "cpio" ||
                   (packed && name.ends_with(fmt::format(".cpio.{}", suffix)))) {
            format = "cpio";
        } else {
            throw UsageError{quote(file) +
                             " does not end in .squashfs, .cpio, .cpio.gz or .cpio.zst; say what "
                             "to write with --format"};
        }
    }
    if (one_of("--format", format, {"squashfs", "cpio"}) == "squashfs") {
        if (!init.empty()) {
            throw UsageError{"--init is only for cpio"};
        }
        return {.compression = one_of("--compression", compression.empty() ? "gzip" : compression,
                                      {"gzip", "zstd", "xz", "lz4", "none"})};
    }
    if (compression.empty()) {
        compression = packed ? packer->second : "none";
    } else if (packed && !equal_ignoring_case(compression, packer->second)) {
        throw UsageError{fmt::format("--compression contradicts the name {}", quote(file))};
    }
    return {.format = Format::cpio,
            .compression = one_of("the compression of cpio", compression, {"gzip", "zstd", "none"}),
            .init = std::string{init}};
}

Manifest fit_to_format(const Manifest& manifest, const ExportOptions& options,
                       const Observer& observer) {
    const bool cpio = options.format == Format::cpio;
    std::vector<Entry> entries = manifest.entries();
    std::map<std::string, std::vector<std::string_view>> losses;
    for (Entry& entry : entries) {
        if (cpio && entry.content.size > largest_32) {
            throw Error{quote(entry.path) + " has 4 GiB or more, which cpio cannot hold"};
        }
        if (const auto acl = entry.xattrs.find(access_acl); acl != entry.xattrs.end()) {
            entry.mode = mode_without_acl(entry.mode, acl->second);
        }
        std::erase_if(entry.xattrs, [&](const auto& xattr) {
            const bool lost = !can_hold_xattr(options.format, entry, xattr.first);
            if (lost) {
                losses["the attribute " + quote(xattr.first)].push_back(entry.path);
            }
            return lost;
        });
        const std::int64_t seconds = std::clamp<std::int64_t>(entry.mtime.seconds, 0, largest_32);
        if (seconds != entry.mtime.seconds) {
            losses["the time, which is before 1970 or after 2106,"].push_back(entry.path);
        }
        entry.mtime = {.seconds = seconds};
        const std::uint64_t holes = entry.content.size - entry.content.stored_size();
        if (!cpio && holes >= slow_holes) {
            observer.warn(fmt::format(
                "{} has {} GB of holes, which take long to pack; consider commit --exclude",
                quote(entry.path), holes / 1'000'000'000));
        }
        if (cpio && holes >= notable_holes) {
            losses["the holes, whose zeros will fill memory,"].push_back(entry.path);
        }
        if (cpio && entry.kind == Kind::symlink) {
            entry.link_group = 0;  // The kernel unpacks each symbolic link by itself.
        }
    }
    for (const auto& [what, paths] : losses) {
        constexpr std::size_t most_named = 10;
        std::vector<std::string> names;
        for (std::size_t i = 0; i < std::min(paths.size(), most_named); ++i) {
            names.push_back(quote(paths[i]));
        }
        const std::size_t more = paths.size() - names.size();
        observer.warn(fmt::format("{} cannot hold {} of {}{}", cpio ? "cpio" : "squashfs", what,
                                  join(names, ", "),
                                  more == 0 ? "" : fmt::format(" and {} more", more)));
    }
    if (cpio && options.init != "none") {
        provide_init(manifest, options.init, entries);
    }
    return Manifest{std::move(entries)};
}

std::optional<std::uint64_t> export_revision(const Store& store, const Manifest& manifest,
                                             const std::string& file,
                                             const ExportOptions& options) {
    if (struct stat status{}; ::lstat(file.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        throw Error{quote(file) + " exists, and is not a regular file"};
    }
    if (const std::string folder = parent_folder(file);
        ::faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
        check_system(-1, "cannot write to", folder);
    }
    const Manifest fitted = fit_to_format(manifest, options, store.observer());
    const bool cpio = options.format == Format::cpio;
    if (cpio && fitted.bytes() >= large_initrd) {
        store.observer().warn(fmt::format(
            "the archive unpacks to {} MB of a node's memory, and one of over 2000 MB may not "
            "load at all; consider a small initrd that mounts a squashfs",
            fitted.bytes() / 1'000'000));
    }
    if (store.dry_run()) {
        return std::nullopt;
    }
    const WorkFolder aside{path_in(parent_folder(file), ".cairn-export.")};
    const std::string draft = path_in(aside.path(), last_part(file));
    (cpio ? write_cpio : write_squashfs)(store, fitted, draft, options.compression);
    sync_path(draft);
    const std::uint64_t size = tree_bytes(draft);
    move_into_place(draft, file);
    return size;
}

}  // namespace cairn::image
