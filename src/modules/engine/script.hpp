// SPDX-License-Identifier: GPL-2.0-or-later
// source_sh: what a shell script does to its shell, as statements of a modulefile.
#pragma once

#include <string>

#include "modules/session.hpp"

namespace cairn::modules {

/// Evaluates the script's statements in the innermost frame. The script runs when its module is
/// loaded; the statements are kept in the table, and later modes use those.
/// `script` is a command line for `shell`: a file and its arguments.
void evaluate_script(Session& session, const std::string& shell, const std::string& script);

}  // namespace cairn::modules
