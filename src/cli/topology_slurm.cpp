// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/topology_slurm.hpp"

#include <fmt/core.h>

#include "common/error.hpp"
#include "common/json.hpp"
#include "common/process.hpp"
#include "common/slurm_files.hpp"
#include "common/text.hpp"
#include "placement/hosts.hpp"
#include "placement/spans.hpp"

namespace cairn::cli {
namespace {

using placement::Span;
using placement::SwitchLevel;

struct Job {
    std::string id;
    std::string hosts;
};

/// Slurm's commands take filters and formats from variables, so those are left out.
std::string ask(const std::vector<std::string>& argv) {
    ProcessResult result = run_process(
        {.argv = argv, .environment = environment_without({"SQUEUE_", "SLURM_TOPO_LEN="})});
    if (!result.succeeded()) {
        throw Error{argv.front() + " " + result.describe()};
    }
    return std::move(result.output);
}

/// An array or a heterogeneous job is several.
std::vector<Job> find_jobs(const std::string& id) {
    std::vector<std::string> argv{"squeue", "--noheader", "--all", "--format=%i %N",
                                  id.empty() ? "--states=running" : "--states=all"};
    argv.push_back(id.empty() ? "--sort=i" : "--jobs=" + id);
    std::vector<Job> jobs;
    for (const auto& [job, hosts] : listed_pairs(ask(argv))) {
        jobs.push_back({job, hosts});
    }
    if (jobs.empty() && !id.empty()) {
        throw Error{fmt::format("job {} has no nodes", quote(id))};
    }
    return jobs;
}

}  // namespace

std::string nodes_of_job(const std::string& job) {
    std::string list;
    for (const Job& part : find_jobs(job)) {
        list += part.hosts + ",";
    }
    return list;
}

void print_spans(const std::string& job, bool json) {
    const std::string listing = ask({"scontrol", "show", "topology"});
    const SwitchLevel leaves{listing, 0};
    const SwitchLevel groups{listing, 1};
    if (leaves.size() == 0) {
        throw UsageError{"Slurm knows no switches; that takes TopologyPlugin=topology/tree"};
    }
    constexpr std::string_view row = "{:<12} {:>6} {:>7} {:>7} {:>7} {:>7}\n";
    std::string table = fmt::format(row, "JOB", "NODES", "LEAVES", "FEWEST", "GROUPS", "FEWEST");
    Json list = Json::array();
    for (const auto& [id, hosts] : find_jobs(job)) {
        const std::vector<std::string> nodes = expand_hosts(hosts);
        const Span low = leaves.span_of(nodes);
        const Span high = groups.span_of(nodes);
        table += fmt::format(row, id, nodes.size(), low.used, low.fewest, high.used, high.fewest);
        Json entry = Json::object();
        entry.set("id", id).set("node_count", nodes.size());
        entry.set("leaves", low.used).set("fewest_leaves", low.fewest);
        entry.set("groups", high.used).set("fewest_groups", high.fewest);
        list.append(std::move(entry));
    }
    Json all = Json::object();
    all.set("leaves", leaves.size()).set("groups", groups.size()).set("jobs", std::move(list));
    fmt::print("{}", json ? all.text() + "\n" : table);
}

}  // namespace cairn::cli
