// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/edits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"

namespace cairn::setup {
namespace {

using Kind = Need::Kind;

/// An item such as sched_interval=-1 takes the place of one with that name.
std::string with_items(const std::string& list, const Words& items) {
    Words all;
    for (const std::string_view item : split(list, ',')) {
        if (!item.empty() && std::ranges::none_of(items, [&](const std::string& one) {
                return equal_ignoring_case(split(one, '=').front(), split(item, '=').front());
            })) {
            all.emplace_back(item);
        }
    }
    all.insert(all.end(), items.begin(), items.end());
    return join(all, ",");
}

std::string new_value(const Need& need, const std::string& now) {
    if (need.kind == Kind::plugin_folder) {
        return installation().plugins + ":" + (now.empty() ? installation().slurm_plugins : now);
    }
    if (need.kind == Kind::items) {
        return with_items(now, need.values);
    }
    // A site that shares nodes must go on sharing them.
    return need.values.back() == "select/cairn_cons_tres" && now.starts_with("select/cons_")
               ? need.values.back()
               : need.values.front();
}

Edit slurm_edit(const Site& site, const Need& need, const std::string& now) {
    const SlurmLine* const line = site.setting(need.key);
    Edit edit{line == nullptr ? site.slurm_conf : line->where.file,
              line == nullptr ? 0 : line->where.line,
              fmt::format("{}={}", need.key, new_value(need, now))};
    if (need.kind == Kind::program && line != nullptr && last_part(now) != "nhc" &&
        last_part(now) != last_part(need.values.front())) {
        edit = {now, 0, need.values.front() + " || exit", "in your own " + need.key};
    }
    return edit;
}

Edit spank_edit(const Site& site, const Need& need) {
    // These plugins take nothing from the environment.
    const bool is_usual = site.cairn_conf == installation().slurm_config + "/cairn.conf";
    const bool must_lead =
        last_part(need.key) == "spank_chos.so" && site.spank("spank_modules.so") != nullptr;
    return {site.plugstack_conf, 0,
            fmt::format("required {}{}", need.key, is_usual ? "" : " conf=" + site.cairn_conf),
            must_lead ? "above spank_modules.so" : ""};
}

}  // namespace

std::string Edit::instruction() const {
    std::string shown = text;
    std::ranges::replace(shown, '\n', ' ');
    return line == 0
               ? fmt::format("add `{}` to {}{}", shown, file, remark.empty() ? "" : ", " + remark)
               : fmt::format("change {}:{} to `{}`", file, line, shown);
}

std::vector<Edit> edits_for(const Site& site, const std::vector<Need>& needs) {
    std::vector<Edit> edits;
    // By the key, so that two parts which need one line get one.
    std::map<std::string, std::size_t> places;
    for (const Need& need : needs) {
        if (site.meets(need)) {
            continue;
        }
        const auto [place, is_new] = places.emplace(need.key, edits.size());
        if (!is_new) {
            if (need.kind == Kind::items) {
                Edit& earlier = edits[place->second];
                earlier = slurm_edit(site, need, earlier.text.substr(need.key.size() + 1));
            }
        } else if (need.kind == Kind::spank) {
            edits.push_back(spank_edit(site, need));
        } else if (need.kind == Kind::pam) {
            edits.push_back(
                {path_in(site.pam_folder, need.key), 0,
                 fmt::format("session required {} on_failure=host", need.values.front()),
                 "as the last session line"});
        } else if (need.kind == Kind::section) {
            edits.push_back(
                {site.cairn_conf, 0,
                 std::string{trim(fmt::format("[{}]\n{}", need.key, join(need.values, "\n")))}});
        } else {
            edits.push_back(slurm_edit(site, need, site.value(need.key)));
        }
    }
    return edits;
}

std::vector<Edit> lines_in_the_way(const Site& site, const std::vector<Part>& parts, bool all) {
    std::map<std::pair<std::string, int>, Edit> found;
    const auto add = [&](const SlurmLine& line, const std::string& remark = "") {
        found[{line.where.file, line.where.line}] = {line.where.file, line.where.line, line.text,
                                                     remark};
    };
    const auto add_pam = [&](const std::string& module) {
        for (const std::string& service : list_folder(site.pam_folder)) {
            for (const SlurmLine& line : site.pam(service)) {
                if (line.text.find(module) != std::string::npos) {
                    add(line);
                }
            }
        }
    };
    for (const Part& part : parts) {
        for (const Need& need : part.needs) {
            const SlurmLine* const line =
                need.kind == Kind::spank ? site.spank(need.key) : site.setting(need.key);
            if (need.kind == Kind::pam) {
                add_pam(need.values.front());
            } else if (line == nullptr || !site.meets(need)) {
                continue;
            } else if (need.kind == Kind::spank ? line->value() == need.key
                       : need.kind == Kind::program
                           ? all
                           : need.kind == Kind::plugin_folder || need.role == Need::Role::mark ||
                                 line->value() == "topology/cairn") {
                const bool is_shared = need.kind == Kind::plugin_folder || need.kind == Kind::items;
                add(*line, is_shared ? "only Cairn's part of it"
                           : need.kind == Kind::program && line->value() != need.values.front()
                               ? "only the call in that script"
                               : "");
            } else if (need.kind == Kind::items && need.role == Need::Role::required &&
                       site.uses(part)) {
                add(*line, "only " + join(need.values, ",") + ", or no job would start soon");
            }
        }
    }
    std::vector<Edit> edits;
    for (const auto& entry : found) {
        edits.push_back(entry.second);
    }
    return edits;
}

}  // namespace cairn::setup
