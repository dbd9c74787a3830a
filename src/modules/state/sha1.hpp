// SPDX-License-Identifier: GPL-2.0-or-later
// SHA-1, for Lmod's stored state. Loading OpenSSL for it would take longer than a whole command
// does.
#pragma once

#include <string>
#include <string_view>

namespace cairn::modules {

/// 40 hexadecimal digits. It tells changes apart and guards nothing.
std::string sha1_hex(std::string_view bytes);

}  // namespace cairn::modules
