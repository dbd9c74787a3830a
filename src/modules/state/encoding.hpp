// SPDX-License-Identifier: GPL-2.0-or-later
// The two encodings in Lmod's stored state. Loading OpenSSL for them would take longer than a whole
// command does.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cairn::modules {

std::string to_base64(std::string_view bytes);
/// Skips white space. Nothing if another character is outside the alphabet.
std::optional<std::string> from_base64(std::string_view text);

/// 40 hexadecimal digits. It tells changes apart and guards nothing.
std::string sha1_hex(std::string_view bytes);

}  // namespace cairn::modules
