// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/gzip.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include "common/error.hpp"
#include "common/file.hpp"

namespace cairn {

GzipReader::GzipReader(std::string path) : path_{std::move(path)}, stream_{nullptr, gzclose} {
    UniqueFd file = path_ == "-" ? UniqueFd{::dup(STDIN_FILENO)} : open_file(path_, O_RDONLY);
    stream_.reset(gzdopen(file.release(), "rb"));
    if (!stream_) {
        throw Error{"cannot read " + path_};
    }
}

std::size_t GzipReader::read(std::string& buffer) {
    const int count = gzread(stream_.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
    int code = Z_OK;
    const std::string_view cause = gzerror(stream_.get(), &code);
    if (count <= 0 && code != Z_OK) {
        // zlib starts with its own name for the descriptor.
        throw Error{fmt::format("cannot read {}{}", path_, cause.substr(cause.find('>') + 1))};
    }
    return static_cast<std::size_t>(count);
}

}  // namespace cairn
