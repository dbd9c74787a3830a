// SPDX-License-Identifier: GPL-2.0-or-later
// clock_skew: the kernel's bound on its clock's error, and one question to an SNTP server.
#include <endian.h>
#include <fmt/core.h>
#include <netdb.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/timex.h>

#include <array>
#include <cerrno>

#include "common/error.hpp"
#include "common/isolation.hpp"
#include "common/text.hpp"
#include "health/hardware/checks.hpp"
#include "health/hardware/support.hpp"
#include "health/server_address.hpp"

namespace cairn::health::hardware {
namespace {

using namespace std::chrono_literals;
using std::chrono::microseconds;
using std::chrono::milliseconds;

struct ClockRules {
    std::optional<milliseconds> most_error;
    std::optional<Server> server;
    std::optional<milliseconds> most_offset;
    std::optional<milliseconds> timeout;
};

/// RFC 4330. A time is big-endian, in 2^-32 seconds since 1900.
struct Packet {
    /// Two bits of leap warning, three of version and three of mode.
    std::uint8_t flags = 0;
    std::uint8_t stratum = 0;
    std::array<std::uint8_t, 22> unused{};
    std::uint64_t originate = 0;
    std::uint64_t receive = 0;
    std::uint64_t transmit = 0;
};
static_assert(sizeof(Packet) == 48);

/// How far the server is ahead, give or take `doubt`.
struct Reading {
    microseconds offset;
    microseconds doubt;
};

std::string show(microseconds time) {
    return fmt::format("{:.3f} s", std::chrono::duration<double>{time}.count());
}

std::uint64_t ntp_now() {
    constexpr std::uint64_t seconds_from_1900_to_1970 = 2'208'988'800;
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    return ((static_cast<std::uint64_t>(now.tv_sec) + seconds_from_1900_to_1970) << 32) +
           (static_cast<std::uint64_t>(now.tv_nsec) << 32) / 1'000'000'000;
}

/// The subtraction wraps, and so stays right when the seconds overflow in 2036.
microseconds between(std::uint64_t from, std::uint64_t to) {
    const double seconds = static_cast<double>(static_cast<std::int64_t>(to - from)) * 0x1p-32;
    return std::chrono::round<microseconds>(std::chrono::duration<double>{seconds});
}

/// Nothing if no answer comes in time.
std::optional<Reading> ask_once(const addrinfo& address, const Deadline& deadline) {
    constexpr std::uint8_t version_4_client = 0x23;
    constexpr int server_mode = 4;
    constexpr int leap_unsynchronised = 3;
    constexpr int last_stratum = 15;
    const UniqueFd socket{check_system(::socket(address.ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0),
                                       "cannot make a socket")};
    check_system(::connect(socket.get(), address.ai_addr, address.ai_addrlen), "cannot reach it");
    // The server returns this field, so one that cannot be guessed marks the true answer.
    Packet request{version_4_client};
    check_system(::getrandom(&request.transmit, sizeof request.transmit, 0),
                 "cannot draw a number");
    const std::uint64_t sent = ntp_now();
    check_system(::send(socket.get(), &request, sizeof request, 0), "cannot reach it");
    pollfd wait{socket.get(), POLLIN, 0};
    while (!deadline.passed() && ::poll(&wait, 1, static_cast<int>(deadline.left().count())) > 0) {
        Packet reply;
        const int size = check_system(::recv(socket.get(), &reply, sizeof reply, MSG_DONTWAIT),
                                      "cannot reach it");
        const std::uint64_t arrived = ntp_now();
        if (size != sizeof reply || reply.originate != request.transmit ||
            (reply.flags & 7) != server_mode) {
            continue;
        }
        if (reply.flags >> 6 == leap_unsynchronised || reply.stratum == 0 ||
            reply.stratum > last_stratum || reply.transmit == 0) {
            throw Error{"it is not synchronised, or refuses to answer"};
        }
        const microseconds there = between(sent, be64toh(reply.receive));
        const microseconds back = between(be64toh(reply.transmit), arrived);
        return Reading{(there - back) / 2, std::chrono::abs(there + back) / 2};
    }
    return std::nullopt;
}

Reading ask(const Server& server, milliseconds timeout) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM};
    addrinfo* found = nullptr;
    if (const int code = ::getaddrinfo(server.host.c_str(), server.port.c_str(), &hints, &found)) {
        throw Error{::gai_strerror(code)};
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses{found, ::freeaddrinfo};
    // Packets get lost, and a name may have an address that is not served.
    constexpr int tries = 3;
    std::string cause = "no answer within " + format_duration(timeout);
    const addrinfo* address = found;
    for (int attempt = 0; attempt < tries; ++attempt) {
        try {
            if (const auto reading = ask_once(*address, Deadline{timeout / tries})) {
                return *reading;
            }
        } catch (const SystemError& error) {
            cause = error.what();
        }
        address = address->ai_next != nullptr ? address->ai_next : found;
    }
    throw Error{cause};
}

/// These two return words for a pass.
std::string examine_offset(const Node& node, const Server& server, const ClockRules& rules,
                           Findings& findings) {
    const milliseconds timeout = std::min(rules.timeout.value_or(3s), node.deadline().left() / 2);
    const milliseconds most = rules.most_offset.value_or(1s);
    node.expect_to_take(timeout);
    // In a child, since looking up a name has no deadline of its own.
    const Records answer = call_isolated("ask " + server.host + " for the time", timeout, [&] {
        const Reading reading = ask(server, timeout);
        return Records{std::to_string(reading.offset.count()),
                       std::to_string(reading.doubt.count())};
    });
    const microseconds offset{std::stoll(answer.at(0))};
    const microseconds doubt{std::stoll(answer.at(1))};
    const microseconds size = std::chrono::abs(offset);
    std::string finding = fmt::format("the clock is {} {} {}", show(size),
                                      offset > 0us ? "behind" : "ahead of", server.host);
    if (size - doubt > most) {
        findings.add(Status::failed, fmt::format("{} (limit {})", finding, format_duration(most)));
    } else if (size + doubt > most) {
        findings.add(Status::unknown, fmt::format("{}, give or take {}", finding, show(doubt)));
    }
    return finding;
}

std::string examine_kernel(milliseconds most, Findings& findings) {
    timex state{};
    check_system(::adjtimex(&state), "cannot ask the kernel about its clock");
    // The flag STA_UNSYNC will not do: chronyd leaves it set unless it has `rtcsync`. The kernel
    // raises the bound by 0.5 ms a second until a daemon lowers it, and stops at 16 s.
    const microseconds bound{state.maxerror};
    std::string finding = fmt::format("the clock's error is at most {}", show(bound));
    if (bound >= 16s) {
        findings.add(Status::failed, "the clock is not synchronised");
    } else if (bound > most) {
        findings.add(Status::failed, fmt::format("the clock's error may be {} (limit {})",
                                                 show(bound), format_duration(most)));
    }
    return finding;
}

}  // namespace

Check make_clock_skew(const Words& words) {
    ClockRules rules;
    for (const Option& option :
         parse_long_options(words, {"--max-error=", "--server=", "--max-offset=", "--timeout="})) {
        if (option.name == "--server") {
            if (rules.server) {
                throw UsageError{"it takes one --server; give another a line of its own"};
            }
            rules.server = parse_server(option.value, "123");
            if (!rules.server) {
                throw UsageError{quote(option.value) +
                                 " is not a server such as ntp1, ntp1:123 or [::1]:123"};
            }
        } else if (option.name == "--max-error") {
            rules.most_error = read_duration(option);
        } else {
            (option.name == "--timeout" ? rules.timeout : rules.most_offset) =
                read_duration(option);
        }
    }
    if (!rules.server && (rules.most_offset || rules.timeout)) {
        throw UsageError{"--max-offset and --timeout need --server"};
    }
    return [rules](Node& node) {
        Findings findings;
        Words good;
        if (rules.most_error || !rules.server) {
            good.push_back(examine_kernel(rules.most_error.value_or(5s), findings));
        }
        try {
            if (rules.server) {
                good.push_back(examine_offset(node, *rules.server, rules, findings));
            }
        } catch (const Error& error) {
            findings.add(Status::unknown, error.what());
        }
        return findings.verdict(join(good, "; "));
    };
}

}  // namespace cairn::health::hardware
