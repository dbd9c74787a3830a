// SPDX-License-Identifier: GPL-2.0-or-later
// All checks, by name.
#pragma once

#include "health/check.hpp"

namespace cairn::health {

/// The lists of checks/, cluster/, hardware/ and site/.
std::vector<Registration> nhc_checks();
std::vector<Registration> cluster_checker_checks();
std::vector<Registration> hardware_checks();
std::vector<Registration> site_checks();
std::vector<Registration> sync_checks();

Words check_names();

/// Null if there is no such check.
const Registration* find_check(std::string_view name);

/// Throws a UsageError for an unknown name or a wrong argument. The files that a line for other
/// nodes names need not exist on this one, so they are not examined.
Check make_check(std::string_view name, const Words& arguments, bool for_this_node = true);

}  // namespace cairn::health
