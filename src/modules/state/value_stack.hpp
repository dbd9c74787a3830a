// SPDX-License-Identifier: GPL-2.0-or-later
// The earlier values that pushenv keeps in __LMOD_STACK_NAME. doc/modules-formats.md has the form.
#pragma once

#include <string_view>

#include "modules/state/environment.hpp"

namespace cairn::modules {

void push_value(Environment& environment, std::string_view name, Setting value);

/// Gives the variable its last earlier value, or unsets it if there is none.
void pop_value(Environment& environment, std::string_view name);

}  // namespace cairn::modules
