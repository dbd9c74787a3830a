// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/edits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "common/file.hpp"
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
    if (need.kind == Kind::whole_nodes) {
        Words kept;
        for (const std::string_view item : split(now, ',')) {
            if (!shares_nodes(item) || to_lower(item).ends_with("_memory")) {
                kept.emplace_back(shares_nodes(item) ? "CR_Memory" : item);
            }
        }
        return join(kept, ",");
    }
    // A site that shares nodes must go on sharing them. Newer versions do by default.
    const bool shares =
        now.empty() ? installation().slurm_version >= "23.11" : now.starts_with("select/cons_");
    return need.values.back() == "select/cairn_cons_tres" && shares ? need.values.back()
                                                                    : need.values.front();
}

Edit line_edit(const Site& site, const std::string& key, const std::string& value) {
    const SlurmLine* const line = site.setting(key);
    const std::string text = fmt::format(
        "{0}{1}={2}{3}{2}", value.empty() ? "#" : "", key,
        value.find_first_of(" \t") == std::string::npos ? "" : "\"", slurm_escape(value));
    if (line == nullptr) {
        return {site.slurm_conf, 0, text};
    }
    return {line->where.file, line->where.line, text, line->is_shared ? keep_other_settings : "",
            line->last_line};
}

/// So it seems for one that cannot be read here.
bool is_shell_script(const std::string& path) {
    try {
        const std::string text = read_file(path, std::size_t{1} << 30);
        const std::string first = text.substr(0, text.find('\n'));
        return text.find('\0') == std::string::npos &&
               (!first.starts_with("#!") || first.find("sh") != std::string::npos);
    } catch (const Error&) {
        return true;
    }
}

/// The site's own program goes on running, unless it is NHC and Cairn is to do its work.
std::vector<Edit> program_edits(const Site& site, const Need& need, bool has_checks) {
    const std::string now = site.value(need.key);
    const std::string& own = need.values.front();
    const bool is_nhc = last_part(now) == "nhc";
    if (now.empty() || (is_nhc && has_checks) ||
        (last_part(now) == last_part(own) && last_part(parent_folder(now)) == "cairn")) {
        return {line_edit(site, need.key, own)};
    }
    constexpr const char* remark = "a new script, with the mode 755";
    if (const auto star = now.rfind('*'); star != std::string::npos) {
        return {{std::string{now}.replace(star, 1, "cairn"), 0, "#!/bin/sh\nexec " + own, remark}};
    }
    if (!is_nhc && is_shell_script(now)) {
        return {{now, 0, own + " || exit", "in your own " + need.key + ", above any exit or exec"}};
    }
    const std::string both = path_in(parent_folder(site.slurm_conf), to_lower(need.key) + ".sh");
    return {{both, 0, fmt::format("#!/bin/sh\n{}\nfirst=$?\n{} && exit $first", own, now), remark},
            line_edit(site, need.key, both)};
}

/// The plugins take nothing from the environment.
std::string conf_option(const Site& site) {
    const std::string path = std::filesystem::absolute(site.cairn_conf).lexically_normal();
    return path == installation().slurm_config + "/cairn.conf" ? "" : " conf=" + path;
}

Edit spank_edit(const Site& site, const Need& need) {
    const bool must_lead =
        last_part(need.key) == "spank_chos.so" && site.spank("spank_modules.so") != nullptr;
    return {site.plugstack_conf, 0, fmt::format("required {}{}", need.key, conf_option(site)),
            must_lead ? "above spank_modules.so" : ""};
}

}  // namespace

std::string Edit::lines() const {
    return last_line > line ? fmt::format("{}-{}", line, last_line) : std::to_string(line);
}

std::string Edit::instruction() const {
    const auto rows = split(text, '\n');
    const std::string shown = join({rows.begin(), rows.end()}, "` and below it `");
    return (line == 0 ? fmt::format("add `{}` to {}", shown, file)
                      : fmt::format("change {}:{} to `{}`", file, lines(), shown)) +
           (remark.empty() ? "" : ", " + remark);
}

std::vector<Edit> edits_for(const Site& site, const std::vector<Need>& needs) {
    std::vector<Edit> edits;
    // By the key, so that two parts which need one line get one.
    std::map<std::string, std::size_t> places;
    std::map<std::string, std::string> values;
    const bool has_checks =
        site.config.has_section("check") || std::ranges::count(needs, "check", &Need::key) > 0;
    for (const Need& need : needs) {
        if (site.meets(need)) {
            continue;
        }
        const auto [place, is_new] = places.emplace(need.key, edits.size());
        if (!is_new) {
            if (need.kind == Kind::items) {
                values[need.key] = new_value(need, values[need.key]);
                edits[place->second] = line_edit(site, need.key, values[need.key]);
            }
        } else if (need.kind == Kind::program) {
            std::ranges::copy(program_edits(site, need, has_checks), std::back_inserter(edits));
        } else if (need.kind == Kind::spank) {
            edits.push_back(spank_edit(site, need));
        } else if (need.kind == Kind::pam) {
            edits.push_back({path_in(site.pam_folder, need.key), 0,
                             fmt::format("session required {} on_failure=host{}",
                                         need.values.front(), conf_option(site)),
                             "as the last session line"});
        } else if (need.kind == Kind::section) {
            edits.push_back(
                {site.cairn_conf, 0,
                 std::string{trim(fmt::format("[{}]\n{}", need.key, join(need.values, "\n")))}});
        } else {
            values[need.key] = new_value(need, site.value(need.key));
            edits.push_back(line_edit(site, need.key, values[need.key]));
        }
    }
    return edits;
}

}  // namespace cairn::setup
