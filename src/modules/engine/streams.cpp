// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/streams.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "common/error.hpp"

namespace cairn::modules {

Diversion::Diversion(int fd)
    : fd_{fd},
      original_{::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)},
      memory_{::memfd_create("output", MFD_CLOEXEC)} {
    static_cast<void>(std::fflush(stdout));
    if (original_ && memory_) {
        ::dup2(memory_.get(), fd);
    }
}

Diversion::~Diversion() {
    static_cast<void>(std::fflush(stdout));
    if (original_) {
        ::dup2(original_.get(), fd_);
    }
}

std::string Diversion::text() const {
    static_cast<void>(std::fflush(stdout));
    return memory_ && ::lseek(memory_.get(), 0, SEEK_SET) == 0
               ? read_all(memory_.get(), "what modulefiles printed")
               : "";
}

}  // namespace cairn::modules
