// SPDX-License-Identifier: GPL-2.0-or-later
// Evaluations that load nothing.
#pragma once

#include <string>

#include "modules/session.hpp"

namespace cairn::modules {

/// For Mode::show, each action as a Lua call; for Mode::help and Mode::whatis, those texts.
/// Mode::check only runs the file.
std::string inspect(Session& session, const Modulefile& module, Mode mode);

/// The hash by which a collection knows that a module still loads the same modules and adds the
/// same folders to MODULEPATH. It is the one that Lmod stores.
std::string fingerprint(Session& session, const Modulefile& module);

/// Defines the loaded modules' aliases, functions and completions again, as a new shell needs.
void refresh(Session& session);

}  // namespace cairn::modules
