// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/content.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "common/error.hpp"
#include "common/file.hpp"

namespace cairn::image {
namespace {

using Output = std::function<void(std::string_view)>;

constexpr std::uint64_t block_size = 4096;
constexpr std::uint64_t piece_size = 256 << 10;

std::string_view zeros(std::uint64_t most) {
    static std::array<char, 65536> bytes{};
    return {bytes.data(), std::min<std::uint64_t>(most, bytes.size())};
}

/// Calls `gap` for the zeros before, between and after the pieces, and `data` for each piece.
void walk(const Source& source, std::uint64_t size, const std::function<void(std::uint64_t)>& gap,
          const Output& data) {
    std::uint64_t position = 0;
    source([&](std::uint64_t offset, std::string_view piece) {
        if (offset < position || offset > size || piece.size() > size - offset) {
            throw Error{"a file's pieces overlap, or lie beyond its size"};
        }
        gap(offset - position);
        data(piece);
        position = offset + piece.size();
    });
    gap(size - position);
}

/// Sorts a file's blocks into holes and stored bytes.
class HoleFinder {
  public:
    explicit HoleFinder(const Output& stored) : stored_{&stored} {}

    void add(std::string_view data) {
        while (!data.empty()) {
            const std::string_view part = data.substr(0, block_size - block_.size());
            block_ += part;
            data.remove_prefix(part.size());
            if (block_.size() == block_size) {
                end_block();
            }
        }
    }

    void skip(std::uint64_t length) {
        const std::uint64_t head =
            block_.empty() ? 0 : std::min(length, block_size - block_.size());
        const std::uint64_t tail = (length - head) % block_size;
        add(zeros(head));
        add_hole(length - head - tail);
        add(zeros(tail));
    }

    std::vector<Hole> finish() {
        end_block();
        return std::move(holes_);
    }

  private:
    void end_block() {
        if (block_ == zeros(block_.size())) {
            add_hole(block_.size());
        } else {
            (*stored_)(block_);
            position_ += block_.size();
        }
        block_.clear();
    }

    void add_hole(std::uint64_t length) {
        if (!holes_.empty() && holes_.back().offset + holes_.back().length == position_) {
            holes_.back().length += length;
        } else if (length > 0) {
            holes_.push_back({position_, length});
        }
        position_ += length;
    }

    const Output* stored_;
    /// The unfinished block, which starts at position_.
    std::string block_;
    std::uint64_t position_ = 0;
    std::vector<Hole> holes_;
};

/// lseek with SEEK_DATA or SEEK_HOLE, at most `size`.
std::uint64_t seek(int fd, std::uint64_t from, int whence, std::uint64_t size) {
    const off_t found = ::lseek(fd, static_cast<off_t>(from), whence);
    if (found >= 0) {
        return std::min(static_cast<std::uint64_t>(found), size);
    }
    // ENXIO: only a hole follows. Any other failure: the file system cannot tell.
    return errno == ENXIO || whence == SEEK_HOLE ? size : from;
}

}  // namespace

Source file_source(int fd, std::uint64_t size, std::string name) {
    return [fd, size, name = std::move(name)](const Sink& sink) {
        const auto buffer = std::make_unique_for_overwrite<char[]>(std::min(size, piece_size));
        for (std::uint64_t offset = 0; offset < size;) {
            offset = seek(fd, offset, SEEK_DATA, size);
            const std::uint64_t end =
                std::min(size, std::max(offset + 1, seek(fd, offset, SEEK_HOLE, size)));
            while (offset < end) {
                const auto count = static_cast<std::size_t>(check_system(
                    TEMP_FAILURE_RETRY(::pread(fd, buffer.get(), std::min(end - offset, piece_size),
                                               static_cast<off_t>(offset))),
                    "cannot read", name));
                if (count == 0) {
                    throw Error{name + " changed while it was read"};
                }
                sink(offset, {buffer.get(), count});
                offset += count;
            }
        }
    };
}

bool has_holes(int fd, std::uint64_t size) {
    return seek(fd, 0, SEEK_HOLE, size) < size;
}

std::vector<Hole> pack(const Source& source, std::uint64_t size, bool sparse,
                       const Output& stored) {
    if (!sparse) {
        fill_holes(source, size, stored);
        return {};
    }
    HoleFinder finder{stored};
    walk(
        source, size, [&](std::uint64_t length) { finder.skip(length); },
        [&](std::string_view data) { finder.add(data); });
    return finder.finish();
}

void fill_holes(const Source& source, std::uint64_t size, const Output& out) {
    const auto gap = [&](std::uint64_t length) {
        for (; length > 0; length -= zeros(length).size()) {
            out(zeros(length));
        }
    };
    walk(source, size, gap, out);
}

std::uint64_t Content::stored_size() const {
    std::uint64_t stored = size;
    for (const Hole& hole : holes) {
        stored -= hole.length;
    }
    return stored;
}

Digest digest_of_file(const std::string& path) {
    const UniqueFd file = open_file(path, O_RDONLY | O_NONBLOCK);
    struct stat status {};
    check_system(::fstat(file.get(), &status), "cannot read", path);
    const auto size = static_cast<std::uint64_t>(status.st_size);
    Hasher hasher;
    fill_holes(file_source(file.get(), size, path), size, [&](auto data) { hasher.add(data); });
    return hasher.finish();
}

}  // namespace cairn::image
