// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/parts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace cairn::setup {
namespace {

using enum Need::Kind;
using enum Need::Role;

std::string helper(std::string_view name) {
    return fmt::format("{}/{}", installation().libexec, name);
}

std::string plugin(std::string_view name) {
    return fmt::format("{}/{}.so", installation().plugins, name);
}

std::vector<Need> with_hooks(std::vector<Need> needs) {
    needs.insert(needs.end(), {{program, advised, "Prolog", {helper("prolog")}},
                               {items, advised, "PrologFlags", {"Alloc", "DeferBatch"}},
                               {program, advised, "Epilog", {helper("epilog")}},
                               {program, advised, "HealthCheckProgram", {helper("periodic")}},
                               {value, advised, "HealthCheckInterval", {"300", "*"}}});
    return needs;
}

std::vector<Part> node_parts() {
    const std::string chos = installation().bin + "/chos";
    const std::string init = installation().data + "/init";
    return {{"check",
             "Health checks around every job, from your nhc.conf",
             "cairn-check",
             {helper("cairn-check"), installation().bin + "/nhc", plugin("spank_check")},
             with_hooks({{section, mark, "check", {"config = /etc/nhc/nhc.conf"}},
                         {items, advised, "SchedulerParameters", {"nohold_on_prolog_fail"}},
                         {spank, advised, plugin("spank_check")}}),
             {"Without an nhc.conf, `cairn check --init` writes one from a good node."},
             {helper("cairn-check"), "--lint"}},
            {"sync",
             "Files, accounts, services and packages, from your LosF configuration",
             "cairn-sync",
             {helper("cairn-sync")},
             with_hooks({{section, mark, "sync", {"config_dir = /admin/sync"}}}),
             {"Without a configuration, `cairn sync --init` starts one. Try `cairn sync --dry-run` "
              "first."},
             {helper("cairn-sync"), "type"}},
            {"chos",
             "An OS environment for each job: --chos=NAME",
             "cairn-chos",
             {chos, helper("chos-gate"), plugin("spank_chos")},
             {{section, mark, "chos", {"list = /etc/chos"}}, {spank, mark, plugin("spank_chos")}},
             {"List the images in /etc/chos, as NAME:/PATH below a line %SHELLS."},
             {chos, "--check"}},
            {"chos-login",
             "The same for logins, and for joining a job",
             "cairn-chos",
             {plugin("pam_chos"), plugin("spank_chos_join")},
             {{pam, advised, "sshd", {plugin("pam_chos")}},
              {section, required, "chos", {"list = /etc/chos"}},
              {spank, required, plugin("spank_chos")},
              {spank, advised, plugin("spank_chos_join")},
              {items, advised, "PrologFlags", {"Alloc"}}},
             {"Make chos work first.", "Keep a root session open until a login has worked."}},
            {"modules",
             "The module command in place of Lmod, and --modules=LIST",
             "cairn-modules",
             {helper("lmod"), plugin("spank_modules")},
             {{spank, mark, plugin("spank_modules")}},
             {fmt::format("ln -s {}/profile /etc/profile.d/z00-modules.sh", init),
              fmt::format(
                  "ln -s {}/cshrc /etc/profile.d/z00-modules.csh (on Debian, in /etc/csh/cshrc.d)",
                  init)}}};
}

std::vector<Part> head_parts() {
    const Need folder{plugin_folder, required, "PluginDir"};
    const std::string empty_queue =
        "Slurm drops all jobs when SelectType changes, so do that on an empty queue.";
    return {{"submit",
             "Refusals of jobs that could never run",
             "cairn-slurmctld",
             {plugin("job_submit_cairn")},
             {folder, {items, mark, "JobSubmitPlugins", {"cairn"}}}},
            {"sched",
             "The scheduler, in place of sched/backfill",
             "cairn-slurmctld",
             {plugin("sched_cairn")},
             {folder,
              {value, mark, "SchedulerType", {"sched/cairn"}},
              {items, required, "SchedulerParameters", {"sched_interval=-1", "defer"}}}},
            {"placement",
             "Compact sets of nodes",
             "cairn-slurmctld",
             {plugin("select_cairn"), plugin("cairn_placement")},
             {folder,
              {value, mark, "SelectType", {"select/cairn", "select/cairn_cons_tres"}},
              {value, advised, "TopologyPlugin", {"topology/tree", "topology/cairn"}}},
             {empty_queue, "topology/tree needs a topology.conf; for a torus, see placement.md."}},
            {"cray",
             "Allocation through Cray's ALPS",
             "cairn-slurmctld",
             {plugin("select_cray"), plugin("topology_cairn"), plugin("spank_cray")},
             {folder,
              {value, mark, "SelectType", {"select/cray"}},
              {value, advised, "TopologyPlugin", {"topology/cairn"}},
              {whole_nodes, required, "SelectTypeParameters"},
              {items, advised, "JobSubmitPlugins", {"cairn"}},
              {spank, required, plugin("spank_cray")},
              {section, required, "alps"}},
             {empty_queue},
             {helper("cairn-basil"), "engine"}},
            {"provision",
             "The inventory, network boot and the status page",
             "cairn-provision",
             {helper("cairn-node"), helper("cairn-serve")},
             {{section,
               mark,
               "inventory",
               {"network = 10.1.0.0/16", "head = 10.1.0.1",
                "slurm_nodes = " + installation().slurm_config + "/nodes.conf",
                "on_slurm_change = systemctl restart slurmctld"}},
              {section, advised, "serve", {"listen = 10.1.0.1 127.0.0.1"}},
              {items, advised, "SlurmctldParameters", {"enable_configless"}}},
             {"Put in your own addresses, and go on as provisioning.md tells.",
              "Nodes enter Slurm once slurm.conf has `Include nodes.conf` in place of its NodeName "
              "lines."},
             {helper("cairn-serve"), "--dry-run"}}};
}

}  // namespace

const std::vector<Part>& all_parts() {
    static const std::vector<Part> parts = [] {
        std::vector<Part> both = node_parts();
        std::ranges::copy(head_parts(), std::back_inserter(both));
        return both;
    }();
    return parts;
}

std::vector<Part> parts_named(const Words& names) {
    Words known;
    std::ranges::transform(all_parts(), std::back_inserter(known), &Part::name);
    for (const std::string& name : names) {
        if (std::ranges::count(known, name) == 0) {
            throw UsageError{
                fmt::format("there is no part {}{}", quote(name), did_you_mean(name, known))};
        }
    }
    if (std::ranges::count(names, "cray") > 0 && std::ranges::count(names, "placement") > 0) {
        throw UsageError{"cray and placement are both a SelectType; select/cray places jobs too"};
    }
    std::vector<Part> parts;
    std::ranges::copy_if(all_parts(), std::back_inserter(parts), [&](const Part& part) {
        return std::ranges::count(names, part.name) > 0;
    });
    return parts;
}

}  // namespace cairn::setup
