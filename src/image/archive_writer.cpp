// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/archive_writer.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "common/error.hpp"
#include "common/paths.hpp"

namespace cairn::image {
namespace {

std::string name_in_archive(const Entry& entry) {
    // The bare name would end a cpio archive.
    return entry.path == "/"             ? "."
           : entry.path == "/TRAILER!!!" ? "." + entry.path
                                         : entry.path.substr(1);
}

}  // namespace

ArchiveWriter::ArchiveWriter(UniqueFd file, std::string name, Format format,
                             const std::string& compression)
    : file_{std::move(file)},
      name_{std::move(name)},
      writer_{::archive_write_new(), ::archive_write_free} {
    if (!writer_) {
        throw std::bad_alloc{};
    }
    check(format == Format::tar ? ::archive_write_set_format_pax_restricted(writer_.get())
                                : ::archive_write_set_format_cpio_newc(writer_.get()));
    if (compression != "none") {
        check(::archive_write_add_filter_by_name(writer_.get(), compression.c_str()));
    }
    if (compression == "gzip") {
        check(::archive_write_set_filter_option(writer_.get(), "gzip", "timestamp", nullptr));
    }
    check(::archive_write_open_fd(writer_.get(), file_.get()));
}

void ArchiveWriter::add(const Entry& entry, const Source& source, Links links) {
    const std::unique_ptr<::archive_entry, void (*)(::archive_entry*)> owner{::archive_entry_new(),
                                                                             ::archive_entry_free};
    ::archive_entry* const header = owner.get();
    if (header == nullptr) {
        throw std::bad_alloc{};
    }
    const bool has_bytes = entry.kind == Kind::file && source;
    ::archive_entry_copy_pathname(header, name_in_archive(entry).c_str());
    ::archive_entry_set_ino64(header, links.inode);
    ::archive_entry_set_nlink(header, links.count);
    ::archive_entry_set_mode(header, type_bits(entry.kind) | entry.mode);
    ::archive_entry_set_uid(header, entry.uid);
    ::archive_entry_set_gid(header, entry.gid);
    ::archive_entry_set_mtime(header, entry.mtime.seconds, 0);
    ::archive_entry_set_size(header, has_bytes ? static_cast<la_int64_t>(entry.content.size) : 0);
    ::archive_entry_set_rdevmajor(header, entry.device_major);
    ::archive_entry_set_rdevminor(header, entry.device_minor);
    if (entry.kind == Kind::symlink) {
        ::archive_entry_copy_symlink(header, entry.target.c_str());
    }
    check(::archive_write_header(writer_.get(), header));
    if (has_bytes) {
        fill_holes(source, entry.content.size, [&](std::string_view data) {
            check(::archive_write_data(writer_.get(), data.data(), data.size()));
        });
    }
}

void ArchiveWriter::finish() {
    check(::archive_write_close(writer_.get()));
    close_written(std::move(file_), name_);
}

void ArchiveWriter::check(long result) const {
    if (result >= 0) {
        return;
    }
    const int code = ::archive_errno(writer_.get());
    const char* const cause = ::archive_error_string(writer_.get());
    ::archive_write_fail(writer_.get());
    if (code > 0) {
        throw SystemError{"cannot write " + name_, code};
    }
    throw Error{
        fmt::format("cannot write {}: {}", name_, cause != nullptr ? cause : "libarchive failed")};
}

}  // namespace cairn::image
