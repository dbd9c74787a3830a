// SPDX-License-Identifier: GPL-2.0-or-later
// Modulefiles and the programs that they start write straight to this process's descriptors.
#pragma once

#include <string>

#include "common/file.hpp"

namespace cairn::modules {

/// While it lives, what is written to the descriptor is kept in memory, and there is nothing to
/// read.
class Diversion {
  public:
    explicit Diversion(int fd);
    Diversion(const Diversion&) = delete;
    Diversion& operator=(const Diversion&) = delete;
    ~Diversion();

    /// All that has been written.
    [[nodiscard]] std::string text() const;

  private:
    int fd_;
    UniqueFd original_;
    UniqueFd memory_;
};

}  // namespace cairn::modules
