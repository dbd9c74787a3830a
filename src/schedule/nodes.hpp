// SPDX-License-Identifier: GPL-2.0-or-later
// From single nodes to the pools that the plan counts, and back to the nodes that a job may take.
#pragma once

#include "schedule/plan.hpp"

namespace cairn::schedule {

/// By node.
using NodeSet = std::vector<bool>;

struct Node {
    /// Up, and not drained.
    bool is_usable = false;
    /// When its last job will have ended; 0 if it is idle.
    Time busy_until = 0;
    /// While it is busy: how many CPUs another job could get.
    int spare_cpus = 0;
    /// The window of the job that ends last, or -1.
    int window = -1;
};

/// What a job asks of single nodes.
struct Wants {
    /// The nodes that suit it.
    const NodeSet* suitable = nullptr;
    /// Those that it names.
    const std::vector<int>* required = nullptr;
    int fewest = 1;
    int most = 1;
    /// If it can share a node: the CPUs that it needs there. If not, 0.
    int cpus = 0;
    /// The busy nodes that it may clear by preemption, if any.
    const NodeSet* yielding = nullptr;
};

class NodeMap {
  public:
    /// Each costs every pass a little.
    static constexpr std::size_t most_pools = 256;

    /// Starts with one pool of all nodes.
    void reset(std::size_t count);

    /// Splits pools until the set is made of whole ones, unless that would make too many. Then a
    /// job is planned as if all the nodes of each pool that has one of its own would do.
    void distinguish(const NodeSet& set);

    /// A pool of things other than nodes.
    int add_counter();

    /// For each pool that has any of the set's nodes, how many. With `usable_only`, how many of
    /// those are usable.
    [[nodiscard]] std::vector<Use> count(const NodeSet& set, bool usable_only) const;

    /// Sets the machine's pools, and adds what the busy nodes hold.
    void describe(Machine& machine);

    /// Nodes of which the job may take any, up to `wants.most`, and still leave all that the plan
    /// has given out before `until`. Empty if they cannot be enough.
    [[nodiscard]] std::vector<int> offer(const Demand& demand, const Wants& wants, const Plan& plan,
                                         Time until) const;

    /// Notes a job's start on one node, and adds to `uses` what the plan has to take for it.
    void occupy(int node, int spare_cpus, Use period, std::vector<Use>& uses);

    [[nodiscard]] std::size_t pools() const { return parents_.size(); }

    std::vector<Node> nodes;

  private:
    /// The idle ones first.
    [[nodiscard]] std::vector<int> nodes_of(int pool) const;

    std::vector<int> pool_of_;
    std::vector<int> parents_;
    std::vector<int> sizes_;
    /// By pool, the nodes that had room at `describe`, the idle ones first.
    std::vector<std::vector<int>> open_;
    int generation_ = 0;
};

}  // namespace cairn::schedule
