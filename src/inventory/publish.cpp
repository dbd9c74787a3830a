// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/publish.hpp"

#include <fmt/core.h>

#include <csignal>
#include <set>

#include "common/lock.hpp"
#include "common/paths.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "inventory/dhcp.hpp"
#include "inventory/generated.hpp"

namespace cairn::inventory {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_file = std::size_t{256} << 20;
constexpr std::chrono::milliseconds hook_timeout = 2min;

/// 0 unless the file names a running dnsmasq.
pid_t running_dnsmasq(const Settings& settings) {
    const pid_t pid =
        parse_integer<pid_t>(trim(read_file_if_present(settings.dnsmasq_pid).value_or("")))
            .value_or(0);
    return pid > 0 && read_file_if_present(fmt::format("/proc/{}/comm", pid)) == "dnsmasq\n" ? pid
                                                                                             : 0;
}

/// dnsmasq gives an address to no other machine while it remembers the lease.
void release_leases(const Settings& settings, const std::string& before, const std::string& after) {
    const auto kept_lines = split(after, '\n');
    const std::set<std::string_view> kept{kept_lines.begin(), kept_lines.end()};
    for (const std::string_view line : split(before, '\n')) {
        if (const auto fields = split(line, ','); fields.size() == 5 && !kept.contains(line)) {
            release_lease(settings, fields[0], parse_ip(fields[2]).value_or(0));
        }
    }
}

class Publisher {
  public:
    Publisher(const Settings& settings, bool dry_run) : settings_{settings}, is_dry_{dry_run} {}

    void attempt(const std::function<void()>& step) {
        try {
            step();
        } catch (const Error& error) {
            result.faults.emplace_back(error.what());
        }
    }

    void update(const GeneratedFile& file) {
        const std::string before = read_file_if_present(file.path, largest_file).value_or("");
        if (before == file.text) {
            return;
        }
        if (!before.empty() && !before.starts_with(generated_mark)) {
            throw Error{file.path + " is not Cairn's, and stays as it is; move it away first"};
        }
        if (!is_dry_) {
            write(file, before);
        }
        result.written.push_back(file.path);
    }

    /// Runs `tell` if a file has changed since it last succeeded.
    void settle(const char* debt, const std::function<void()>& tell) {
        if (!is_dry_ && exists(settings_ / debt)) {
            attempt([&] {
                tell();
                remove_tree(settings_ / debt);
            });
        }
    }

    Published result;

  private:
    void write(const GeneratedFile& file, const std::string& before) {
        if (file.kind == "hosts" || file.kind == "dhcp") {
            write_file_atomically(settings_ / "dnsmasq.due", "");
        } else if (file.kind == "slurm" && !(before.empty() && file.text == generated_mark)) {
            write_file_atomically(settings_ / "slurm.due", "");
        }
        write_file_atomically(file.path, file.text);
        if (file.kind == "dhcp" && running_dnsmasq(settings_) != 0) {
            release_leases(settings_, before, file.text);
        } else if (file.kind == "dnsmasq" && running_dnsmasq(settings_) != 0) {
            result.warnings.push_back(file.path + " has changed, so restart dnsmasq");
        }
    }

    const Settings& settings_;
    bool is_dry_;
};

}  // namespace

Published publish(Inventory& inventory, bool dry_run) {
    const Settings& settings = inventory.settings();
    const UniqueFd lock =
        dry_run ? UniqueFd{} : lock_file(settings / "publish.lock", hook_timeout + 1min);
    Publisher publisher{settings, dry_run};
    for (const GeneratedFile& file : generate_files(inventory)) {
        publisher.attempt([&] { publisher.update(file); });
    }
    publisher.settle("dnsmasq.due", [&] {
        if (const pid_t pid = running_dnsmasq(settings); pid != 0) {
            check_system(::kill(pid, SIGHUP), "cannot tell dnsmasq of the change");
        }
    });
    publisher.settle("slurm.due", [&] {
        if (settings.on_slurm_change.empty()) {
            publisher.result.warnings.push_back(settings.slurm_nodes +
                                                " has changed, so restart slurmctld");
            return;
        }
        const ProcessResult hook = run_process(
            {.argv = {"/bin/sh", "-c", settings.on_slurm_change}, .timeout = hook_timeout});
        if (!hook.succeeded()) {
            throw Error{"on_slurm_change " + hook.describe()};
        }
    });
    return publisher.result;
}

}  // namespace cairn::inventory
