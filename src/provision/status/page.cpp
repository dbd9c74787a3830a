// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/status/page.hpp"

#include <fmt/core.h>

#include "common/encoding.hpp"
#include "common/local_time.hpp"
#include "common/text.hpp"

namespace cairn::provision {
namespace {

using inventory::Words;

constexpr std::size_t most_rows = 200;

// A state that needs attention has a letter too, for those who cannot tell the colours apart.
constexpr std::string_view style = R"(
:root{color-scheme:light dark;--line:#8884;--dim:#777f88}
body{font:15px/1.45 system-ui,sans-serif;margin:0 auto;padding:1rem 1.5rem 3rem;max-width:80rem}
h1{font-size:1.5rem;margin:.5rem 0 0}h2{font-size:1.1rem;margin:1.8rem 0 .4rem}
.dim,th{color:var(--dim)}.dim{margin:.1rem 0}
.fault{border-left:4px solid #c62828;background:#c628281a;padding:.5rem .8rem}
.legend{display:flex;flex-wrap:wrap;gap:.3rem 1.3rem;padding:0;list-style:none}
.legend li{display:flex;gap:.4rem;align-items:center}
.racks{display:flex;flex-wrap:wrap;gap:.6rem;align-items:flex-start}
.rack{border:1px solid var(--line);border-radius:5px;padding:.3rem .45rem .45rem}
.rack h3{font-size:.8rem;font-weight:600;margin:0 0 .25rem}
.rack div{display:grid;grid-template-columns:repeat(8,16px);gap:2px}
.loose{flex-basis:100%}.loose div{grid-template-columns:repeat(auto-fill,16px)}
.rack a,.legend i{display:block;width:16px;height:16px;border-radius:3px;color:#fff;
font:700 11px/16px system-ui,sans-serif;text-align:center;text-decoration:none}
.rack a:hover,.rack a:focus{outline:2px solid CanvasText}
.idle{background:#8fcf9b}.busy{background:#2b7bba}.up{background:#58b6ae}
.draining{background:#b98500}.drained{background:#d95f02}.down{background:#c62828}
.failed{background:#8e1458}.booting{background:#7a5cc7}.off{background:#59616b}
.unknown{background:#8d949c}
table{border-collapse:collapse;width:100%}
th,td{text-align:left;vertical-align:top;padding:.25rem 1rem .25rem 0;
border-bottom:1px solid var(--line)}
th{font-size:.85rem;white-space:nowrap}td{overflow-wrap:anywhere;unicode-bidi:isolate;min-width:5em}
time{white-space:nowrap}
)";

std::string text(std::string_view raw) {
    return escape_markup(one_line(raw));
}

std::string time_text(inventory::Time time) {
    return time == 0 ? "" : fmt::format("<time>{}</time>", local_time(time));
}

std::string address_of(const std::string& node) {
    return "nodes/" + text(percent_encode(node, "/?#"));
}

std::string link_to(const std::string& node) {
    return fmt::format("<a href='{}'>{}</a>", address_of(node), text(node));
}

std::string mark_of(const StateKind& kind) {
    return kind.is_in_service ? "" : std::string(1, kind.mark);
}

/// The cells are markup.
std::string table(const Words& headings, const std::vector<Words>& rows) {
    if (rows.empty()) {
        return "<p class=dim>None.</p>\n";
    }
    std::string html = fmt::format("<table><tr><th>{}\n", join(headings, "<th>"));
    for (const Words& row : rows) {
        html += fmt::format("<tr><td>{}\n", join(row, "<td>"));
    }
    return html + "</table>\n";
}

std::string document(std::string_view title, std::string_view body) {
    return fmt::format(
        "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
        "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
        "<meta http-equiv=refresh content=30><link rel=icon href='data:,'>\n"
        "<title>{0} - Cairn</title><style>{1}</style>\n<h1>{0}</h1>\n{2}</html>\n",
        text(title), style, body);
}

std::string racks_section(const Snapshot& snapshot) {
    std::string html = "<h2>Racks</h2>\n<div class=racks>\n";
    for (const auto rack : snapshot.racks()) {
        const auto number = rack.front().node.rack;
        html += number ? fmt::format("<section class=rack><h3>Rack {}</h3><div>", *number)
                       : "<section class='rack loose'><h3>In no rack</h3><div>";
        for (const NodeView& view : rack) {
            html += fmt::format("<a class={0} href='{1}' title='{2}: {0}{3}'>{4}</a>",
                                view.state->name, address_of(view.node.name), text(view.node.name),
                                view.why.empty() ? "" : ", " + text(view.why.substr(0, 100)),
                                mark_of(*view.state));
        }
        html += "</div></section>\n";
    }
    return html + "</div>\n";
}

std::string table_section(const StatusTable& source, const FoldNames& fold) {
    std::vector<Words> rows;
    for (const NodeGroup& group :
         std::span{source.groups}.first(std::min(most_rows, source.groups.size()))) {
        Words& row = rows.emplace_back(
            Words{group.names.size() == 1
                      ? link_to(group.names.front())
                      : text(fmt::format("{} ({})", fold(group.names), group.names.size()))});
        std::ranges::transform(group.cells, std::back_inserter(row), text);
        row.push_back(time_text(group.since));
    }
    Words headings = source.headings;
    headings.insert(headings.begin(), "Nodes");
    headings.push_back(source.time_heading);
    return fmt::format(
        "<h2>{}</h2>\n{}{}", source.title, table(headings, rows),
        rows.size() == source.groups.size()
            ? ""
            : fmt::format("<p class=dim>And {} more, which cairn status lists.</p>\n",
                          source.groups.size() - rows.size()));
}

}  // namespace

std::string cluster_page(const Snapshot& snapshot, const FoldNames& fold) {
    std::string body = fmt::format("<p class=dim>{} nodes at {}</p>\n", snapshot.nodes.size(),
                                   time_text(snapshot.time));
    if (!snapshot.slurm_fault.empty()) {
        body += fmt::format("<p class=fault>{}</p>\n", text(snapshot.slurm_fault));
    }
    body += "<ul class=legend>";
    for (const StateKind& kind : state_kinds) {
        if (const std::size_t count = snapshot.count(kind); count > 0) {
            body += fmt::format("<li><i class={0}>{1}</i><b>{2}</b> {0}", kind.name, mark_of(kind),
                                count);
        }
    }
    body += "</ul>\n";
    // On a large cluster, the racks would push all else out of sight.
    const bool is_large = snapshot.nodes.size() > 2000;
    body += is_large ? "" : racks_section(snapshot);
    for (const StatusTable& one : snapshot.tables()) {
        body += table_section(one, fold);
    }
    std::vector<Words> history;
    for (const inventory::Event& event : snapshot.health_history) {
        history.push_back({link_to(event.node), text(event.text), time_text(event.time)});
    }
    body += "<h2>Health history</h2>\n" + table({"Node", "Became", "When"}, history);
    return document("Cluster status", body + (is_large ? racks_section(snapshot) : ""));
}

std::string node_page(const NodeView& view, const std::vector<inventory::Event>& events) {
    std::string body = "<p><a href='../'>All nodes</a></p>\n<table>\n";
    for (const auto& [label, value] : facts_of(view)) {
        body += fmt::format("<tr><th>{}<td>{}\n", label, text(value));
    }
    std::vector<Words> rows;
    for (const inventory::Event& event : events) {
        rows.push_back({time_text(event.time), text(event.kind), text(event.text)});
    }
    return document(view.node.name,
                    body + "</table>\n<h2>History</h2>\n" + table({"When", "Of", "What"}, rows));
}

}  // namespace cairn::provision
