// SPDX-License-Identifier: GPL-2.0-or-later
// An HTTP server through libmicrohttpd. Each connection has a thread, so a handler may wait.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/file.hpp"
#include "inventory/values.hpp"

struct MHD_Daemon;

namespace cairn::provision {

struct Endpoint {
    inventory::Ipv4 address = 0;
    std::uint16_t port = 0;

    [[nodiscard]] std::string text() const;
};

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

class HttpServer {
  public:
    /// It must not throw.
    using Handler = std::function<Response(const Request&)>;

    /// Throws a SystemError if it cannot listen.
    HttpServer(const Endpoint& endpoint, Handler handler);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    ~HttpServer();

  private:
    Handler handler_;
    MHD_Daemon* daemon_ = nullptr;
};

}  // namespace cairn::provision
