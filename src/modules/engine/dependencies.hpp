// SPDX-License-Identifier: GPL-2.0-or-later
// The statements by which a module loads, needs or excludes others.
#pragma once

#include "modules/engine/loader.hpp"

namespace cairn::modules {

/// For the verbs from `load` to `conflict`.
void take_effect_on_modules(Loader& loader, const Statement& statement, Mode mode);

/// Warns of each module that an active one depends on and that is not loaded.
void warn_of_lost_dependencies(Session& session);

}  // namespace cairn::modules
