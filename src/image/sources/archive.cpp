// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/sources/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "common/arithmetic.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "image/sources/paths.hpp"

namespace cairn::image {
namespace {

constexpr std::uint64_t tar_block = 512;
constexpr std::uint32_t no_id = std::numeric_limits<std::uint32_t>::max();

std::string text_of(const char* text) {
    return text == nullptr ? "" : text;
}

Kind kind_of(::archive_entry* header, const std::string& path) {
    if (const auto kind = kind_of_mode(::archive_entry_filetype(header))) {
        return *kind;
    }
    throw Error{quote(path) + " is of a kind that an image cannot hold"};
}

std::uint32_t checked_id(la_int64_t number, const std::string& path) {
    if (number < 0 || number >= no_id) {
        throw Error{fmt::format("{} has the impossible owner {}", quote(path), number)};
    }
    return static_cast<std::uint32_t>(number);
}

/// tar spells an ACL out. The kernel wants a version, then sorted entries of tag, rights and id.
void add_acl(::archive_entry* header, int type, Entry& entry, const Observer& observer) {
    constexpr std::array kernel_order{ARCHIVE_ENTRY_ACL_USER_OBJ,  ARCHIVE_ENTRY_ACL_USER,
                                      ARCHIVE_ENTRY_ACL_GROUP_OBJ, ARCHIVE_ENTRY_ACL_GROUP,
                                      ARCHIVE_ENTRY_ACL_MASK,      ARCHIVE_ENTRY_ACL_OTHER};
    const bool access = type == ARCHIVE_ENTRY_ACL_TYPE_ACCESS;
    const std::string key = access ? access_acl : "system.posix_acl_default";
    if (::archive_entry_acl_reset(header, type) == 0) {
        return;
    }
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> rules;
    int rights = 0;
    int tag = 0;
    int id = 0;
    const char* name = nullptr;
    for (int found_type = 0; ::archive_entry_acl_next(header, type, &found_type, &rights, &tag, &id,
                                                      &name) == ARCHIVE_OK;) {
        const bool named = tag == ARCHIVE_ENTRY_ACL_USER || tag == ARCHIVE_ENTRY_ACL_GROUP;
        if (named && id < 0) {
            if (!entry.xattrs.contains(key)) {
                observer.warn(
                    fmt::format("{}: left out {} from the ACL: the archive gives no number",
                                quote(entry.path), quote(text_of(name))));
            }
            continue;
        }
        const auto place = std::find(kernel_order.begin(), kernel_order.end(), tag);
        rules[{1U << (place - kernel_order.begin()), named ? id : no_id}] = rights & 7;
        if (access && tag == ARCHIVE_ENTRY_ACL_MASK) {
            entry.mode = (entry.mode & ~070U) | (rights & 7U) << 3U;
        }
    }
    std::string value;
    const auto put = [&](std::uint32_t word) {
        for (unsigned shift = 0; shift < 32; shift += 8) {
            value += static_cast<char>(word >> shift);
        }
    };
    put(2);
    for (const auto& [who, allowed] : rules) {
        put(who.first | allowed << 16U);
        put(who.second);
    }
    entry.xattrs.emplace(key, value);
}

Member member_of(::archive_entry* header, const Observer& observer) {
    Member member;
    Entry& entry = member.entry;
    entry.path = clean_path(text_of(::archive_entry_pathname(header)));
    if (const char* earlier = ::archive_entry_hardlink(header)) {
        member.link_to = clean_path(earlier);
    } else {
        entry.kind = kind_of(header, entry.path);
    }
    entry.mode = ::archive_entry_perm(header) & 07777U;
    entry.uid = checked_id(::archive_entry_uid(header), entry.path);
    entry.gid = checked_id(::archive_entry_gid(header), entry.path);
    entry.mtime = {::archive_entry_mtime(header),
                   static_cast<std::uint32_t>(::archive_entry_mtime_nsec(header))};
    if (entry.kind == Kind::file) {
        entry.content.size = static_cast<std::uint64_t>(::archive_entry_size(header));
        member.sparse = ::archive_entry_sparse_count(header) > 0;
    } else if (entry.kind == Kind::symlink) {
        entry.target = text_of(::archive_entry_symlink(header));
        entry.mode = 0777;
    } else if (is_device(entry.kind)) {
        entry.device_major = ::archive_entry_rdevmajor(header);
        entry.device_minor = ::archive_entry_rdevminor(header);
    }
    const char* key = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    ::archive_entry_xattr_reset(header);
    while (::archive_entry_xattr_next(header, &key, &value, &size) == ARCHIVE_OK) {
        entry.xattrs[key] = std::string_view{static_cast<const char*>(value), size};
    }
    add_acl(header, ARCHIVE_ENTRY_ACL_TYPE_ACCESS, entry, observer);
    add_acl(header, ARCHIVE_ENTRY_ACL_TYPE_DEFAULT, entry, observer);
    return member;
}

void pass_data(const LibraryReader& reader, const Entry& entry, const Sink& sink) {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t start = 0;
    for (std::uint64_t reached = 0;;) {
        const int status = ::archive_read_data_block(reader.get(), &data, &size, &start);
        if (status == ARCHIVE_EOF) {
            return;
        }
        if (status != ARCHIVE_OK) {
            reader.fail();
        }
        const auto offset = static_cast<std::uint64_t>(start);
        if (offset < reached || offset > entry.content.size || size > entry.content.size - offset) {
            throw Error{quote(entry.path) + " has pieces that overlap or lie past its end"};
        }
        if (size > 0) {
            sink(offset, {static_cast<const char*>(data), size});
        }
        reached = offset + size;
    }
}

/// Null at the end.
::archive_entry* next_header(const LibraryReader& reader) {
    ::archive_entry* header = nullptr;
    const int status = ::archive_read_next_header(reader.get(), &header);
    // In the C locale libarchive leaves the bytes of a name as they are, and warns of that.
    const bool only_a_name =
        status == ARCHIVE_WARN && reader.complaint().find("be converted") != std::string_view::npos;
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF && !only_a_name) {
        reader.fail();
    }
    return status == ARCHIVE_EOF ? nullptr : header;
}

/// The uncompressed archive, with a way to what libarchive was given but has not used.
class PlainBytes {
  public:
    explicit PlainBytes(Input input) : input_{std::move(input)} {}

    /// If `pad`, zeros fill up the last block: umoci ends a layer with the last file's last byte.
    std::string_view next(bool pad) {
        static constexpr std::array<char, tar_block> zeros{};
        last_ = input_();
        if (last_.empty() && pad) {
            last_ = {zeros.data(), (tar_block - count_ % tar_block) % tar_block};
        }
        count_ += last_.size();
        return last_;
    }

    /// Reads on to the end, where the checksums are. True if all from `position` on is zero.
    bool is_blank_from(std::uint64_t position, const std::string& name) {
        constexpr std::uint64_t most_padding = std::uint64_t{64} << 20;
        std::string_view piece =
            last_.substr(last_.size() - std::min<std::uint64_t>(count_ - position, last_.size()));
        bool blank = true;
        do {
            blank = blank && piece.find_first_not_of('\0') == std::string_view::npos;
            if (count_ - position > most_padding) {
                throw Error{name + " goes on for more than 64 MiB after its end mark"};
            }
            piece = next(false);
        } while (!piece.empty());
        return blank;
    }

  private:
    Input input_;
    std::string_view last_;
    std::uint64_t count_ = 0;
};

}  // namespace

void ArchiveReader::count(const Entry& entry) {
    if (++members_ > most_entries) {
        throw Error{fmt::format("there are more than {} members", most_entries)};
    }
    if (entry.content.size > size_limit_ - bytes_) {
        throw Error{fmt::format("with {}, the files have more than {} MiB", quote(entry.path),
                                size_limit_ >> 20U)};
    }
    bytes_ += entry.content.size;
}

void ArchiveReader::read(const Input& input, const std::string& name,
                         const std::function<void(Member&)>& visit, EndMark end_mark) {
    PlainBytes plain{decompressed(input, name)};
    const LibraryReader reader{[&] { return plain.next(end_mark == EndMark::optional); }, name,
                               [](::archive* raw) {
                                   ::archive_read_support_format_tar(raw);
                                   ::archive_read_support_format_cpio(raw);
                                   ::archive_read_support_format_empty(raw);
                               }};
    const auto position = [&] { return ::archive_filter_bytes(reader.get(), 0); };
    while (::archive_entry* header = next_header(reader)) {
        try {
            if (::archive_entry_filetype(header) == AE_IFSOCK) {
                const std::string path = clean_path(text_of(::archive_entry_pathname(header)));
                count({.path = path});
                observer_.warn(fmt::format("{}: left out the socket {}", name, quote(path)));
                continue;
            }
            Member member = member_of(header, observer_);
            count(member.entry);
            member.source = [&reader, entry = Entry{.path = member.entry.path,
                                                    .content = member.entry.content}](
                                const Sink& sink) { pass_data(reader, entry, sink); };
            visit(member);
        } catch (const Error& error) {
            if (std::string_view{error.what()}.starts_with(name)) {
                throw;
            }
            throw Error{fmt::format("{}: {}", name, error.what())};
        }
    }
    if (end_mark == EndMark::required &&
        position() == ::archive_read_header_position(reader.get())) {
        throw Error{name + (position() == 0 ? " is empty" : " is damaged: it ends too early")};
    }
    if (!plain.is_blank_from(static_cast<std::uint64_t>(position()), name)) {
        observer_.warn(name + " goes on after its end mark; what follows was left out");
    }
}

std::vector<Member> list_members(const Slice& file) {
    constexpr std::size_t most_members = 100;
    std::vector<Member> members;
    for (Slice rest = file;;) {
        const LibraryReader reader{rest.input(), file.name,
                                   [](::archive* raw) { ::archive_read_support_format_tar(raw); }};
        ::archive_entry* header = next_header(reader);
        if (header == nullptr) {
            return members;
        }
        Member& member = members.emplace_back(member_of(header, {}));
        if (member.entry.kind != Kind::file || !member.link_to.empty() || member.sparse ||
            members.size() > most_members) {
            throw Error{fmt::format("{} should hold only a few plain files", file.name)};
        }
        const auto start = static_cast<std::uint64_t>(::archive_filter_bytes(reader.get(), 0));
        const std::uint64_t length =
            start + divide_up(member.entry.content.size, tar_block) * tar_block;
        if (length >= rest.size) {
            throw Error{file.name + " is damaged: it ends too early"};
        }
        member.offset = rest.offset + start;
        rest.offset += length;
        rest.size -= length;
    }
}

}  // namespace cairn::image
