// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/request.hpp"

#include <netdb.h>
#include <sys/utsname.h>

#include <cstdlib>

#include "common/ini.hpp"
#include "common/paths.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

std::string kernel_host_name() {
    utsname system{};
    ::uname(&system);
    return system.nodename;
}

/// As dnsdomainname finds it.
std::string resolved_domain(const std::string& name) {
    const addrinfo hints{.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_DGRAM};
    addrinfo* found = nullptr;
    if (::getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) {
        return "";
    }
    const std::string whole = found->ai_canonname == nullptr ? "" : found->ai_canonname;
    ::freeaddrinfo(found);
    return whole.find('.') == std::string::npos ? "" : whole.substr(whole.find('.') + 1);
}

}  // namespace

Request default_request(const Config& config) {
    Request request;
    request.node = environment_value("SLURMD_NODENAME");
    if (request.node.empty()) {
        request.node = split(kernel_host_name(), '.').front();
    }
    const ConfigSection section = config
                                      .section("sync", {"config_dir", "root", "domain", "timeout",
                                                        "wait", "occasions", "reboot"})
                                      .value_or(ConfigSection{});
    request.config_dir = section.path("config_dir").value_or("");
    if (const std::string chosen = environment_value("LOSF_CONFIG_DIR"); !chosen.empty()) {
        request.config_dir = chosen;
        request.follows_config_dir = false;
    }
    request.root = section.path("root").value_or("/");
    if (const auto at = request.root.find("%n"); at != std::string::npos) {
        request.root.replace(at, 2, request.node);
    }
    request.domain = section.text("domain").value_or("");
    request.timeout = section.duration("timeout").value_or(request.timeout);
    request.patience = section.duration("wait").value_or(request.patience);
    request.reboot = section.choice("reboot", {"no", "idle", "drain"}).value_or("no");
    if (section.find("occasions") != nullptr) {
        const Words known = std::exchange(request.occasions, {});
        for (const ConfigEntry& word : listed_entries(section, "occasions")) {
            request.occasions.push_back(to_lower(word.value));
            if (request.occasions.back() != "none" &&
                std::count(known.begin(), known.end(), request.occasions.back()) == 0) {
                word.refuse("prolog, epilog, periodic or none");
            }
        }
    }
    return request;
}

std::string host_name(const Request& request, Reporter& report) {
    std::string name = request.host.empty() ? kernel_host_name() : request.host;
    if (name.find('.') != std::string::npos) {
        return name;
    }
    report.step("looking up the domain of", name);
    const std::string domain =
        request.domain.empty() && request.host.empty() ? resolved_domain(name) : request.domain;
    return domain.empty() ? name : name + "." + domain;
}

Identity identify_host(const Request& request, Reporter& report) {
    const std::string name = host_name(request, report);
    report.fact("host", name);
    if (request.config_dir.empty()) {
        throw UsageError{
            "no configuration is named: give --config-dir, set LOSF_CONFIG_DIR, or put "
            "config_dir in cairn.conf's [sync]"};
    }
    const std::string top = without_trailing_slashes(absolute_path_of(request.config_dir));
    report.step("reading", top);
    Identity identity = identify(top, {name, request.type, request.follows_config_dir});
    report.fact("cluster", identity.cluster);
    report.fact("type", identity.type);
    report.fact("directory", identity.directory);
    return identity;
}

}  // namespace cairn::sync
