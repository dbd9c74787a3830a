// SPDX-License-Identifier: GPL-2.0-or-later
// Bytes as text, and text made fit for where it goes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cairn {

std::string to_base64(std::string_view bytes);
/// Skips white space. Nothing if another character is outside the alphabet.
std::optional<std::string> from_base64(std::string_view text);

bool is_utf8(std::string_view bytes);
/// With U+FFFD for each byte that is not UTF-8.
std::string as_utf8(std::string_view bytes);
/// As as_utf8, with a space for each control character, so that it cannot steer a terminal.
std::string one_line(std::string_view bytes);

/// For HTML and SVG, in an element or an attribute.
std::string escape_markup(std::string_view text);

}  // namespace cairn
