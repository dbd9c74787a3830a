// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/server_address.hpp"

#include <algorithm>
#include <cstdint>

#include "common/text.hpp"

namespace cairn::health {

std::optional<Server> parse_server(std::string_view text, std::string_view usual_port) {
    std::string_view host = text;
    std::string_view port = usual_port;
    if (const auto colon = text.rfind(':');
        colon != text.npos && colon > 0 && (text.find(':') == colon || text[colon - 1] == ']')) {
        host = text.substr(0, colon);
        port = text.substr(colon + 1);
    }
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    }
    if (host.empty() || host.find_first_of(" /,[]") != host.npos ||
        std::ranges::count(host, ':') == 1 || parse_integer<std::uint16_t>(port).value_or(0) == 0) {
        return std::nullopt;
    }
    return Server{std::string{host}, std::string{port}};
}

}  // namespace cairn::health
