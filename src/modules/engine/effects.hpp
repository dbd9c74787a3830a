// SPDX-License-Identifier: GPL-2.0-or-later
// What each statement does when its module is loaded, restored or unloaded.
#pragma once

#include "modules/engine/loader.hpp"

namespace cairn::modules {

void take_effect(Loader& loader, const Statement& statement, Mode mode);

/// The statements about aliases, functions, completions and code to run. False for any other.
bool take_effect_on_shell(Session& session, const Statement& statement, bool undo);

/// Runs the next file of the innermost module's full name in its place, and returns that.
Modulefile evaluate_inherited(Session& session,
                              const std::optional<Modulefile>& known = std::nullopt);

/// Makes setenv and pushenv visible to the rest of a file that is not being loaded.
void pretend_to_set(Session& session, const Statement& statement);

}  // namespace cairn::modules
