// SPDX-License-Identifier: GPL-2.0-or-later
// The bytes of a regular file: how they are named, and how they are passed in pieces.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "image/digest.hpp"

namespace cairn::image {

struct Hole {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;

    bool operator==(const Hole&) const = default;
};

struct Content {
    /// Of the bytes outside the holes, so sha256sum agrees for a file that has none.
    Digest digest;
    std::uint64_t size = 0;
    /// In order, and not touching.
    std::vector<Hole> holes;

    /// The size without the holes.
    [[nodiscard]] std::uint64_t stored_size() const;

    bool operator==(const Content&) const = default;
};

/// Takes a file's pieces in rising order. What lies between them is zero.
using Sink = std::function<void(std::uint64_t offset, std::string_view data)>;
/// Passes all the pieces of one file to a sink.
using Source = std::function<void(const Sink&)>;

/// The pieces of an open regular file of `size` bytes, without its holes. `name` is for messages.
Source file_source(int fd, std::uint64_t size, std::string name);
bool has_holes(int fd, std::uint64_t size);

/// Passes on the bytes of `source` that are to be stored, and returns the holes. These are all the
/// aligned 4 KiB blocks of zeros if the file is `sparse`, so they do not depend on a file system.
std::vector<Hole> pack(const Source& source, std::uint64_t size, bool sparse,
                       const std::function<void(std::string_view)>& stored);

/// Passes on all `size` bytes of `source`, with zeros between its pieces.
void fill_holes(const Source& source, std::uint64_t size,
                const std::function<void(std::string_view)>& out);

/// Of all its bytes, as sha256sum gives it.
Digest digest_of_file(const std::string& path);

}  // namespace cairn::image
