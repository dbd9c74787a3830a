// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "common/file.hpp"
#include "common/lua.hpp"
#include "common/text.hpp"
#include "placement/curves.hpp"

namespace cairn::placement {
namespace {

using Kind = Ordering::Kind;
/// For each host. Wide enough for both of Lua's kinds of number.
using Ranks = std::vector<long double>;

constexpr long double unranked = std::numeric_limits<long double>::infinity();

std::vector<Host> hosts_of(const Geometry& geometry) {
    std::vector<Host> hosts;
    for (const Node& node : geometry.nodes) {
        hosts.push_back({"", node.nid, node.at, node.cname});
    }
    return hosts;
}

/// `list` gives hosts by their NIDs.
Ranks ranks_along(const std::vector<Nid>& list, const std::vector<Host>& hosts) {
    std::unordered_map<Nid, std::size_t> rank_of;
    for (const Nid nid : list) {
        rank_of.emplace(nid, rank_of.size());
    }
    Ranks ranks;
    for (const Host& host : hosts) {
        const auto found = host.nid ? rank_of.find(*host.nid) : rank_of.end();
        ranks.push_back(found == rank_of.end() ? unranked : found->second);
    }
    return ranks;
}

Ranks curve_ranks(const Layout& layout, Kind kind) {
    Geometry geometry = layout.geometry();
    if (geometry.nodes.empty()) {
        return ranks_along({}, layout.hosts);
    }
    (kind == Kind::curve ? sort_along_curve : sort_along_hilbert)(geometry);
    std::vector<Nid> list;
    for (const Node& node : geometry.nodes) {
        list.push_back(node.nid);
    }
    return ranks_along(list, layout.hosts);
}

/// The file may name nodes that have coordinates and are not the cluster's; `others` finds those.
Ranks file_ranks(const Layout& layout, const HostIndex& index, const HostIndex& others) {
    const std::string& path = layout.ordering.path;
    std::string text;
    try {
        text = read_file(path);
    } catch (const Error& error) {
        throw UsageError{error.what()};
    }
    Ranks ranks(layout.hosts.size(), unranked);
    std::vector<int> lines(ranks.size());
    std::size_t listed = 0;
    Location where{path};
    for (const std::string_view line : split_lines(text, path)) {
        ++where.line;
        try {
            const std::string lower = to_lower(line);
            const auto words = split_words(lower);
            if (words.size() > 2 && words[0] == "#" && words[1] == "cairn-order" &&
                words[2] != "1") {
                throw UsageError{"this Cairn reads only version 1 of the order file"};
            }
            for (const auto& name :
                 expand_hosts(without_comment(line), longest_nid_list - listed)) {
                const auto host = index.find(name);
                if (!host && !others.find(name)) {
                    throw UsageError{"there is no node " + quote(name)};
                }
                if (host && lines[*host] != 0) {
                    throw UsageError{fmt::format("{} is listed twice, first on line {}",
                                                 quote(name), lines[*host])};
                }
                if (host) {
                    ranks[*host] = listed;
                    lines[*host] = where.line;
                }
                ++listed;
            }
        } catch (const UsageError& error) {
            throw ConfigError{where, error.what()};
        }
    }
    if (listed == 0) {
        throw ConfigError{{path}, "the file lists no nodes"};
    }
    return ranks;
}

Ranks lua_ranks(const Layout& layout) {
    LuaScript script = LuaScript::load(layout.ordering.path, {.instructions = 50'000'000});
    const Ranks along_curve = curve_ranks(layout, Kind::curve);
    const Ranks along_hilbert = curve_ranks(layout, Kind::hilbert);
    const auto whole = [](auto number) { return LuaValue{static_cast<std::int64_t>(number)}; };
    LuaRecord machine;
    if (const auto& shape = layout.shape) {
        machine = {{"x", whole((*shape)[0].length)},
                   {"y", whole((*shape)[1].length)},
                   {"z", whole((*shape)[2].length)}};
    }
    script.refill();
    Ranks ranks;
    for (const Host& host : layout.hosts) {
        LuaRecord node{{"name", host.name}, {"nid", host.nid ? whole(*host.nid) : LuaValue{}}};
        if (host.at) {
            node.insert(node.end(), {{"x", whole((*host.at)[0])},
                                     {"y", whole((*host.at)[1])},
                                     {"z", whole((*host.at)[2])},
                                     {"cname", host.cname},
                                     {"curve", whole(along_curve[ranks.size()])},
                                     {"hilbert", whole(along_hilbert[ranks.size()])}});
        } else if (layout.shape) {
            ranks.push_back(unranked);
            continue;
        }
        const LuaValue rank = script.call("rank", {std::move(node), machine});
        const auto number = lua_number(rank);
        if (!number || std::isnan(*number)) {
            script.refuse("rank", "rank returned no number for " + host.name);
        }
        const auto* const exact = std::get_if<std::int64_t>(&rank);
        ranks.push_back(exact != nullptr ? static_cast<long double>(*exact) : *number);
    }
    return ranks;
}

/// Hosts of equal rank keep their order.
void sort_by_rank(std::vector<Host>& hosts, const Ranks& ranks) {
    std::vector<std::size_t> order(hosts.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
        return ranks[left] < ranks[right];
    });
    std::vector<Host> sorted;
    sorted.reserve(hosts.size());
    for (const std::size_t index : order) {
        sorted.push_back(std::move(hosts[index]));
    }
    hosts = std::move(sorted);
}

}  // namespace

Geometry Layout::geometry() const {
    Geometry geometry{.shape = shape.value_or(Shape{})};
    for (const Host& host : hosts) {
        if (host.at && host.nid) {
            geometry.nodes.push_back({*host.nid, *host.at, host.cname});
        }
    }
    return geometry;
}

Layout lay_out(const std::vector<std::string>& names, const Settings& settings,
               const Sources& sources) {
    const Kind usual = sources.geometry ? Kind::curve : sources.alps_order ? Kind::alps : Kind::nid;
    Layout layout{.ordering = settings.order.value_or(Ordering{usual})};
    const std::vector<Host> known = hosts_of(sources.geometry.value_or(Geometry{}));
    const HostIndex known_index{known, settings.prefix};
    Ranks nids;
    for (const std::string& name : names) {
        const auto found = known_index.find(name);
        Host& host = layout.hosts.emplace_back(found ? known[*found]
                                                     : Host{.nid = nid_in(name, settings.prefix)});
        host.name = name;
        nids.push_back(host.nid ? *host.nid : unranked);
    }
    sort_by_rank(layout.hosts, nids);
    if (sources.geometry) {
        Shape& shape = layout.shape.emplace(sources.geometry->shape);
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            shape[axis].wraps = !settings.mesh[axis];
        }
        if (layout.geometry().nodes.empty()) {
            throw UsageError{fmt::format(
                "no node has coordinates: a name must be a cname, or the prefix {} and a NID",
                quote(settings.prefix))};
        }
    }

    const Kind kind = layout.ordering.kind;
    if (kind == Kind::alps) {
        if (!sources.alps_order) {
            throw UsageError{"the order alps needs an [alps] section"};
        }
        sort_by_rank(layout.hosts, ranks_along(sources.alps_order(), layout.hosts));
    } else if (kind == Kind::hilbert || kind == Kind::curve) {
        if (!layout.shape) {
            throw UsageError{fmt::format("the order {} needs coordinates, or an [sdb] section",
                                         to_string(layout.ordering))};
        }
        sort_by_rank(layout.hosts, curve_ranks(layout, kind));
    } else if (kind == Kind::file) {
        sort_by_rank(layout.hosts,
                     file_ranks(layout, {layout.hosts, settings.prefix}, known_index));
    } else if (kind == Kind::lua) {
        sort_by_rank(layout.hosts, lua_ranks(layout));
    }
    return layout;
}

}  // namespace cairn::placement
