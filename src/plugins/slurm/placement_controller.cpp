// SPDX-License-Identifier: GPL-2.0-or-later
// cairn_placement.so: reads the settings, ranks the node table, and keeps a chooser for the jobs.
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "common/text.hpp"
#include "placement/arrangement.hpp"
#include "placement/survey.hpp"
#include "plugins/slurm/handover.hpp"
#include "plugins/slurm/placement_jobs.hpp"
#include "plugins/slurm/versions.hpp"

namespace cairn::slurm {
namespace {

using placement::Arrangement;
using placement::Layout;
using placement::Settings;
using Choice = Settings::Choice;

std::vector<std::string> node_names() {
    std::vector<std::string> names;
    for_each_node([&](const node_record_t& node) { names.emplace_back(node.name); });
    return names;
}

/// What topology/tree has read from topology.conf: each switch's level and nodes.
void for_each_switch(std::invocable<int, bitstr_t*> auto&& visit) {
#if CAIRN_SLURM_24
    // The table is private to that plugin, so this reads what `scontrol show topology` prints.
    dynamic_plugin_data_t* topology = nullptr;
    if (text_of(slurm_conf.topology_plugin) != "topology/tree" ||
        topology_g_get(TOPO_DATA_TOPOLOGY_PTR, static_cast<void*>(&topology)) != SLURM_SUCCESS) {
        return;
    }
    char* printed = nullptr;
    topology_g_topology_print(topology, nullptr, &printed);
    topology_g_topology_free(topology);
    const std::string text{text_of(printed)};
    xfree(printed);
    int level = 0;
    for (const std::string_view word : split_words(text)) {
        std::string value{word.substr(word.find('=') + 1)};
        if (word.starts_with("Level=")) {
            level = parse_integer<int>(value).value_or(0);
        } else if (word.starts_with("Nodes=")) {
            bitstr_t* nodes = nullptr;
            node_name2bitmap(value.data(), true, &nodes, nullptr);
            visit(level, Bitmap{nodes}.get());
        }
    }
#else
    for (const switch_record_t& record : std::span(switch_record_table, switch_record_cnt)) {
        visit(record.level, record.node_bitmap);
    }
#endif
}

std::vector<placement::Switch> switches_over(const std::vector<int>& indices) {
    std::vector<placement::Switch> switches;
    for_each_switch([&](int level, bitstr_t* nodes) {
        placement::Switch& own = switches.emplace_back(placement::Switch{level});
        for (placement::Place place = 0; place < indices.size(); ++place) {
            if (nodes != nullptr && bit_test(nodes, indices[place]) != 0) {
                own.nodes.push_back(place);
            }
        }
    });
    return switches;
}

Placer make_placer(const Layout& layout, std::optional<Choice> choice) {
    const bool compact = choice != Choice::consecutive;
    const bool on_torus = compact && layout.shape;
    Placer placer;
    placement::Geometry geometry{.shape = layout.shape.value_or(placement::Shape{})};
    for (const placement::Host& host : layout.hosts) {
        std::string name = host.name;
        const node_record_t* const node = find_node_record2(name.data());
        if (node != nullptr && (!on_torus || host.at)) {
            placer.indices.push_back(static_cast<int>(node->index));
            geometry.nodes.push_back({.at = host.at.value_or(placement::Point{})});
        }
    }
    std::string how = "consecutive";
    if (on_torus) {
        placer.chooser = placement::compact_chooser(geometry);
        how = "compact on " + to_string(geometry.shape);
    } else if (const auto switches = switches_over(placer.indices); compact && !switches.empty()) {
        const bool dragonfly = xstrcasestr(slurm_conf.topology_param, "dragonfly") != nullptr;
        placer.chooser = placement::switch_chooser(switches, dragonfly);
        how = dragonfly ? "in the fewest groups" : "on the fewest leaf switches";
    } else {
        placer.chooser = placement::consecutive_chooser();
        if (choice == Choice::compact) {
            error("%s: choose = compact needs coordinates, [sdb] or topology/tree", placement_name);
        }
    }
    if (CAIRN_SLURM_24 && selects_whole_nodes()) {
        for_each_switch([&](int level, bitstr_t* nodes) {
            if (level == 0 && nodes != nullptr) {
                placer.leaves.emplace_back(bit_copy(nodes));
            }
        });
    }
    info("%s: %zu of %zu nodes in the order %s; jobs are %s", placement_name, placer.indices.size(),
         layout.hosts.size(), to_string(layout.ordering).c_str(), how.c_str());
    return placer;
}

class Controller final : public PlacementHooks {
  public:
    Controller() {
        if (is_successor()) {
            survey_.stop_asking();
        }
    }

    bool rank_nodes() noexcept override {
        const int status = guarded("topology/cairn", [&] {
            // Ranked once. At a reconfiguration, Slurm rebuilds a running job's bitmaps from the
            // names, but not its lists of CPUs, memory and GRES, which follow the table's order.
            if (!rank_of_) {
                rank_of_ = lasting_ranks();
            }
            // Ranks must differ, as Slurm's sort is not stable.
            uint32_t next = 1U << 30;
            for_each_node([&](node_record_t& node) {
                const auto found = rank_of_->find(node.name);
                node.node_rank = found == rank_of_->end() ? next++ : found->second;
            });
        });
        return status == SLURM_SUCCESS && rank_of_ && !rank_of_->empty();
    }

    void configured() noexcept override {
        if (!std::exchange(just_read_, false)) {
            read_configuration();
        }
        // From now on slurmctld serves requests, and holds every lock when it calls this.
        survey_.stop_asking();
        placer_.reset();
        guarded(placement_name, [&] {
            if (arrangement_ && arrangement_->choose != Choice::slurm) {
                placer_ = make_placer(arrangement_->layout, arrangement_->choose);
            }
        });
    }

    bool wants_all_candidates() noexcept override {
        return has_all_candidates_ = placer_.has_value();
    }

    int job_test(const InnerSelect& inner, bitstr_t* nodes, const JobTest& test) noexcept override {
        const bool by_weight = has_all_candidates_ && *inner.plugin_id == SELECT_PLUGIN_LINEAR;
        return test_job(inner, nodes, test, by_weight, placer_ ? &*placer_ : nullptr);
    }

  private:
    using Ranks = std::unordered_map<std::string, uint32_t>;

    std::optional<Arrangement> arrange() {
        const Config config = Config::load(Config::default_path());
        const bool is_asked_for = text_of(slurm_conf.select_type).starts_with("select/cairn");
        if (!is_asked_for && !config.has_section("placement")) {
            return std::nullopt;
        }
        const Settings settings = placement::read_settings(config).value_or(Settings{});
        return Arrangement{lay_out(node_names(), settings, survey_.sources(config, settings)),
                           settings.choose};
    }

    void read_configuration() noexcept {
        if (guarded(placement_name, [&] { arrangement_ = arrange(); }) != SLURM_SUCCESS) {
            guarded(placement_name, [&] {
                if (const std::string former = handed_over("placement").value_or("");
                    !arrangement_ && !former.empty()) {
                    arrangement_ = placement::parse_arrangement(former, "the former placement");
                }
            });
            error("%s: %s", placement_name,
                  arrangement_ ? "the last good settings stay" : "Slurm chooses the nodes");
        }
        guarded(placement_name, [&] {
            hand_over("placement", arrangement_ ? format_arrangement(*arrangement_) : "");
        });
    }

    Ranks lasting_ranks() {
        if (const auto former = handed_over("order")) {
            Ranks ranks;
            for (const std::string_view name : split_words(*former)) {
                ranks.emplace(name, ranks.size());
            }
            return ranks;
        }
        Ranks ranks = first_ranks();
        std::map<uint32_t, std::string_view> in_order;
        for (const auto& [name, rank] : ranks) {
            in_order.emplace(rank, name);
        }
        std::string names;
        for (const auto& [rank, name] : in_order) {
            (names += name) += '\n';
        }
        hand_over("order", names);
        return ranks;
    }

    /// Without a good [placement], the order is that of ALPS.
    Ranks first_ranks() {
        read_configuration();
        just_read_ = true;
        Ranks ranks;
        if (arrangement_) {
            for (const placement::Host& host : arrangement_->layout.hosts) {
                ranks.emplace(host.name, ranks.size());
            }
            return ranks;
        }
        std::unordered_map<Nid, uint32_t> in_alps;
        for (const Nid nid : survey_.alps_order()) {
            in_alps.emplace(nid, in_alps.size());
        }
        if (in_alps.empty()) {
            error("topology/cairn: nodes are in the order of their names");
            return ranks;
        }
        auto next = static_cast<uint32_t>(in_alps.size());
        for (const std::string& name : node_names()) {
            const auto nid = nid_of_name(name);
            const auto found = nid ? in_alps.find(*nid) : in_alps.end();
            ranks.emplace(name, found == in_alps.end() ? next++ : found->second);
        }
        return ranks;
    }

    placement::Survey survey_{slurm_conf.state_save_location, [](const std::string& warning) {
                                  error("%s: %s", placement_name, warning.c_str());
                              }};
    std::optional<Ranks> rank_of_;
    /// Whether the ranking has read the configuration that `configured` is about to announce.
    bool just_read_ = false;
    std::optional<Arrangement> arrangement_;
    std::optional<Placer> placer_;
    bool has_all_candidates_ = false;
};

}  // namespace
}  // namespace cairn::slurm

cairn::slurm::PlacementHooks* cairn_placement_hooks() {
    static auto* const controller = new cairn::slurm::Controller;
    return controller;
}
