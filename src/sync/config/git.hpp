// SPDX-License-Identifier: GPL-2.0-or-later
// The commit that a configuration is at. Running git would cost more than the rest of a sync, and
// would run what the repository's own settings name.
#pragma once

#include <string>

namespace cairn::sync {

/// Of the work tree that holds `folder`; empty if there is none, or it cannot be read.
std::string git_commit(const std::string& folder);

}  // namespace cairn::sync
