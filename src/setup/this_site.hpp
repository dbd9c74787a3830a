// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the files of the machine that this runs on, some of which may lie on a dead server.
#pragma once

#include <string>

#include "setup/site.hpp"

namespace cairn::setup {

/// Without a folder, PAM's usual one. Throws an Error that names the file if one of these files,
/// or a program or plugin that they name, does not answer. The caller must have one thread.
Site this_site(const std::string& pam_folder);

}  // namespace cairn::setup
