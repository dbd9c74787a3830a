// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/graph.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/encoding.hpp"
#include "common/text.hpp"
#include "provision/kickstart/condition.hpp"

namespace cairn::provision {
namespace {

constexpr std::size_t longest_order = 1000;

std::string node_name(const Element& element, std::string_view text) {
    std::string name =
        fill_entities(trim(text), [&](const std::string& entity, int) -> std::string {
            element.refuse(fmt::format("a node's name cannot come from &{};", entity));
        });
    if (name.empty() || name.find_first_of(" \t\n/") != std::string::npos) {
        element.refuse(quote(name) + " is not a node's name");
    }
    return name;
}

std::string text_in(const Element& element) {
    std::string text;
    for (const Element& child : element.children) {
        if (!child.name.empty()) {
            element.refuse("it may hold only a node's name");
        }
        text += child.text;
    }
    return text;
}

std::string dot_string(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : one_line(text)) {
        quoted.append(letter == '"' || letter == '\\' ? "\\" : "") += letter;
    }
    return quoted + '"';
}

}  // namespace

bool Graph::Edge::is_open(const Attributes& attributes) const {
    return passes(*outer, attributes) && (inner == outer || passes(*inner, attributes));
}

void Graph::add_edges(const Element& element, const char* first, const char* second, Edges& edges) {
    const bool is_order = element.name == "order";
    const std::string own = is_order ? "gen" : "arch os release cond";
    element.allow_only(fmt::format("{} {} {}", first, second, own));
    const auto add_one = [&](const Element& inner) {
        const auto end = [&](const char* key) {
            if (inner.name != key && !element.attributes.contains(key)) {
                element.refuse(fmt::format("it lacks `{}`", key));
            }
            return node_name(inner, inner.name == key ? text_in(inner) : element.attribute(key));
        };
        const std::string from = end(first);
        const std::string to = end(second);
        edges[from].push_back({to, &element, &inner});
        if (is_order) {
            earlier_[to].push_back({from, &element, &inner});
            const std::string generator =
                (inner.attributes.contains("gen") ? inner : element).attribute("gen");
            if (!generator.empty() && generator != "kgen") {
                foreign_.insert(to);
            }
        }
    };
    for (const Element& child : element.children) {
        if (child.name == first || child.name == second) {
            child.allow_only(own);
            add_one(child);
        } else if (!child.name.empty() || !trim(child.text).empty()) {
            element.refuse(fmt::format("it may hold only <{}> and <{}>", first, second));
        }
    }
    if (element.attributes.contains(first) && element.attributes.contains(second)) {
        add_one(element);
    }
}

void Graph::add(const Element& root) {
    if (root.name != "graph") {
        root.refuse("a graph file must start with <graph>");
    }
    static const std::set<std::string_view> prose{"", "description", "copyright", "changelog"};
    for (const Element& element : root.children) {
        if (element.name == "edge") {
            add_edges(element, "from", "to", includes_);
        } else if (element.name == "order") {
            add_edges(element, "head", "tail", later_);
        } else if (!prose.contains(element.name)) {
            warnings.emplace_back(ConfigError{
                element.where, fmt::format("<{}> is unknown, and left out", element.name)}
                                      .what());
        }
    }
}

Graph::Reached Graph::reach(const Edges& edges, const std::string& root,
                            const Attributes* attributes) {
    Reached reached{{root, {}}};
    for (Words waiting{root}; !waiting.empty();) {
        const auto found = edges.find(waiting.back());
        waiting.pop_back();
        for (std::size_t i = 0; found != edges.end() && i < found->second.size(); ++i) {
            const Edge& edge = found->second[i];
            if ((attributes == nullptr || edge.is_open(*attributes)) &&
                reached.try_emplace(edge.to, edge.inner->where).second) {
                waiting.push_back(edge.to);
            }
        }
    }
    return reached;
}

/// Puts `name` after all that must come before it. The order passes through nodes that are not
/// used.
void Graph::sort_after(const std::string& name, const Reached& used, std::vector<const Edge*>& path,
                       std::set<std::string>& done, Words& sorted) const {
    if (done.contains(name)) {
        return;
    }
    const auto found = earlier_.find(name);
    for (std::size_t i = 0; found != earlier_.end() && i < found->second.size(); ++i) {
        const Edge& edge = found->second[i];
        if (const auto again = std::find(path.begin(), path.end(), &edge); again != path.end()) {
            std::string cycle = name;
            for (auto step = path.end(); step-- != again;) {
                const Location& where = (*step)->inner->where;
                cycle += fmt::format(" before {} ({}:{})", step == again ? name : (*(step - 1))->to,
                                     where.file, where.line);
            }
            throw ConfigError{edge.inner->where, "the order has a cycle: " + cycle};
        }
        if (path.size() == longest_order) {
            edge.inner->refuse(fmt::format("a chain of more than {} nodes", longest_order));
        }
        path.push_back(&edge);
        sort_after(edge.to, used, path, done, sorted);
        path.pop_back();
    }
    done.insert(name);
    if (used.contains(name) && !foreign_.contains(name)) {
        sorted.push_back(name);
    }
}

std::vector<Step> Graph::walk(const std::string& root, const Attributes& attributes) const {
    const Reached used = reach(includes_, root, &attributes);
    const Reached first = reach(earlier_, "HEAD", nullptr);
    const Reached last = reach(later_, "TAIL", nullptr);
    if (const auto marker = first.find("TAIL"); marker != first.end()) {
        throw ConfigError{marker->second, "the order has a cycle: it puts TAIL before HEAD"};
    }
    std::vector<std::pair<int, std::string>> wishes;
    for (const auto& node : used) {
        const std::string& name = node.first;
        const bool is_ordered = earlier_.contains(name) || later_.contains(name);
        wishes.emplace_back(first.contains(name)  ? 0
                            : last.contains(name) ? 3
                            : is_ordered          ? 1
                                                  : 2,
                            name);
    }
    std::sort(wishes.begin(), wishes.end());
    Words sorted;
    std::set<std::string> done;
    std::vector<const Edge*> path;
    for (const auto& wish : wishes) {
        sort_after(wish.second, used, path, done, sorted);
    }
    std::vector<Step> steps;
    for (const std::string& name : sorted) {
        steps.push_back({name, used.at(name)});
    }
    return steps;
}

std::string Graph::draw(const std::string& root, const Attributes& attributes) const {
    const Reached used = reach(includes_, root, &attributes);
    constexpr const char* faint = "style=dashed color=gray60 fontcolor=gray40";
    std::string text = fmt::format(
        "digraph {0} {{\n  rankdir=LR\n  node [shape=box style=rounded]\n  {0} [penwidth=3]\n",
        dot_string(root));
    for (const auto& node : reach(includes_, root, nullptr)) {
        const bool is_used = used.contains(node.first);
        if (!is_used) {
            text += fmt::format("  {} [{}]\n", dot_string(node.first), faint);
        }
        const auto found = includes_.find(node.first);
        for (std::size_t i = 0; found != includes_.end() && i < found->second.size(); ++i) {
            const Edge& edge = found->second[i];
            Words conditions{conditions_of(*edge.outer),
                             edge.inner == edge.outer ? "" : conditions_of(*edge.inner)};
            std::erase(conditions, "");
            Words looks{conditions.empty() ? "" : "label=" + dot_string(join(conditions, "; ")),
                        is_used && edge.is_open(attributes) ? "" : faint};
            std::erase(looks, "");
            text += fmt::format("  {} -> {}{}\n", dot_string(node.first), dot_string(edge.to),
                                looks.empty() ? "" : " [" + join(looks, " ") + "]");
        }
    }
    return text + "}\n";
}

}  // namespace cairn::provision
