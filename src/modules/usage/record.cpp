// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/usage/record.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "common/account.hpp"
#include "common/deadline.hpp"
#include "common/isolation.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"
#include "modules/usage/settings.hpp"
#include "modules/usage/sinks.hpp"

namespace cairn::modules {
namespace {

constexpr unsigned writer_lifetime_seconds = 10;
constexpr std::chrono::milliseconds patience_for_job{500};

/// True if that can be told without touching a file system that might hang.
bool known_to_be_off(Occasion occasion, const std::vector<std::string>& candidates) {
    for (const auto& path : candidates) {
        if (!lies_on_root(path)) {
            return false;
        }
        if (::access(path.c_str(), F_OK) == 0) {
            return !site_settings(Config::load(path)).occasions.contains(occasion);
        }
    }
    return true;
}

std::vector<UsageEntry> entries_for(Occasion occasion, const std::vector<Use>& uses) {
    UsageEntry entry{.time = std::time(nullptr), .occasion = occasion};
    entry.user = user_label(::geteuid());
    entry.host = own_host_name();
    entry.job = environment_value("SLURM_JOB_ID");
    std::vector<UsageEntry> entries;
    for (const auto& use : uses) {
        entry.use = use;
        entries.push_back(entry);
    }
    return entries;
}

/// Runs `body` in a child that nobody has to wait for: it holds none of the caller's descriptors,
/// is out of reach of the terminal, and dies of an alarm if it gets stuck.
pid_t start_writer(const auto& body) {
    // At a logout, the terminal may hang up before the child has left its session.
    const auto on_hangup = std::signal(SIGHUP, SIG_IGN);
    const pid_t child = ::fork();
    if (child != 0) {
        std::signal(SIGHUP, on_hangup);
        return child;
    }
    ::setsid();
    const int nothing = ::open("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        nothing < 0 ? ::close(stream) : ::dup2(nothing, stream);
    }
    ::closefrom(STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGALRM, SIG_DFL);
    std::signal(SIGXFSZ, SIG_IGN);
    ::alarm(writer_lifetime_seconds);
    try {
        body();
    } catch (...) {
        ::_exit(EXIT_FAILURE);
    }
    ::_exit(EXIT_SUCCESS);
}

void await(pid_t child, std::chrono::milliseconds patience) {
    wait_until(Deadline{patience}, [&] { return ::waitpid(child, nullptr, WNOHANG) != 0; });
}

void write_entries(const SiteSettings& settings, const std::vector<UsageEntry>& entries) {
    const auto to_syslog = [&] { send_to_syslog(*settings.syslog_socket, entries); };
    if (!settings.spool) {
        to_syslog();
        return;
    }
    // In a process of its own, so that neither place keeps the entries from the other.
    const pid_t second = settings.syslog_socket ? start_writer(to_syslog) : 0;
    append_to_spool(*settings.spool, entries);
    if (second > 0) {
        await(second, patience_for_job);
    }
}

}  // namespace

void record_usage(Occasion occasion, const std::vector<Use>& uses) noexcept {
    try {
        const char* const wanted = std::getenv(usage_switch);
        if (wanted != nullptr && !parse_boolean(wanted).value_or(true)) {
            return;
        }
        const auto candidates = config_candidates();
        if (uses.empty() || known_to_be_off(occasion, candidates)) {
            return;
        }
        const pid_t writer = start_writer([&] {
            const SiteSettings settings = read_site_settings(candidates);
            if (settings.occasions.contains(occasion)) {
                write_entries(settings, entries_for(occasion, uses));
            }
        });
        if (writer > 0 && occasion == Occasion::job) {
            await(writer, patience_for_job);
        }
    } catch (...) {
        // A fault in cairn.conf is not the user's to mend; `cairn modules usage` reports it.
        return;
    }
}

}  // namespace cairn::modules
