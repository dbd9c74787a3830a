// SPDX-License-Identifier: GPL-2.0-or-later
// Every modulefile of the hierarchy, as the module command's spider finds them.
#pragma once

#include <string>
#include <vector>

#include "modules/usage/record.hpp"

namespace cairn::modules {

/// What the caller's MODULEPATH leads to, hidden modules too. Throws an Error.
std::vector<Use> offered_modules(const std::string& lmod);

}  // namespace cairn::modules
