// SPDX-License-Identifier: GPL-2.0-or-later
// Text for a terminal: columns, rules and colour.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn::modules {

/// The cells in as many columns as fit, read downwards.
std::string in_columns(const std::vector<std::string>& cells, int width);
/// The same, with "1)" and so on before each.
std::string in_numbered_columns(const std::vector<std::string>& cells, int width);

/// A line of dashes with the title in its middle.
std::string rule(std::string_view title, int width);

/// The words in lines of at most `width`, each after `indent` spaces.
std::string filled(std::string_view text, int indent, int width);

/// `colour` is red, green, yellow, blue, magenta, cyan or hidden; any other changes nothing.
std::string painted(std::string_view text, std::string_view colour, bool enabled);

}  // namespace cairn::modules
