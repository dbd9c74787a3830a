// SPDX-License-Identifier: GPL-2.0-or-later
// topology/cairn: sorts Slurm's node table into the order that cairn.conf names, so that runs of
// consecutive nodes are close together in the network.
#include "plugins/slurm/inner_plugin.hpp"
#include "plugins/slurm/placement_hooks.hpp"

CAIRN_SLURM_PLUGIN("topology/cairn", "Cairn: nodes in a chosen order");

namespace {

cairn::slurm::PlacementHooks* hooks() {
    return slurm_running_in_slurmctld() ? cairn::slurm::open_placement_hooks() : nullptr;
}

bool rank_nodes() {
    auto* const placement = hooks();
    return placement != nullptr && placement->rank_nodes();
}

}  // namespace

#if CAIRN_SLURM_24

// Here a topology also chooses nodes for cons_tres and routes messages, in every program. That is
// left to topology/default.

// clang-format off
#define FORWARDED_HOOKS(HOOK) \
    HOOK(int, build_config, (), ()) \
    HOOK(int, eval_nodes, (topology_eval_t* request), (request)) \
    HOOK(int, whole_topo, (bitstr_t* nodes), (nodes)) \
    HOOK(bitstr_t*, get_bitmap, (char* name), (name)) \
    HOOK(int, get_node_addr, (char* name, char** address, char** pattern), \
         (name, address, pattern)) \
    HOOK(int, split_hostlist, (hostlist_t* hosts, hostlist_t*** parts, int* count, uint16_t width), \
         (hosts, parts, count, width)) \
    HOOK(int, topology_free, (void* data), (data)) \
    HOOK(int, topology_pack, (void* data, buf_t* buffer, uint16_t version), \
         (data, buffer, version)) \
    HOOK(int, topology_unpack, (void** data, buf_t* buffer, uint16_t version), \
         (data, buffer, version)) \
    HOOK(int, topology_print, (void* data, char* nodes, char** text), (data, nodes, text)) \
    HOOK(uint32_t, get_fragmentation, (bitstr_t* nodes), (nodes))
// clang-format on

#define CAIRN_HOOK_OF(name) topology_p_##name

namespace cairn::slurm {
namespace {

struct TopologyHooks {
    int (*get)(topology_data_t, void*);
    FORWARDED_HOOKS(CAIRN_HOOK_POINTER)
};

InnerPlugin<TopologyHooks> inner;

}  // namespace
}  // namespace cairn::slurm

using cairn::slurm::inner;

// Slurm's own have 100 to 103.
extern "C" const uint32_t plugin_id = 120;

extern "C" {

int init() {
    return inner.open("topology/default", {"topology_p_get", FORWARDED_HOOKS(CAIRN_HOOK_SYMBOL)})
               ? SLURM_SUCCESS
               : SLURM_ERROR;
}

int fini() {
    return inner.close();
}

bool topology_p_generate_node_ranking() {
    return rank_nodes();
}

int topology_p_get(topology_data_t type, void* value) {
    // slurmctld offers all candidates of a weight at once if there are several switches, and asks
    // this for nothing else.
    if (auto* const placement = type == TOPO_DATA_REC_CNT ? hooks() : nullptr;
        placement != nullptr && placement->wants_all_candidates()) {
        *static_cast<int*>(value) = 2;
        return SLURM_SUCCESS;
    }
    return inner.get(type, value);
}

FORWARDED_HOOKS(CAIRN_HOOK_FORWARD)

}  // extern "C"

#else

extern "C" {

bool topo_generate_node_ranking() {
    return rank_nodes();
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

#endif
