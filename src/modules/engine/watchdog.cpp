// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/watchdog.hpp"

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <string_view>

namespace cairn::modules {
namespace {

volatile std::sig_atomic_t has_killed = 0;
bool is_watching = false;

/// Runs in a signal handler, so it allocates nothing.
void kill_children_of(pid_t parent) {
    std::array<char, 512> text{};
    char* end = text.data();
    for (const std::string_view part : {"/proc/", "/task/"}) {
        end = std::to_chars(std::copy(part.begin(), part.end(), end), text.end(), parent).ptr;
    }
    std::copy_n("/children", sizeof "/children", end);
    const int list = ::open(text.data(), O_RDONLY | O_CLOEXEC);
    const char* const last =
        text.data() + std::max<ssize_t>(::read(list, text.data(), text.size()), 0);
    ::close(list);
    pid_t child = 0;
    for (const char* at = text.data(); at < last; ++at) {
        at = std::from_chars(at, last, child).ptr;
        // Each number ends in a space; one without it was cut short.
        if (at < last && child > 1) {
            ::kill(child, SIGSTOP);
            kill_children_of(child);
            ::kill(child, SIGKILL);
            has_killed = 1;
        }
    }
}

void on_alarm(int) {
    const int saved = errno;
    kill_children_of(::getpid());
    errno = saved;
}

}  // namespace

void end_children_after(std::chrono::seconds limit) {
    if (!is_watching) {
        is_watching = true;
        struct sigaction action {};
        action.sa_handler = on_alarm;
        action.sa_flags = SA_RESTART;
        ::sigaction(SIGALRM, &action, nullptr);
        const itimerval timer{.it_interval = {0, 50000}, .it_value = {limit.count(), 0}};
        ::setitimer(ITIMER_REAL, &timer, nullptr);
    }
}

bool stop_watching_children() {
    if (is_watching) {
        is_watching = false;
        const itimerval off{};
        ::setitimer(ITIMER_REAL, &off, nullptr);
    }
    const bool killed = has_killed != 0;
    has_killed = 0;
    return killed;
}

}  // namespace cairn::modules
