// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/dhcp.hpp"

#include <ifaddrs.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::inventory {
namespace {

constexpr std::uint16_t server_port = 67;
constexpr std::size_t udp_header = 8;
constexpr std::size_t client_address_at = 12;
constexpr std::size_t mac_at = 28;
constexpr std::size_t cookie_at = 236;
/// A request, from Ethernet, with six bytes of address.
constexpr std::string_view request_start = "\x01\x01\x06";
constexpr std::string_view cookie = "\x63\x82\x53\x63";
constexpr char message_type = 53;
constexpr char server_identifier = 54;
constexpr char vendor_class = 60;
constexpr char end_option = '\xff';
constexpr char release_type = 7;

std::string interface_with(Ipv4 address) {
    ifaddrs* first = nullptr;
    check_system(::getifaddrs(&first), "cannot list the network interfaces");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET &&
            reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr.s_addr ==
                htonl(address)) {
            return std::string{split(entry->ifa_name, ':').front()};
        }
    }
    throw Error{"no interface of this machine has the head's address " + format_ip(address)};
}

void tie_to(const UniqueFd& socket, const std::string& interface) {
    check_system(::setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, interface.c_str(),
                              static_cast<socklen_t>(interface.size())),
                 "cannot use", interface);
}

std::string bytes_of(Ipv4 address) {
    const Ipv4 ordered = htonl(address);
    return {reinterpret_cast<const char*>(&ordered), sizeof ordered};
}

}  // namespace

std::optional<AddressRequest> parse_address_request(std::string_view packet) {
    const std::size_t start = packet.empty() ? 0 : (packet.front() & 15UL) * 4 + udp_header;
    if (packet.size() < start + cookie_at + cookie.size()) {
        return std::nullopt;
    }
    const std::string_view message = packet.substr(start);
    if (!message.starts_with(request_start) || !message.substr(cookie_at).starts_with(cookie)) {
        return std::nullopt;
    }
    AddressRequest request{format_mac(message.substr(mac_at, 6))};
    bool is_discover = false;
    for (std::string_view rest = message.substr(cookie_at + cookie.size());
         rest.size() >= 2 && rest.front() != end_option;) {
        const std::string_view value = rest.substr(2, static_cast<unsigned char>(rest[1]));
        is_discover = is_discover || (rest.front() == message_type && value == "\x01");
        request.is_pxe =
            request.is_pxe || (rest.front() == vendor_class && value.starts_with("PXEClient"));
        rest.remove_prefix(rest.front() == 0 ? 1 : 2 + value.size());
    }
    return is_discover ? std::optional{request} : std::nullopt;
}

RequestListener::RequestListener(const Settings& settings)
    : interface_{interface_with(settings.head)},
      socket_{check_system(::socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_UDP),
                           "cannot listen for DHCP requests")} {
    // Only what goes to the server's port: the length of the IP header, then the port behind it.
    std::array<sock_filter, 5> program{
        {BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0), BPF_STMT(BPF_LD | BPF_H | BPF_IND, 2),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, server_port, 0, 1), BPF_STMT(BPF_RET | BPF_K, 0xffff),
         BPF_STMT(BPF_RET | BPF_K, 0)}};
    const sock_fprog filter{program.size(), program.data()};
    check_system(::setsockopt(socket_.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter),
                 "cannot filter packets");
    tie_to(socket_, interface_);
}

std::optional<AddressRequest> RequestListener::next(std::chrono::milliseconds patience) {
    pollfd waiting{socket_.get(), POLLIN, 0};
    std::array<char, 2048> packet{};
    const ssize_t size = ::poll(&waiting, 1, static_cast<int>(patience.count())) == 1
                             ? ::recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT)
                             : 0;
    return parse_address_request(
        {packet.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
}

void release_lease(const Settings& settings, std::string_view mac, Ipv4 address) {
    std::string message(cookie_at, '\0');
    message.replace(0, request_start.size(), request_start);
    message.replace(client_address_at, 4, bytes_of(address));
    for (std::size_t at = mac_at; const std::string_view byte : split(mac, ':')) {
        message.at(at++) = static_cast<char>(parse_integer<unsigned>(byte, 16).value_or(0));
    }
    message += std::string{cookie} + message_type + '\x01' + release_type + server_identifier +
               '\x04' + bytes_of(settings.head) + end_option;
    const UniqueFd socket{
        check_system(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot make a socket")};
    tie_to(socket, interface_with(settings.head));
    const sockaddr_in server{AF_INET, htons(server_port), {htonl(settings.head)}};
    check_system(::sendto(socket.get(), message.data(), message.size(), 0,
                          reinterpret_cast<const sockaddr*>(&server), sizeof server),
                 "cannot release the lease of", mac);
}

}  // namespace cairn::inventory
