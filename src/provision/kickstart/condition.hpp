// SPDX-License-Identifier: GPL-2.0-or-later
// The conditions of edges and sections. `cond` is a small part of Python 2, which no interpreter
// ever sees.
#pragma once

#include <string>
#include <string_view>

#include "provision/kickstart/xml.hpp"

namespace cairn::provision {

/// Throws a UsageError for what it cannot read.
bool evaluate_condition(std::string_view expression, const Attributes& attributes);

/// Whether `arch`, `os`, `release` and `cond` all hold. Throws a ConfigError.
bool passes(const Element& element, const Attributes& attributes);

/// Those four as they were written, for a drawing.
std::string conditions_of(const Element& element);

}  // namespace cairn::provision
