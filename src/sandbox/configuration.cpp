// SPDX-License-Identifier: GPL-2.0-or-later
#include "sandbox/configuration.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/account.hpp"
#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace cairn::sandbox {
namespace {

using Lines = std::vector<std::string>;

/// The ports are free, because the network is the sandbox's own. Nothing listens on the first.
constexpr int first_node_port = 17000;

std::string text_of(const Lines& lines) {
    return join(lines, "\n") + "\n";
}

std::string key_of(std::string_view line) {
    return to_lower(trim(line.substr(0, line.find('='))));
}

std::string_view value_of(std::string_view line) {
    return trim(line.substr(line.find('=') + 1));
}

/// "all" for "PartitionName=all Nodes=ALL".
std::string_view subject_of(std::string_view line) {
    return split(value_of(line), ' ').front();
}

std::string user_name() {
    const auto name = name_of_user(::geteuid());
    if (!name) {
        throw Error{fmt::format("Slurm needs a user name, and id {} has none", ::geteuid())};
    }
    return *name;
}

bool installed(const std::string& plugin) {
    return ::access((installation().plugins + "/" + plugin).c_str(), F_OK) == 0;
}

Lines cluster_lines(const Folder& folder) {
    const Installation& paths = installation();
    return {
        "ClusterName=sandbox",
        fmt::format("SlurmctldHost={}(127.0.0.1)", login_host),
        fmt::format("SlurmctldPort={}", controller_port),
        "SlurmUser=" + user_name(),
        "SlurmdUser=" + user_name(),
        "AuthType=auth/munge",
        // A requeued job waits for its credential to expire.
        "AuthInfo=socket=" + folder.munge_socket() + ",cred_expire=5",
        "PluginDir=" + (installed("") ? paths.plugins + ":" : "") + paths.slurm_plugins,
        "PlugStackConfig=" + folder / "plugstack.conf",
        "ProctrackType=proctrack/linuxproc",
        "SlurmdParameters=config_overrides",
        "SchedulerParameters=nohold_on_prolog_fail,batch_sched_delay=0,sched_interval=1",
        "ReturnToService=1",
        "KillWait=5",
        "MailProg=/bin/true",
        "StateSaveLocation=" + folder / "state",
        "SlurmctldPidFile=" + folder / "state/slurmctld.pid",
        "SlurmctldLogFile=" + folder / "log/slurmctld.log",
        "SlurmdSpoolDir=" + folder / "spool/%n",
        "SlurmdPidFile=" + folder / "spool/%n.pid",
        "SlurmdLogFile=" + folder / "log/%n.log",
    };
}

Lines cairn_lines(const Options& options) {
    Lines lines;
    if (installed("job_submit_cairn.so")) {
        lines.emplace_back("JobSubmitPlugins=cairn");
    }
    if (options.cray) {
        lines.insert(lines.end(), {"SelectType=select/cray", "TopologyPlugin=topology/cairn",
                                   "HealthCheckInterval=5"});
    } else {
        lines.emplace_back("SelectType=select/linear");  // The default differs by the version.
    }
    if (!options.check_config.empty()) {
        lines.insert(lines.end(), {"Prolog=" + installation().libexec + "/prolog",
                                   "PrologFlags=Alloc,DeferBatch"});
    }
    return lines;
}

Lines node_lines(const Options& options, const std::vector<Node>& nodes) {
    Lines lines;
    if (std::any_of(nodes.begin(), nodes.end(), [](const Node& node) { return node.gpus > 0; })) {
        lines.emplace_back("GresTypes=gpu");
    }
    int port = first_node_port;
    for (const std::string& name : options.front_ends ? slurmd_hosts(options, nodes) : Lines{}) {
        lines.push_back(
            fmt::format("FrontendName={} FrontendAddr=127.0.0.1 Port={}", name, ++port));
    }
    for (const Node& node : nodes) {
        lines.push_back(fmt::format(
            "NodeName={} NodeAddr=127.0.0.1 Port={} Sockets=1 CoresPerSocket={} RealMemory={}{}{}",
            node.name, node.has_slurmd ? ++port : first_node_port, node.cores, node.memory_mb,
            node.gpus > 0 ? fmt::format(" Gres=gpu:{}", node.gpus) : "",
            node.has_slurmd || options.front_ends
                ? ""
                : " State=DOWN Reason=\"no slurmd in this sandbox\""));
    }
    lines.emplace_back("PartitionName=all Nodes=ALL Default=YES");
    return lines;
}

}  // namespace

std::vector<std::string> slurmd_hosts(const Options& options, const std::vector<Node>& nodes) {
    std::vector<std::string> names;
    for (long number = 1; number <= options.front_ends.value_or(0); ++number) {
        names.push_back(fmt::format("front{}", number));
    }
    for (const Node& node : nodes) {
        if (node.has_slurmd) {
            names.push_back(node.name);
        }
    }
    return names;
}

std::string slurm_conf(const Options& options, const Folder& folder,
                       const std::vector<Node>& nodes) {
    Lines lines = cluster_lines(folder);
    for (const Lines& more : {cairn_lines(options), node_lines(options, nodes)}) {
        lines.insert(lines.end(), more.begin(), more.end());
    }
    for (const auto& line : options.slurm_conf) {
        const std::string key = key_of(line);
        const bool may_repeat =
            key == "nodename" || key == "partitionname" || key == "downnodes" || key == "nodeset";
        std::erase_if(lines, [&](const std::string& own) {
            return key_of(own) == key && (!may_repeat || subject_of(own) == subject_of(line));
        });
        if (key == "healthcheckprogram" && !value_of(line).empty()) {
            lines.push_back("HealthCheckProgram=" + folder / "health-check");
        } else if (!trim(line).ends_with('=')) {
            lines.push_back(line);
        }
    }
    return text_of(lines);
}

std::string health_check_script(const Options& options, const Folder& folder) {
    std::string_view program = "true";
    for (const std::string& line : options.slurm_conf) {
        program = key_of(line) == "healthcheckprogram" ? value_of(line) : program;
    }
    return fmt::format("#!/bin/sh\nSLURM_CONF={} exec {}\n", shell_quote(folder.slurm_conf()),
                       shell_quote(program));
}

std::string cgroup_conf() {
    // An older slurmd always loads a cgroup plugin. v1 touches nothing; v2 would call on systemd.
    return installation().slurm_version < "23.11" ? "CgroupPlugin=cgroup/v1\n"
                                                  : "CgroupPlugin=disabled\n";
}

std::string gres_conf(const Folder& folder, const std::vector<Node>& nodes) {
    Lines lines;
    for (const Node& node : nodes) {
        for (std::uint64_t gpu = 0; node.has_slurmd && gpu < node.gpus; ++gpu) {
            lines.push_back(fmt::format("NodeName={} Name=gpu File={}/gpu{}", node.name,
                                        folder.node(node.name), gpu));
        }
    }
    return text_of(lines);
}

std::string cairn_conf(const Options& options, const Folder& folder) {
    std::map<std::string, std::map<std::string, std::string>> sections;
    if (options.cray) {
        sections["alps"] = {{"apbasil", emulator_folder() + "/apbasil"},
                            {"apkill", emulator_folder() + "/apkill"}};
        sections["emulator"] = {{"socket", folder.alps_socket()},
                                {"munge_socket", folder.munge_socket()}};
    }
    if (!options.check_config.empty()) {
        sections["check"] = {{"config", options.check_config}, {"spool", folder / "check"}};
    }
    if (!options.chos.empty()) {
        sections["chos"] = {
            {"list", folder / "chos"}, {"image_owners", "anyone"}, {"run", folder / "chos-jobs"}};
    }
    for (const std::string_view setting : options.cairn_conf) {
        const auto dot = setting.find('.');
        sections[key_of(setting.substr(0, dot))][key_of(setting.substr(dot + 1))] =
            trim(setting.substr(setting.find('=') + 1));
    }
    Lines lines;
    for (const auto& [name, entries] : sections) {
        lines.push_back("[" + name + "]");
        for (const auto& [key, value] : entries) {
            const bool needs_quotes = value.find('#') != std::string::npos;
            lines.push_back(fmt::format("{0} = {2}{1}{2}", key, value, needs_quotes ? "\"" : ""));
        }
    }
    return text_of(lines);
}

std::string plugstack_conf(const Options& options, const Folder& folder) {
    Lines lines;
    const auto require = [&](bool wanted, std::string_view plugin) {
        if (wanted) {
            lines.push_back(fmt::format("required {}/spank_{}.so conf={}", installation().plugins,
                                        plugin, folder.cairn_conf()));
        }
    };
    require(options.cray, "cray");
    require(!options.check_config.empty(), "check");
    require(!options.chos.empty(), "chos");
    require(!options.chos.empty(), "chos_join");
    require(true, "modules");
    return text_of(lines);
}

std::string chos_list(const Options& options) {
    Lines lines{"%SHELLS"};
    for (std::string pair : options.chos) {
        pair[pair.find('=')] = ':';
        lines.push_back(pair);
    }
    return text_of(lines);
}

std::string hosts(const std::vector<std::string>& names) {
    Lines lines{"127.0.0.1 localhost", fmt::format("127.0.0.1 {}", login_host)};
    for (const std::string& name : names) {
        lines.push_back("127.0.0.1 " + name);
    }
    return text_of(lines);
}

}  // namespace cairn::sandbox
