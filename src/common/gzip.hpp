// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a file that may be compressed with gzip.
#pragma once

#include <memory>
#include <string>

struct gzFile_s;

namespace cairn {

class GzipReader {
  public:
    /// "-" is standard input.
    explicit GzipReader(std::string path);

    /// Fills `buffer` from its start, and returns how much it put there: 0 at the end. A file that
    /// is damaged or cut short is an Error.
    std::size_t read(std::string& buffer);

  private:
    std::string path_;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
};

}  // namespace cairn
