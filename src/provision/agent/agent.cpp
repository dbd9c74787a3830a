// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/agent/agent.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <netpacket/packet.h>
#include <unistd.h>

#include "common/installation.hpp"
#include "common/json_reading.hpp"
#include "common/paths.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace cairn::provision {
namespace {

using namespace std::chrono_literals;
using inventory::Words;

constexpr const char* server_file = "var/lib/cairn/agent/server";
constexpr std::string_view server_format = "cairn-server 1\n";

std::string program(std::string_view command) {
    return fmt::format("{}/cairn-{}", installation().libexec, command);
}

class Steps {
  public:
    Steps(Head& head, const SetUp& request) : head_{head}, request_{request} {}

    void say(std::string_view text) {
        request_.on_output(text);
        tell("log", text);
    }

    /// A boot does not fail for want of a listener.
    void tell(const std::string& step, std::string_view text) {
        try {
            if (!request_.dry_run && is_heard_) {
                head_.post("/install/" + step, text);
            }
        } catch (const Error&) {
            is_heard_ = false;
        }
    }

    void run(std::string_view title, Words argv) {
        argv.insert(argv.begin(), {"/bin/sh", "-c", "exec \"$@\" 2>&1", "sh"});
        const ProcessResult result = run_process(
            {.argv = argv, .timeout = 1h, .on_output = [&](std::string_view text) { say(text); }});
        if (!result.succeeded()) {
            throw Error{fmt::format("{} {}", title, result.describe())};
        }
    }

  private:
    Head& head_;
    const SetUp& request_;
    bool is_heard_ = true;
};

void take_name(const NodeIdentity& node, const SetUp& request) {
    const std::string remembered = path_in(request.root, server_file);
    make_folders(parent_folder(remembered));
    write_file_atomically(remembered, fmt::format("{}{}\n", server_format, request.server));
    make_folders(path_in(request.root, "etc"), 0755);
    write_file_atomically(path_in(request.root, "etc/hostname"), node.name + '\n');
    if (request.root == "/") {
        check_system(::sethostname(node.name.data(), node.name.size()), "cannot set the host name");
    }
}

/// Null, and a fault, unless the command printed a JSON object.
JsonDocument ask(const Words& argv, std::string& fault) {
    const ProcessResult result = run_process({.argv = argv, .timeout = 4min});
    fault =
        result.succeeded() ? "" : fmt::format("{} {}", last_part(argv.front()), result.describe());
    return {json_tokener_parse(result.output.c_str()), json_object_put};
}

/// Of the first 50 cards, which a report has room for.
std::string own_macs() {
    ifaddrs* first = nullptr;
    check_system(::getifaddrs(&first), "cannot list the network interfaces");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};
    Words macs;
    for (const ifaddrs* entry = first; entry != nullptr && macs.size() < 50;
         entry = entry->ifa_next) {
        const auto* const card = reinterpret_cast<const sockaddr_ll*>(entry->ifa_addr);
        if (card != nullptr && card->sll_family == AF_PACKET && card->sll_halen == 6) {
            macs.push_back(
                inventory::format_mac({reinterpret_cast<const char*>(card->sll_addr), 6}));
        }
    }
    return join(macs, " ");
}

void examine_health(inventory::Report& report) {
    std::string fault;
    const JsonDocument answer = ask({program("check"), "--local", "--dry-run", "--json"}, fault);
    Words failures;
    for (json_object* const check : json_items(answer.get(), "checks")) {
        if (json_string(check, "status") == "failed") {
            failures.push_back(
                fmt::format("{}: {}", json_string(check, "name"), json_string(check, "message")));
        }
    }
    report.health = !failures.empty() ? "failed" : fault.empty() ? "healthy" : "unknown";
    report.health_detail = failures.empty() ? fault : join(failures, "; ");
}

void examine_drift(const NodeIdentity& node, inventory::Report& report) {
    std::string fault;
    const JsonDocument answer = ask({program("sync"), "--dry-run", "--json",
                                     fmt::format("--host={}.{}", node.name, node.domain)},
                                    fault);
    Words targets;
    for (const char* const list : {"changes", "deferred"}) {
        for (json_object* const change : json_items(answer.get(), list)) {
            targets.push_back(json_string(change, "target"));
        }
    }
    report.drift = fault.empty() ? std::optional{std::ssize(targets)} : std::nullopt;
    report.drift_detail = fault.empty() ? join(targets, " ") : fault;
}

}  // namespace

std::string find_server(const std::string& given, const std::string& root) {
    constexpr std::string_view key = "cairn.server=";
    std::string found = given;
    const std::string line =
        given.empty() ? read_file_if_present("/proc/cmdline").value_or("") : "";
    for (const std::string_view word : split_words(line)) {
        found = word.starts_with(key) ? word.substr(key.size()) : found;
    }
    if (const auto text =
            found.empty() ? read_file_if_present(path_in(root, server_file)) : std::nullopt;
        text && text->starts_with(server_format)) {
        found = trim(std::string_view{*text}.substr(server_format.size()));
    }
    if (found.empty()) {
        throw UsageError{"no server is known: give --server, or boot with cairn.server=URL"};
    }
    return found;
}

void set_up_node(Head& head, const NodeIdentity& node, const SetUp& request) {
    if (!node.is_in_window) {
        throw Error{node.name + " is not in its install window, which only a network boot opens"};
    }
    Steps steps{head, request};
    steps.say(fmt::format("This is {}, of the types {}, with the add-ons: {}\n", node.name,
                          node.types, node.addons.empty() ? "none" : join(node.addons, " ")));
    if (request.dry_run) {
        return;
    }
    try {
        take_name(node, request);
        if (!node.addons.empty()) {
            const ScratchFolder folder{"cairn-addons"};
            for (const std::string& name : node.addons) {
                head.download("/addons/" + name, path_in(folder.path(), name + ".addon"));
            }
            steps.run("cairn image addon apply",
                      {program("image"), "addon", "apply", "--addons=" + folder.path(),
                       "--type=" + node.types, "--root=" + request.root});
        }
        if (request.syncs && Config::load(Config::default_path()).has_section("sync")) {
            steps.run("cairn sync", {program("sync"), "--no-block", "--root=" + request.root,
                                     fmt::format("--host={}.{}", node.name, node.domain)});
        }
    } catch (const Error& error) {
        steps.tell("log", fmt::format("cairn agent: {}\n", error.what()));
        steps.tell("failed", "");
        throw;
    }
}

inventory::Report examine_node(const NodeIdentity& node, const Config& config) {
    inventory::Report report{node.name, inventory::Hardware::probe()};
    report.macs = own_macs();
    if (config.has_section("check")) {
        examine_health(report);
    }
    if (config.has_section("sync")) {
        examine_drift(node, report);
    }
    return report;
}

}  // namespace cairn::provision
