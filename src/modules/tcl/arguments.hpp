// SPDX-License-Identifier: GPL-2.0-or-later
// The words of a Tcl command.
#pragma once

#include <string>

#include "modules/tcl/commands.hpp"

namespace cairn::modules {

/// Throws an Error if there are too few.
const std::string& word(const TclCall& call, std::size_t place);

/// In lower case and without leading zeros, which strverscmp would take for fractions.
std::string plain_version(const std::string& version);

/// Takes the options out of the words, and returns the call in Lua's table form.
Value take_options(TclCall& call, bool& respect);

}  // namespace cairn::modules
