// SPDX-License-Identifier: GPL-2.0-or-later
// The questions that Lua code can put to the session and to the system. prelude.lua and
// library.lua build Lmod's functions from them.
#pragma once

#include <span>

#include "modules/session.hpp"

namespace cairn::modules {

struct Native {
    const char* name;
    /// It gets at least three arguments; missing ones are nil.
    Value (*function)(Session&, const Values&);
};

std::span<const Native> natives();

}  // namespace cairn::modules
