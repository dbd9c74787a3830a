// SPDX-License-Identifier: GPL-2.0-or-later
// cairn topology: an ordering of the nodes, its jumps, and where a job lies.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/command_line.hpp"
#include "cli/topology_slurm.hpp"
#include "common/file.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "libasil/client.hpp"
#include "libasil/sdb.hpp"
#include "placement/drawing.hpp"
#include "placement/survey.hpp"

namespace {

using namespace cairn;
using namespace placement;

struct Arguments {
    std::string coordinates;
    std::string order;
    std::string inventory;
    std::string mesh;
    std::string job;
    std::string nodes;
    std::optional<long> place;
    std::string busy;
    std::string svg;
    bool switches = false;
    bool summary = false;
    bool names = false;
    bool json = false;
};

struct Report {
    Layout layout;
    Geometry geometry;
    /// For each node, its distance from the one before.
    std::vector<int> steps;
    /// How many steps there are of each length above one hop.
    std::map<int, std::size_t> jumps;
    Places job;
    double job_hops = 0;
};

Geometry load_geometry(const Settings& settings, const Config& config) {
    if (!settings.coordinates.empty()) {
        return read_geometry(settings.coordinates);
    }
    if (const auto sdb = basil::sdb_options(config)) {
        return make_geometry(basil::load_topology(*sdb), sdb->file.empty() ? "the SDB" : sdb->file);
    }
    throw UsageError{config.file() +
                     " has no coordinates in [placement], and no [sdb]; give --coordinates FILE, "
                     "or --switches for a topology.conf"};
}

Layout load_layout(const Arguments& arguments, const Config& config, Settings settings) {
    settings.coordinates =
        arguments.coordinates.empty() ? settings.coordinates : arguments.coordinates;
    settings.mesh = arguments.mesh.empty() ? settings.mesh : parse_axes(arguments.mesh);
    if (!arguments.order.empty() || !arguments.inventory.empty()) {
        settings.order = parse_ordering(arguments.order.empty() ? "alps" : arguments.order);
        if (!arguments.inventory.empty() && settings.order->kind != Ordering::Kind::alps) {
            throw UsageError{"--inventory is only for the order alps"};
        }
    }
    const Geometry geometry = load_geometry(settings, config);
    Sources sources{geometry};
    const auto client = basil::client_options(config);
    if (client || !arguments.inventory.empty()) {
        sources.alps_order = [&] {
            return nids_of(arguments.inventory.empty() && client
                               ? basil::Client{*client}.inventory()
                               : basil::read_inventory(arguments.inventory));
        };
    }
    std::vector<std::string> names;
    for (const Node& node : geometry.nodes) {
        names.push_back(settings.prefix == "nid" ? nid_name(node.nid)
                                                 : settings.prefix + std::to_string(node.nid));
    }
    return lay_out(names, settings, sources);
}

Places find_all(const std::string& list, const HostIndex& index) {
    Places places;
    for (const std::string& name : expand_hosts(list)) {
        const auto found = index.find(name);
        if (!found) {
            throw UsageError{fmt::format("no compute node {} has coordinates", quote(name))};
        }
        places.push_back(static_cast<Place>(*found));
    }
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
    return places;
}

/// Adds to the job's nodes as slurmctld would, until they are `count`.
void place(Report& report, const Settings& settings, const Places& busy, std::size_t count) {
    Places& job = report.job;
    Places free;
    for (Place node = 0; node < report.geometry.nodes.size(); ++node) {
        const bool is_busy = std::binary_search(busy.begin(), busy.end(), node);
        if (!std::binary_search(job.begin(), job.end(), node)) {
            free.insert(free.end(), is_busy ? 0 : 1, node);
        } else if (is_busy) {
            throw Error{report.layout.hosts[node].name + " is required, and busy"};
        }
    }
    if (count < job.size()) {
        throw UsageError{
            fmt::format("--place {} is less than the {} nodes named", count, job.size())};
    }
    const auto chooser =
        settings.choose.value_or(Settings::Choice::compact) == Settings::Choice::compact
            ? compact_chooser(report.geometry)
            : consecutive_chooser();
    const Places more = chooser->choose(free, job, count - job.size());
    job.insert(job.end(), more.begin(), more.end());
    std::sort(job.begin(), job.end());
}

void measure(Report& report) {
    const auto& [shape, nodes] = report.geometry;
    for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
        const int step = rank == 0 ? 0 : hops(shape, nodes[rank - 1].at, nodes[rank].at);
        report.steps.push_back(step);
        if (step > 1) {
            ++report.jumps[step];
        }
    }
    std::vector<Point> points;
    for (const Place node : report.job) {
        points.push_back(nodes[node].at);
    }
    report.job_hops = mean_hops(shape, points);
}

std::vector<Nid> job_nids(const Report& report) {
    std::vector<Nid> nids;
    for (const Place node : report.job) {
        nids.push_back(report.geometry.nodes[node].nid);
    }
    std::sort(nids.begin(), nids.end());
    return nids;
}

Json list_of(const auto& values) {
    Json list = Json::array();
    for (const auto value : values) {
        list.append(value);
    }
    return list;
}

void print_json(const Report& report, bool summary) {
    const auto& [shape, nodes] = report.geometry;
    Json jumps = Json::array();
    for (const auto& [length, count] : report.jumps) {
        jumps.append(std::move(Json::object().set("hops", length).set("count", count)));
    }
    Json all = Json::object();
    all.set("order", to_string(report.layout.ordering)).set("node_count", nodes.size());
    all.set("dimensions", list_of(Point{shape[0].length, shape[1].length, shape[2].length}));
    all.set("wraps", list_of(std::array{shape[0].wraps, shape[1].wraps, shape[2].wraps}));
    all.set("jumps", std::move(jumps));
    if (!report.job.empty()) {
        Json job = Json::object();
        job.set("nids", list_of(job_nids(report))).set("mean_hops", report.job_hops);
        all.set("job", std::move(job));
    }
    if (!summary) {
        Json list = Json::array();
        for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
            Json node = Json::object();
            node.set("name", report.layout.hosts[rank].name).set("nid", nodes[rank].nid);
            node.set("coordinates", list_of(nodes[rank].at)).set("hops", report.steps[rank]);
            list.append(std::move(node));
        }
        all.set("nodes", std::move(list));
    }
    fmt::print("{}\n", all.text());
}

void print_text(const Report& report, bool summary) {
    const auto& [shape, nodes] = report.geometry;
    if (!summary) {
        fmt::print("{:>6}  {:<10} {:>4} {:>4} {:>4}  HOPS\n", "RANK", "NODE", "X", "Y", "Z");
        for (Place rank = 0; rank < nodes.size(); ++rank) {
            const auto [x, y, z] = nodes[rank].at;
            const bool in_job = std::binary_search(report.job.begin(), report.job.end(), rank);
            fmt::print("{:>6}  {:<10} {:>4} {:>4} {:>4}  {:>4}{}{}\n", rank,
                       report.layout.hosts[rank].name, x, y, z, report.steps[rank],
                       report.steps[rank] > 1 ? "  jump" : "", in_job ? "  job" : "");
        }
        fmt::print("\n");
    }
    std::string mesh;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        mesh += shape[axis].wraps ? "" : std::string{"xyz"[axis]};
    }
    fmt::print("Machine: {} nodes on a {} {}\nOrder:   {}\n", nodes.size(), to_string(shape),
               mesh.empty() ? "torus" : "network that is a mesh in " + mesh,
               to_string(report.layout.ordering));
    std::vector<std::string> jumps;
    for (const auto& [length, count] : report.jumps) {
        jumps.push_back(fmt::format("{} of {} hops", count, length));
    }
    fmt::print("Jumps:   {}\n", jumps.empty() ? "none" : join(jumps, ", "));
    if (!report.job.empty()) {
        fmt::print("Job:     NIDs {}, {:.2f} mean hops\n", format_nid_list(job_nids(report)),
                   report.job_hops);
    }
}

void refuse_conflicts(const Arguments& arguments) {
    const std::string others = arguments.coordinates + arguments.order + arguments.inventory +
                               arguments.mesh + arguments.nodes + arguments.busy + arguments.svg;
    if (arguments.switches &&
        (!others.empty() || arguments.place || arguments.summary || arguments.names)) {
        throw UsageError{"--switches goes only with --job and --json"};
    }
    const bool has_job = !arguments.job.empty();
    if (has_job && (!arguments.nodes.empty() || arguments.place)) {
        throw UsageError{"--job excludes --nodes and --place"};
    }
    if (arguments.names && (arguments.json || arguments.summary)) {
        throw UsageError{"--names excludes --json and --summary"};
    }
    if (arguments.svg == "-" && (arguments.names || arguments.json)) {
        throw UsageError{"--svg - excludes --json and --names"};
    }
}

int run(const Arguments& arguments) {
    refuse_conflicts(arguments);
    if (arguments.switches) {
        cli::print_spans(arguments.job, arguments.json);
        return 0;
    }
    const Config config = Config::load(Config::default_path());
    const Settings settings = read_settings(config).value_or(Settings{});
    Report report{load_layout(arguments, config, settings)};
    report.geometry = report.layout.geometry();
    const HostIndex index{report.layout.hosts, settings.prefix};
    const Places busy = find_all(arguments.busy, index);
    report.job =
        find_all(arguments.job.empty() ? arguments.nodes : cli::nodes_of_job(arguments.job), index);
    if (arguments.place) {
        place(report, settings, busy, *arguments.place);
    }
    measure(report);

    if (arguments.svg == "-") {
        fmt::print("{}", draw(report.layout, report.job, busy));
        return 0;
    }
    if (!arguments.svg.empty()) {
        write_file_atomically(arguments.svg, draw(report.layout, report.job, busy));
    }
    if (arguments.names) {
        fmt::print("{}\n", order_file_header);
        for (const Host& host : report.layout.hosts) {
            fmt::print("{}\n", host.name);
        }
    } else if (arguments.json) {
        print_json(report, arguments.summary);
    } else {
        print_text(report, arguments.summary || !arguments.svg.empty());
    }
    return 0;
}

void declare(cli::Command& root, Arguments& arguments) {
    root.option("--coordinates", arguments.coordinates, "FILE",
                "The machine, in place of cairn.conf's")
        .option("--order", arguments.order, "NAME",
                "nid, alps, hilbert, curve, file:PATH or lua:PATH")
        .option("--inventory", arguments.inventory, "XML",
                "Take ALPS's order from this saved inventory")
        .option("--mesh", arguments.mesh, "AXES", "The axes that do not wrap round, as in y or x,z")
        .option("--job", arguments.job, "ID", "Mark the nodes of this Slurm job")
        .option("--nodes", arguments.nodes, "LIST", "Mark these nodes as a job's")
        .number("--place", arguments.place, 1, longest_nid_list,
                "Choose a job's N nodes, with those of --nodes")
        .option("--busy", arguments.busy, "LIST", "Nodes that --place must leave alone")
        .option("--svg", arguments.svg, "FILE",
                "Draw the machine, the order and the job; - is standard output")
        .flag("--switches", arguments.switches,
              "Count the switches of topology.conf that running jobs span")
        .flag("--summary", arguments.summary, "Leave out the list of nodes")
        .flag("--names", arguments.names, "Print an order file")
        .flag("--json", arguments.json, "Print JSON")
        .action([&] { return run(arguments); });
}

}  // namespace

int main(int argc, char** argv) {
    Arguments arguments;
    return cli::run(argc, argv,
                    {"cairn topology", "Show the order of the nodes, and where a job lies",
                     "cairn topology --coordinates rosa.tsv --order hilbert --summary\n"
                     "cairn topology --job 4711 --svg job.svg\n"
                     "cairn topology --switches"},
                    [&](cli::Command& root) { declare(root, arguments); });
}
