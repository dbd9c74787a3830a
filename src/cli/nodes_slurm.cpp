// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/nodes_slurm.hpp"

#include <fmt/core.h>
#include <slurm/slurm.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>

#include "common/host_list.hpp"
#include "common/installation.hpp"
#include "common/slurm_files.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"
#include "health/cluster/survey.hpp"

namespace cairn::cli {
namespace {

using namespace std::chrono_literals;
using health::Launcher;
using health::Words;

constexpr std::chrono::milliseconds slurm_timeout = 10s;

auto make_host_list(const char* text) {
    auto* const list = slurm_hostlist_create(text);
    using List = std::remove_pointer_t<decltype(list)>;
    return std::unique_ptr<List, void (*)(List*)>{list, slurm_hostlist_destroy};
}

/// Nothing that a launcher or a shell could take for more than a name.
bool is_host_name(std::string_view name) {
    constexpr std::size_t longest = 253;
    return is_made_of(name, "-._") && name.size() <= longest && name.front() != '-';
}

Words names_in(std::string_view list) {
    return expand_hosts(list, health::most_nodes, Digits::name);
}

/// Slurm's settings as slurmctld has them; none if it does not answer.
std::vector<SlurmLine> ask_for_settings() {
    try {
        return running_settings(
            run_process({.argv = {"scontrol", "show", "config"}, .timeout = slurm_timeout}).output);
    } catch (const SystemError&) {
        return {};
    }
}

/// Without an allocation, srun works only for root and SlurmUser. slurmd then runs the Prolog and
/// no Epilog, even beside a job, which a site's own prolog may not expect.
bool srun_is_harmless(const std::vector<SlurmLine>& settings) {
    const SlurmLine* const user = last_setting(settings, "SlurmUser");
    return user != nullptr &&
           (::geteuid() == 0 || user->value().ends_with(fmt::format("({})", ::geteuid()))) &&
           std::ranges::all_of(settings, [](const SlurmLine& setting) {
               return setting.key() != "Prolog" || setting.value().empty() ||
                      setting.value() == installation().libexec + "/prolog";
           });
}

bool own_job_holds(const Words& nodes) {
    const Words names = names_in(environment_value("SLURM_JOB_NODELIST"));
    const std::set<std::string> held{names.begin(), names.end()};
    return std::all_of(nodes.begin(), nodes.end(),
                       [&](const std::string& node) { return held.contains(node); });
}

}  // namespace

Words hosts_named(const std::string& list) {
    if (is_host_name(list)) {
        return {list};
    }
    Words names;
    try {
        names = names_in(list);
    } catch (const UsageError& fault) {
        throw UsageError{fmt::format("{} is not a host list: {}", quote(list), fault.what())};
    }
    if (names.empty() || !std::ranges::all_of(names, is_host_name) ||
        list.find_first_of(";\"") != std::string::npos) {
        throw UsageError{quote(list) + " is not a host list such as nid[00001-00016],login"};
    }
    // As Slurm has them: each once, and n2 before n10.
    std::ranges::sort(names, [](const std::string& left, const std::string& right) {
        return ::strverscmp(left.c_str(), right.c_str()) < 0;
    });
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

std::string fold_hosts(const Words& names) {
    const auto list = make_host_list(nullptr);
    std::size_t room = 1;
    for (const std::string& name : names) {
        slurm_hostlist_push_host(list.get(), name.c_str());
        room += name.size() + 3;
    }
    slurm_hostlist_uniq(list.get());
    std::string text(room, '\0');
    if (slurm_hostlist_ranged_string(list.get(), text.size(), text.data()) < 0) {
        return join(names, ",");
    }
    return text.substr(0, text.find('\0'));
}

Launcher choose_launcher(const std::string& wanted, const Words& nodes, bool has_slurm) {
    if (!wanted.empty() && wanted != "srun" && wanted != "clush") {
        throw UsageError{fmt::format("--launcher: {} is neither srun nor clush", quote(wanted))};
    }
    if (wanted == "srun" && !has_slurm) {
        throw UsageError{"--launcher srun: there is no slurm.conf"};
    }
    Launcher launcher{.kind = Launcher::Kind::clush, .fold = fold_hosts};
    if (wanted == "clush" || !has_slurm) {
        return launcher;
    }
    const auto settings = ask_for_settings();
    const SlurmLine* const pmi = last_setting(settings, "MpiDefault");
    launcher.has_pmi = !environment_value("SLURM_MPI_TYPE").empty() ||
                       (pmi != nullptr && pmi->value() != "none" && !pmi->value().empty());
    launcher.job = own_job_holds(nodes) ? environment_value("SLURM_JOB_ID") : "";
    if (wanted == "srun" || !launcher.job.empty() || srun_is_harmless(settings)) {
        launcher.kind = Launcher::Kind::srun;
    }
    return launcher;
}

std::map<std::string, std::string> busy_nodes() {
    // SQUEUE_USERS and its like would hide jobs.
    const ProcessResult result = run_process(
        {.argv = {"squeue", "--noheader", "--all", "--states=RUNNING", "--format=%A %N"},
         .environment = environment_without({"SQUEUE_"}),
         .timeout = slurm_timeout});
    if (!result.succeeded()) {
        throw Error{"cannot tell which nodes are busy: squeue " + result.describe()};
    }
    std::map<std::string, std::string> busy;
    for (const auto& [job, nodes] : listed_pairs(result.output)) {
        if (job != environment_value("SLURM_JOB_ID")) {
            for (const std::string& node : names_in(nodes)) {
                busy.emplace(node, job);
            }
        }
    }
    return busy;
}

}  // namespace cairn::cli
