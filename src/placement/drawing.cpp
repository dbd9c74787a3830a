// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/drawing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace cairn::placement {
namespace {

constexpr int cell = 16;
constexpr int gap = 32;
constexpr int heading = 48;
constexpr int least_width = 760;

/// Anything but printable ASCII becomes a question mark.
std::string escaped(std::string_view text) {
    std::string safe;
    for (const char letter : text) {
        if (letter == '<' || letter == '>' || letter == '&') {
            safe += fmt::format("&#{};", int{letter});
        } else {
            safe += letter >= ' ' && letter <= '~' ? letter : '?';
        }
    }
    return safe;
}

/// From blue at the start of the order, through green, to yellow at its end.
std::string shade(double along) {
    const auto level = [](double share) { return 140 + static_cast<int>(110 * share); };
    return fmt::format("#{:02x}{:02x}{:02x}", level(std::max(0.0, 2 * along - 1)),
                       level(std::min(0.8, 0.3 + along)), level(1 - along));
}

/// Where things go on the page.
struct Page {
    explicit Page(const Geometry& geometry) : shape{geometry.shape} {
        for (const int axis : {1, 0}) {
            depth = shape[axis].length < shape[depth].length ? axis : depth;
        }
        across = depth == 0 ? 1 : 0;
        down = depth == 2 ? 1 : 2;
        for (const Node& node : geometry.nodes) {
            panels.emplace(node.at[depth], 0);
        }
        int count = 0;
        for (auto& [plane, panel] : panels) {
            panel = count++;
        }
        panel_width = shape[across].length * cell + gap;
        panel_height = shape[down].length * cell + gap;
        const double wide = std::sqrt(1.5 * count * panel_height / panel_width);
        columns = std::clamp(static_cast<int>(std::ceil(wide)), 1, count);
        width = std::max(least_width, gap + columns * panel_width);
        height = heading + gap + (count + columns - 1) / columns * panel_height;
    }

    /// The top left corner of a router's cell.
    [[nodiscard]] std::pair<int, int> corner(const Point& at) const {
        const int panel = panels.at(at[depth]);
        return {gap + panel % columns * panel_width + at[across] * cell,
                heading + gap + panel / columns * panel_height + at[down] * cell};
    }

    [[nodiscard]] std::string centre(const Point& at) const {
        const auto [x, y] = corner(at);
        return fmt::format("{} {}", x + cell / 2, y + cell / 2);
    }

    Shape shape;
    int depth = 2;
    int across;
    int down;
    /// For each plane that holds a node.
    std::map<int, int> panels;
    int panel_width;
    int panel_height;
    int columns;
    int width;
    int height;
};

std::string draw_panels(const Page& page) {
    std::string svg;
    for (const auto& [plane, panel] : page.panels) {
        Point origin{};
        origin[page.depth] = plane;
        const auto [x, y] = page.corner(origin);
        svg += fmt::format(
            "<text x=\"{0}\" y=\"{1}\">{2} = {3}</text>\n"
            "<rect class=\"panel\" x=\"{0}\" y=\"{4}\" width=\"{5}\" height=\"{6}\"/>\n",
            x, y - 5, "xyz"[page.depth], plane, y, page.panel_width - gap, page.panel_height - gap);
    }
    return svg;
}

/// The nodes of one router share its cell.
std::string draw_nodes(const Page& page, const Layout& layout, const Geometry& geometry,
                       const Places& job, const Places& busy) {
    std::map<Point, Places> routers;
    for (Place place = 0; place < geometry.nodes.size(); ++place) {
        routers[geometry.nodes[place].at].push_back(place);
    }
    std::string svg;
    for (const auto& [at, places] : routers) {
        const auto [x, y] = page.corner(at);
        const double width = (cell - 1.0) / static_cast<double>(places.size());
        double left = x + 0.5;
        for (const Place place : places) {
            const Host& host = layout.hosts[place];
            const char* const kind = std::binary_search(job.begin(), job.end(), place)     ? "job"
                                     : std::binary_search(busy.begin(), busy.end(), place) ? "busy"
                                                                                           : "node";
            svg += fmt::format(
                "<rect class=\"{}\" x=\"{:.1f}\" y=\"{}.5\" width=\"{:.1f}\" height=\"{}\" "
                "fill=\"{}\"><title>{} {} at {},{},{}: rank {}</title></rect>\n",
                kind, left, y, width, cell - 1,
                shade(place / static_cast<double>(geometry.nodes.size())), escaped(host.name),
                escaped(host.cname), at[0], at[1], at[2], place);
            left += width;
        }
    }
    return svg;
}

/// A single hop to another panel, or round a ring, is a dot at each end.
std::string draw_curve(const Page& page, const Geometry& geometry) {
    std::string steps;
    std::string exits;
    std::string jumps;
    for (std::size_t next = 1; next < geometry.nodes.size(); ++next) {
        const Point& from = geometry.nodes[next - 1].at;
        const Point& to = geometry.nodes[next].at;
        const int distance = hops(page.shape, from, to);
        const int on_page = std::abs(from[page.across] - to[page.across]) +
                            std::abs(from[page.down] - to[page.down]);
        if (distance == 1 && on_page != 1) {
            exits += fmt::format("M{}h0M{}h0", page.centre(from), page.centre(to));
        } else if (distance > 0) {
            (distance == 1 ? steps : jumps) +=
                fmt::format("M{}L{}", page.centre(from), page.centre(to));
        }
    }
    return fmt::format(
        "<path class=\"steps\" d=\"{}\"/>\n<path class=\"exits\" d=\"{}\"/>\n"
        "<path class=\"jumps\" d=\"{}\"/>\n",
        steps, exits, jumps);
}

}  // namespace

std::string draw(const Layout& layout, const Places& job, const Places& busy) {
    const Geometry geometry = layout.geometry();
    const Page page{geometry};
    return fmt::format(
        R"svg(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}">
<style>
text {{ font: 12px sans-serif }} .panel {{ fill: white; stroke: #999 }}
.node, .job, .busy {{ stroke: white; stroke-width: 0.4 }} .job {{ fill: #e66100 }} .busy {{ fill: #999 }}
path {{ fill: none; stroke: #223; stroke-linecap: round; pointer-events: none }}
.exits {{ stroke-width: 4 }} .jumps {{ stroke: #d0021b; stroke-opacity: 0.6 }}
</style>
<rect width="{0}" height="{1}" fill="white"/>
<text x="{2}" y="24" style="font-weight: bold">{3} nodes on {4}, in the order {5}; {6} runs right and {7} down</text>
<text x="{2}" y="42">The order runs from blue to yellow. Dot: one hop to elsewhere. Red: a jump. White: a hole. Orange: the job. Grey: busy.</text>
{8}{9}{10}</svg>
)svg",
        page.width, page.height, gap, geometry.nodes.size(), to_string(geometry.shape),
        escaped(to_string(layout.ordering)), "xyz"[page.across], "xyz"[page.down],
        draw_panels(page), draw_nodes(page, layout, geometry, job, busy),
        draw_curve(page, geometry));
}

}  // namespace cairn::placement
