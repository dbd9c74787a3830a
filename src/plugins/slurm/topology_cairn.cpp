// SPDX-License-Identifier: GPL-2.0-or-later
// topology/cairn: sorts Slurm's node table into the order that cairn.conf names, so that runs of
// consecutive nodes are close together in the network.
#include "plugins/slurm/placement_hooks.hpp"

CAIRN_SLURM_PLUGIN("topology/cairn", "Cairn: nodes in a chosen order");

extern "C" {

bool topo_generate_node_ranking() {
    auto* const hooks = running_in_slurmctld() ? cairn::slurm::open_placement_hooks() : nullptr;
    return hooks != nullptr && hooks->rank_nodes();
}

int topo_build_config() {
    return SLURM_SUCCESS;
}

/// A node's place in a tree of switches. There is no tree.
int topo_get_node_addr(char* node_name, char** address, char** pattern) {
    *address = xstrdup(node_name);
    *pattern = xstrdup("node");
    return SLURM_SUCCESS;
}

}  // extern "C"
