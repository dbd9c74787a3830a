// SPDX-License-Identifier: GPL-2.0-or-later
// A server, as a check's option or a setting names it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cairn::health {

struct Server {
    std::string host;
    std::string port;
};

/// HOST, HOST:PORT, an IPv6 address or [ADDRESS]:PORT. Nothing for another text.
std::optional<Server> parse_server(std::string_view text, std::string_view usual_port);

}  // namespace cairn::health
