// SPDX-License-Identifier: GPL-2.0-or-later
// The commands of <main>, brought to the syntax that Anaconda has in RHEL 9 and 10.
#pragma once

#include <string>
#include <string_view>

#include "inventory/values.hpp"

namespace cairn::provision {

struct Directive {
    /// With their line ends; none if it is left out.
    std::string lines;
    /// What was changed.
    inventory::Words remarks;
};

Directive modern_directive(const std::string& tag, std::string_view text);

}  // namespace cairn::provision
