// SPDX-License-Identifier: GPL-2.0-or-later
// An HTTP server through libmicrohttpd. A few threads move the bytes of all connections.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/file.hpp"
#include "inventory/values.hpp"
#include "provision/server/lane.hpp"

struct MHD_Daemon;

namespace cairn::provision {

struct Endpoint {
    inventory::Ipv4 address = 0;
    std::uint16_t port = 0;

    [[nodiscard]] std::string text() const;
};

struct Range {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
};

/// Nothing for a header that asks for no single range, which RFC 9110 lets a server pass over.
std::optional<Range> range_in(std::string_view header, std::uint64_t size);

struct Request {
    /// HEAD comes as itself.
    std::string method;
    /// Decoded, and without the query.
    std::string path;
    Endpoint peer;
    /// At most 1 MiB.
    std::string body;
};

struct Response {
    unsigned status = 200;
    std::string body;
    const char* type = "text/plain; charset=utf-8";
    /// In place of the body. A request may ask for one range of it.
    UniqueFd file;
};

/// What answers requests. Several threads call it at once.
class Handler {
  public:
    virtual ~Handler() = default;
    /// Where a request that takes work is answered. Null for one that needs only a small stack.
    virtual Lane* lane_for(const Request& request) = 0;
    virtual Response answer(const Request& request) noexcept = 0;
    /// Closes all lanes.
    virtual void close() = 0;
};

class HttpServer {
  public:
    /// Throws a SystemError if it cannot listen.
    HttpServer(const Endpoint& endpoint, Handler& handler);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    /// Closes the handler.
    ~HttpServer();

  private:
    Handler& handler_;
    MHD_Daemon* daemon_ = nullptr;
};

}  // namespace cairn::provision
