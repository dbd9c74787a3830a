// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/server/http.hpp"

#include <fmt/core.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::provision {
namespace {

constexpr std::size_t largest_body = std::size_t{1} << 20;
constexpr unsigned most_connections = 8192;
constexpr unsigned most_from_one_address = 32;
constexpr unsigned idle_seconds = 60;
/// Whatever recurses runs in a lane.
constexpr std::size_t connection_stack = std::size_t{256} << 10;

MHD_Response* file_response(MHD_Connection* connection, Response& response) {
    struct stat status {};
    check_system(::fstat(response.file.get(), &status), "cannot read a file");
    const auto size = static_cast<std::uint64_t>(status.st_size);
    const char* const header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Range");
    const auto asked = range_in(header == nullptr ? "" : header, size);
    const Range range = asked.value_or(Range{0, size});
    const bool is_outside = asked && range.first >= range.end;
    MHD_Response* const answer =
        MHD_create_response_from_fd_at_offset64(is_outside ? 0 : range.end - range.first,
                                                response.file.get(), is_outside ? 0 : range.first);
    if (answer != nullptr) {
        response.file.release();
        response.type = "application/octet-stream";
        MHD_add_response_header(answer, "Accept-Ranges", "bytes");
    }
    if (answer != nullptr && asked) {
        response.status = is_outside ? MHD_HTTP_RANGE_NOT_SATISFIABLE : MHD_HTTP_PARTIAL_CONTENT;
        const std::string part =
            is_outside ? "*" : fmt::format("{}-{}", range.first, range.end - 1);
        MHD_add_response_header(answer, "Content-Range",
                                fmt::format("bytes {}/{}", part, size).c_str());
    }
    return answer;
}

MHD_Result send(MHD_Connection* connection, Response response) {
    const bool is_file = static_cast<bool>(response.file);
    const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> answer{
        is_file ? file_response(connection, response)
                : MHD_create_response_from_buffer(response.body.size(), response.body.data(),
                                                  MHD_RESPMEM_MUST_COPY),
        MHD_destroy_response};
    if (!answer) {
        return MHD_NO;
    }
    MHD_add_response_header(answer.get(), "Content-Type", response.type);
    MHD_add_response_header(answer.get(), "X-Content-Type-Options", "nosniff");
    if (!is_file) {
        MHD_add_response_header(answer.get(), "Cache-Control", "no-store");
        MHD_add_response_header(answer.get(), "Content-Security-Policy",
                                "default-src 'none'; style-src 'unsafe-inline'; img-src data:");
    }
    return MHD_queue_response(connection, response.status, answer.get());
}

Response answer(Handler& handler, const Request& request) {
    Lane* const lane = handler.lane_for(request);
    if (lane == nullptr) {
        return handler.answer(request);
    }
    Response response{503};
    lane->run([&] { response = handler.answer(request); });
    return response;
}

/// Called for the headers, for each piece of the body, and for its end.
MHD_Result on_request(void* handler, MHD_Connection* connection, const char* url,
                      const char* method, const char* /*version*/, const char* data,
                      std::size_t* size, void** state) noexcept {
    try {
        if (*state == nullptr) {
            const auto* const peer = reinterpret_cast<const sockaddr_in*>(
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
                    ->client_addr);
            *state =
                new Request{method, url, {ntohl(peer->sin_addr.s_addr), ntohs(peer->sin_port)}};
            const char* const length =
                MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
            return length != nullptr && parse_integer<std::size_t>(length) > largest_body
                       ? send(connection, {413, "A request may have 1 MiB.\n"})
                       : MHD_YES;
        }
        Request& request = *static_cast<Request*>(*state);
        if (*size > 0) {
            request.body.append(data, std::exchange(*size, 0));
            return request.body.size() > largest_body ? MHD_NO : MHD_YES;
        }
        return send(connection, answer(*static_cast<Handler*>(handler), request));
    } catch (const std::exception&) {
        return MHD_NO;
    }
}

void on_end(void* /*unused*/, MHD_Connection* /*connection*/, void** state,
            MHD_RequestTerminationCode /*why*/) noexcept {
    delete static_cast<Request*>(std::exchange(*state, nullptr));
}

}  // namespace

std::optional<Range> range_in(std::string_view header, std::uint64_t size) {
    constexpr std::string_view unit = "bytes=";
    const auto ends = split(header.starts_with(unit) ? header.substr(unit.size()) : "", '-');
    const auto first = parse_integer<std::uint64_t>(ends.front());
    const auto last = parse_integer<std::uint64_t>(ends.back());
    if (ends.size() != 2 || (!first && !last) || (!first && !ends[0].empty()) ||
        (!last && !ends[1].empty())) {
        return std::nullopt;
    }
    return first ? Range{*first, last && *last < size ? *last + 1 : size}
                 : Range{size - std::min(*last, size), size};
}

std::string Endpoint::text() const {
    return fmt::format("{}:{}", inventory::format_ip(address), port);
}

HttpServer::HttpServer(const Endpoint& endpoint, Handler& handler) : handler_{handler} {
    UniqueFd socket{check_system(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                                 "cannot make a socket")};
    const int on = 1;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    const sockaddr_in address{AF_INET, htons(endpoint.port), {htonl(endpoint.address)}};
    check_system(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
                 "cannot listen on", endpoint.text());
    check_system(::listen(socket.get(), most_connections), "cannot listen on", endpoint.text());
    // Only with a thread for each connection does libmicrohttpd send 2 MiB of a file at a time, and
    // not 128 KiB, which is a quarter slower.
    daemon_ = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, nullptr,
        nullptr, on_request, &handler_, MHD_OPTION_LISTEN_SOCKET, socket.release(),
        MHD_OPTION_NOTIFY_COMPLETED, on_end, nullptr, MHD_OPTION_CONNECTION_LIMIT, most_connections,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, most_from_one_address, MHD_OPTION_CONNECTION_TIMEOUT,
        idle_seconds, MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, MHD_OPTION_THREAD_STACK_SIZE,
        connection_stack, MHD_OPTION_END);
    if (daemon_ == nullptr) {
        throw Error{"libmicrohttpd cannot start on " + endpoint.text()};
    }
}

HttpServer::~HttpServer() {
    // The daemon waits for its threads, and they for the lanes.
    handler_.close();
    MHD_stop_daemon(daemon_);
}

}  // namespace cairn::provision
