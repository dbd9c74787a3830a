// SPDX-License-Identifier: GPL-2.0-or-later
#include "placement/survey.hpp"

#include "common/file.hpp"
#include "cray/settings.hpp"
#include "cray/state_files.hpp"
#include "libasil/sdb.hpp"

namespace cairn::placement {
namespace {

/// slurmctld serves no request yet, but must not stay away for long.
constexpr std::chrono::milliseconds longest_wait = std::chrono::seconds{10};

void attempt(const Survey::Warn& warn, const std::function<void()>& body) {
    try {
        body();
    } catch (const Error& error) {
        warn(error.what());
    }
}

}  // namespace

std::vector<Nid> nids_of(const basil::Inventory& inventory) {
    std::vector<Nid> nids;
    for (const auto& node : inventory.nodes) {
        nids.push_back(node.nid);
    }
    return nids;
}

const std::vector<Nid>& Survey::alps_order() {
    if (alps_order_) {
        return *alps_order_;
    }
    std::vector<Nid>& order = alps_order_.emplace();
    if (may_ask_) {
        attempt(warn_, [&] {
            auto options = cray::read_settings(Config::load(Config::default_path())).client;
            options.timeout = std::min(options.timeout, longest_wait);
            order = nids_of(basil::Client{options}.inventory());
            if (!order.empty()) {
                cray::save_node_order(state_folder_, order);
            }
        });
    }
    if (order.empty()) {
        attempt(warn_, [&] { order = cray::load_node_order(state_folder_); });
        if (!order.empty()) {
            warn_("ALPS's order is the one that it last gave");
        }
    }
    return order;
}

Sources Survey::sources(const Config& config, const Settings& settings) {
    Sources sources;
    if (config.has_section("alps")) {
        alps_order();  // Now, in case a later configuration wants it.
        sources.alps_order = [this] {
            if (alps_order().empty()) {
                throw Error{"ALPS's order is not known; it is asked when slurmctld starts"};
            }
            return alps_order();
        };
    }
    auto sdb = basil::sdb_options(config);
    if (!settings.coordinates.empty() || (sdb && !sdb->file.empty())) {
        sources.geometry =
            read_geometry(settings.coordinates.empty() && sdb ? sdb->file : settings.coordinates);
    } else if (sdb) {
        const std::string saved = state_folder_ + "/cairn_coordinates";
        if (!sdb_ && may_ask_) {
            attempt(warn_, [&] {
                sdb->timeout = std::min(sdb->timeout, longest_wait);
                const basil::Topology topology = basil::load_topology(*sdb);
                sdb_ = make_geometry(topology, "the SDB");
                write_file_atomically(saved, basil::format_topology(topology));
            });
        }
        if (!sdb_) {
            const auto text = read_file_if_present(saved);
            if (!text) {
                throw Error{
                    "the SDB's coordinates are not known; it is asked when slurmctld starts"};
            }
            sdb_ = make_geometry(basil::parse_topology(*text, saved), saved);
            warn_("the coordinates are those that the SDB last gave");
        }
        sources.geometry = sdb_;
    }
    return sources;
}

}  // namespace cairn::placement
