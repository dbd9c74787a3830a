// SPDX-License-Identifier: GPL-2.0-or-later
// cairn serve: the head's HTTP server, until SIGTERM or SIGINT.
#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <list>

#include "cli/command_line.hpp"
#include "cli/nodes_slurm.hpp"
#include "common/encoding.hpp"
#include "common/text.hpp"
#include "provision/server/service.hpp"

namespace {

using namespace cairn;
using namespace cairn::provision;

void log_lines(const std::string& text) {
    for (const std::string_view line : split(text, '\n')) {
        std::fprintf(stderr, "cairn serve: %s\n", one_line(line).c_str());
    }
}

/// A connection takes two descriptors.
void raise_file_limit() {
    rlimit files{};
    if (::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
        ::setrlimit(RLIMIT_NOFILE, &files);
    }
}

int serve(const Words& addresses, bool dry_run) {
    ServeSettings settings = ServeSettings::read(Config::load(Config::default_path()));
    settings.listen.resize(addresses.empty() ? settings.listen.size() : 0);
    for (const std::string& address : addresses) {
        settings.listen.push_back(parse_endpoint(address, settings.cluster.port));
    }
    const inventory::Settings& cluster = settings.cluster;
    if (cluster.network && std::ranges::none_of(settings.listen, [&](const Endpoint& one) {
            return (one.address == 0 || one.address == cluster.head) && one.port == cluster.port;
        })) {
        log_lines(fmt::format("nodes look for {}, which `listen` in [serve] does not name",
                              cluster.server_url()));
    }
    if (dry_run) {
        for (const Endpoint& endpoint : settings.listen) {
            fmt::print("would listen on http://{}/\n", endpoint.text());
        }
        return 0;
    }
    raise_file_limit();
    // Else the memory for each kickstart comes from the kernel anew, which takes longer than
    // making it does.
    ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 16 << 20);
    std::signal(SIGPIPE, SIG_IGN);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    ::pthread_sigmask(SIG_BLOCK, &stops, nullptr);

    Service service{settings, cli::fold_hosts, log_lines};
    std::list<HttpServer> servers;
    for (const Endpoint& endpoint : settings.listen) {
        servers.emplace_back(endpoint, service);
    }
    for (const Endpoint& endpoint : settings.listen) {
        log_lines(fmt::format("listening on http://{}/", endpoint.text()));
    }
    int caught = 0;
    ::sigwait(&stops, &caught);
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    Words addresses;
    bool dry_run = false;
    return cli::run(argc, argv,
                    {"cairn serve", "Serve network boots, kickstarts, packages and the status page",
                     "cairn serve --listen 10.1.0.1 --listen 127.0.0.1"},
                    [&](cli::Command& command) {
                        command
                            .option("--listen", addresses, "ADDRESS[:PORT]",
                                    "In place of `listen` in [serve] (127.0.0.1:8470)")
                            .flag("--dry-run", dry_run, "Only read the settings")
                            .action([&] { return serve(addresses, dry_run); });
                    });
}
