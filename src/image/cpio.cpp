// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/cpio.hpp"

#include <fcntl.h>

#include "common/paths.hpp"
#include "image/archive_writer.hpp"

namespace cairn::image {

void write_cpio(const Store& store, const Manifest& manifest, const std::string& file,
                const std::string& compression) {
    ArchiveWriter writer{open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0666), last_part(file),
                         ArchiveWriter::Format::cpio, compression};
    const std::vector<Entry>& entries = manifest.entries();
    std::map<std::uint64_t, std::vector<const Entry*>> names;
    for (const Entry& entry : entries) {
        if (entry.link_group != 0) {
            names[entry.link_group].push_back(&entry);
        }
    }
    std::uint64_t done = 0;
    for (const Entry& entry : entries) {
        const auto* const links = entry.link_group == 0 ? nullptr : &names.at(entry.link_group);
        // As GNU cpio has it, the last name of a file carries its bytes.
        const bool has_bytes = entry.kind == Kind::file && (!links || links->back() == &entry);
        const std::size_t count = links != nullptr                ? links->size()
                                  : entry.kind == Kind::directory ? 2
                                                                  : 1;
        writer.add(entry, has_bytes ? store.source(entry) : Source{},
                   {&manifest.first_name(entry) - entries.data() + 1, count});
        store.observer().progress("Packing", ++done, entries.size());
    }
    writer.finish();
}

}  // namespace cairn::image
