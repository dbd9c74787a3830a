// SPDX-License-Identifier: GPL-2.0-or-later
// boot-storm PORT NODES PATH=BYTES...: each node, from 127.1.1.0 up, fetches the paths in turn from
// 127.1.0.1. Prints the seconds until the last has all, and the count of wrong answers. The bodies
// are dropped in the kernel, so that the server's work is what is measured.
#include <fmt/core.h>
#include <netinet/in.h>

#include <atomic>
#include <latch>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"

namespace {

using namespace cairn;

constexpr std::uint32_t head = 0x7F010001;
constexpr std::uint32_t first_node = 0x7F010100;

/// Whether the answer is 200 and has exactly `bytes`.
bool fetch(const UniqueFd& socket, std::string_view path, std::size_t bytes) {
    write_all(socket.get(), fmt::format("GET {} HTTP/1.1\r\nHost: head\r\n\r\n", path), "a socket");
    std::string text;
    std::array<char, 4096> buffer{};
    while (text.find("\r\n\r\n") == std::string::npos) {
        const ssize_t size = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
        if (size <= 0) {
            return false;
        }
        text.append(buffer.data(), static_cast<std::size_t>(size));
    }
    if (!text.starts_with("HTTP/1.1 200") ||
        text.find(fmt::format("Content-Length: {}\r\n", bytes)) == std::string::npos) {
        return false;
    }
    for (std::size_t have = text.size() - text.find("\r\n\r\n") - 4; have < bytes;) {
        const ssize_t size = ::recv(socket.get(), nullptr, bytes - have, MSG_TRUNC);
        if (size <= 0) {
            return false;
        }
        have += static_cast<std::size_t>(size);
    }
    return true;
}

bool boot(std::uint32_t node, std::uint16_t port, std::span<char*> files) {
    const UniqueFd socket{check_system(::socket(AF_INET, SOCK_STREAM, 0), "cannot make a socket")};
    const timeval patience{60, 0};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in from{AF_INET, 0, {htonl(first_node + node)}};
    const sockaddr_in to{AF_INET, htons(port), {htonl(head)}};
    return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&from), sizeof from) == 0 &&
           ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0 &&
           std::ranges::all_of(files, [&](std::string_view file) {
               const auto parts = split(file, '=');
               return fetch(socket, parts.front(),
                            parse_integer<std::size_t>(parts.back()).value());
           });
}

}  // namespace

int main(int argc, char** argv) {
    if (argc < 4) {
        fmt::print(stderr, "usage: boot-storm PORT NODES PATH=BYTES...\n");
        return 2;
    }
    const auto port = parse_integer<std::uint16_t>(argv[1]).value();
    const auto count = parse_integer<std::uint32_t>(argv[2]).value();
    std::latch start{1};
    std::atomic<int> errors = 0;
    std::vector<std::jthread> nodes;
    for (std::uint32_t node = 0; node < count; ++node) {
        nodes.emplace_back([&, node] {
            start.wait();
            errors += boot(node, port, {argv + 3, argv + argc}) ? 0 : 1;
        });
    }
    const auto begun = std::chrono::steady_clock::now();
    start.count_down();
    nodes.clear();
    fmt::print("{:.4f} {}\n",
               std::chrono::duration<double>{std::chrono::steady_clock::now() - begun}.count(),
               errors.load());
    return 0;
}
