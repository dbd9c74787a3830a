// SPDX-License-Identifier: GPL-2.0-or-later
#include "sandbox/cluster.hpp"

#include <fmt/core.h>
#include <sys/random.h>

#include <algorithm>
#include <filesystem>

#include "common/config.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/node_ids.hpp"
#include "cray/settings.hpp"
#include "sandbox/configuration.hpp"
#include "sandbox/daemons.hpp"
#include "sandbox/namespaces.hpp"

namespace cairn::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr long default_nodes = 4;

void start_munge(const Folder& folder) {
    std::string key(128, '\0');
    check_system(::getrandom(key.data(), key.size(), 0), "cannot make a munge key");
    write_file_atomically(folder / "munge.key", key, 0600);
    // --force: munged distrusts a folder under /tmp, and any whose owner a user namespace hides.
    start_daemon(folder, "munged",
                 {"munged", "--foreground", "--force", "--socket=" + folder.munge_socket(),
                  "--key-file=" + folder / "munge.key", "--pid-file=" + folder / "state/munged.pid",
                  "--seed-file=" + folder / "state/munged.seed", "--origin=127.0.0.1"});
    await_daemons(folder, {"munged"}, [&] { return fs::exists(folder / "state/munged.pid"); });
}

std::vector<Node> plain_nodes(const Options& options) {
    std::vector<Node> nodes;
    for (Nid nid = 1; nid <= options.nodes.value_or(default_nodes); ++nid) {
        nodes.push_back(
            {.name = nid_name(nid), .gpus = static_cast<std::uint64_t>(options.gpus.value_or(0))});
    }
    return nodes;
}

void start_emulator(const Options& options, const Folder& folder) {
    std::vector<std::string> argv{emulator_folder() + "/apsched"};
    if (options.inventory.empty()) {
        const Node node;
        argv.insert(argv.end(), {fmt::format("--nodes=1-{}", options.nodes.value_or(default_nodes)),
                                 fmt::format("--cores={}", node.cores),
                                 fmt::format("--memory={}", node.memory_mb),
                                 fmt::format("--gpus={}", options.gpus.value_or(0))});
    } else {
        argv.push_back("--inventory=" + options.inventory);
    }
    if (!options.protocol.empty()) {
        argv.push_back("--protocol=" + options.protocol);
    }
    start_daemon(folder, "apsched", argv);
    await_daemons(folder, {"apsched"}, [&] { return fs::exists(folder.alps_socket()); });
}

/// Every node of the emulator. The first usable ones, in ALPS's order, get a slurmd.
std::vector<Node> cray_nodes(const Options& options, const Config& config) {
    std::vector<Node> nodes;
    long slurmds = options.nodes.value_or(default_nodes);
    for (const auto& node : basil::Client{cray::read_settings(config).client}.inventory().nodes) {
        const auto gpus = std::count_if(node.accelerators.begin(), node.accelerators.end(),
                                        [](const auto& each) { return each.usable(); });
        nodes.push_back({.name = nid_name(node.nid),
                         .cores = std::max(node.cores, 1U),
                         .memory_mb = std::max<std::uint64_t>(node.memory_mb, 1),
                         // An ALPS before BASIL 1.2 lists no GPUs.
                         .gpus = static_cast<std::uint64_t>(options.gpus.value_or(gpus)),
                         .has_slurmd = node.usable() && slurmds-- > 0});
    }
    if (std::none_of(nodes.begin(), nodes.end(),
                     [](const Node& node) { return node.has_slurmd; })) {
        throw UsageError{"--inventory: none of its nodes is up and in batch mode"};
    }
    return nodes;
}

void create_hosts(const Folder& folder, const std::vector<std::string>& names,
                  const std::vector<Node>& nodes) {
    for (const std::string& name : names) {
        create_node(folder, name);
        fs::create_directory(folder / ("spool/" + name));
    }
    for (const Node& node : nodes) {
        for (std::uint64_t gpu = 0; node.has_slurmd && gpu < node.gpus; ++gpu) {
            // Slurm counts a GPU only if it has a device file.
            fs::create_symlink("/dev/null", fmt::format("{}/gpu{}", folder.node(node.name), gpu));
        }
    }
}

}  // namespace

void start_cluster(const Options& options, const Folder& folder) {
    write_file_atomically(folder.cairn_conf(), cairn_conf(options, folder));
    const Config config = Config::load(folder.cairn_conf());
    start_munge(folder);
    if (options.cray) {
        start_emulator(options, folder);
    }
    std::vector<Node> nodes = options.cray ? cray_nodes(options, config) : plain_nodes(options);
    for (Node& node : nodes) {
        node.has_slurmd = node.has_slurmd && !options.front_ends;
    }
    const std::vector<std::string> names = slurmd_hosts(options, nodes);

    write_file_atomically(folder.slurm_conf(), slurm_conf(options, folder, nodes));
    write_file_atomically(folder / "health-check", health_check_script(options, folder), 0755);
    write_file_atomically(folder / "gres.conf", gres_conf(folder, nodes));
    write_file_atomically(folder / "plugstack.conf", plugstack_conf(options, folder));
    write_file_atomically(folder / "chos", chos_list(options));
    write_file_atomically(folder / "hosts", hosts(names));
    write_file_atomically(folder / "cgroup.conf", cgroup_conf());
    mount_hosts(folder);
    if (config.has_section("chos")) {
        mount_configuration(folder);
    }
    create_hosts(folder, names, nodes);

    start_slurm_daemon(folder, "slurmctld");
    await_slurm(folder, {"slurmctld"});
    for (const std::string& name : names) {
        start_slurm_daemon(folder, name);
    }
    await_slurm(folder, names);
}

}  // namespace cairn::sandbox
