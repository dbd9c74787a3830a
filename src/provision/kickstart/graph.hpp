// SPDX-License-Identifier: GPL-2.0-or-later
// Which node files an appliance takes in, and in what order.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "provision/kickstart/xml.hpp"

namespace cairn::provision {

struct Step {
    std::string name;
    /// The edge that led here; no file for the root.
    Location via;
};

class Graph {
  public:
    /// Merges a graph file, whose tree must outlive this. Throws a ConfigError.
    void add(const Element& root);

    /// Each node that `root` reaches, once, in the order of output. Throws a ConfigError for a
    /// cycle in the order.
    [[nodiscard]] std::vector<Step> walk(const std::string& root,
                                         const Attributes& attributes) const;

    /// In Graphviz's language. What the attributes leave out is dashed.
    [[nodiscard]] std::string draw(const std::string& root, const Attributes& attributes) const;

    Words warnings;

  private:
    struct Edge {
        std::string to;
        /// The <edge>, and the child that gave one end or else the <edge> again.
        const Element* outer;
        const Element* inner;

        [[nodiscard]] bool is_open(const Attributes& attributes) const;
    };
    using Edges = std::map<std::string, std::vector<Edge>>;
    using Reached = std::map<std::string, Location>;

    void add_edges(const Element& element, const char* first, const char* second, Edges& edges);
    /// Without attributes, it follows every edge.
    static Reached reach(const Edges& edges, const std::string& root, const Attributes* attributes);
    void sort_after(const std::string& name, const Reached& used, std::vector<const Edge*>& path,
                    std::set<std::string>& done, Words& sorted) const;

    Edges includes_;
    /// From a node to those that come before it.
    Edges earlier_;
    /// And the other way.
    Edges later_;
    /// Ordered for another generator than kickstart's, and so left out.
    std::set<std::string> foreign_;
};

}  // namespace cairn::provision
