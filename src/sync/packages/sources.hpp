// SPDX-License-Identifier: GPL-2.0-or-later
// Copies package files from the first source that has a good one.
#pragma once

#include <set>

#include "sync/packages/manager.hpp"

namespace cairn::sync {

class Sources {
  public:
    Sources(const PackageContext& context, PackageManager& manager)
        : context_{context}, manager_{manager} {}

    /// The checked copy in the work folder. Empty if no source has the file and the list gives no
    /// checksum, so that a repository may supply it. Otherwise throws an Error.
    std::string fetch(const PackageWish& wish);

  private:
    const PackageContext& context_;
    PackageManager& manager_;
    /// Those that let a deadline pass are not asked again.
    std::set<std::string> silent_;
};

/// Changes whenever a repository does. Empty if that cannot be told.
std::string repository_stamp(Target& target, const PackageWishes& wishes, bool is_rpm);

}  // namespace cairn::sync
