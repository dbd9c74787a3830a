// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/site.hpp"

#include <algorithm>

#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"

namespace cairn::setup {
namespace {

bool lists(std::string_view list, char separator, std::string_view item) {
    return std::ranges::any_of(split(list, separator), [&](std::string_view one) {
        return equal_ignoring_case(without_trailing_slashes(std::string{one}), item);
    });
}

}  // namespace

bool script_calls(const std::string& script, const std::string& program) {
    try {
        const std::string text = read_file(script, std::size_t{1} << 20);
        return std::ranges::any_of(split(text, '\n'), [&](std::string_view line) {
            return without_comment(line).find(program) != std::string_view::npos;
        });
    } catch (const Error&) {
        return false;
    }
}

bool shares_nodes(std::string_view parameter) {
    const std::string name = to_lower(parameter);
    const std::string unit = name.substr(0, name.find("_memory"));
    return unit == "cr_cpu" || unit == "cr_core" || unit == "cr_socket";
}

Site Site::read(const std::string& pam_folder) {
    for (const std::string& named : {environment_value("SLURM_CONF"), pam_folder}) {
        if (!named.empty() && !exists(named)) {
            throw UsageError{"there is no " + named};
        }
    }
    Site site{.slurm_conf = slurm_conf_path(),
              .pam_folder = pam_folder.empty() ? "/etc/pam.d" : pam_folder,
              .cairn_conf = Config::default_path()};
    // That is where slurmd keeps what it fetched from the controller.
    if (constexpr const char* fetched = "/run/slurm/conf/slurm.conf";
        std::getenv("SLURM_CONF") == nullptr && !exists(site.slurm_conf) && exists(fetched)) {
        site.slurm_conf = fetched;
    }
    SlurmIncludes includes;
    site.slurm = slurm_settings(read_slurm_lines(site.slurm_conf, {.includes = &includes}));
    site.missing_includes = std::move(includes.in_vain);
    const std::string named = site.value("PlugStackConfig");
    site.plugstack_conf =
        named.empty() ? path_in(parent_folder(site.slurm_conf), "plugstack.conf") : named;
    site.plugstack = read_slurm_lines(site.plugstack_conf, {.backslashes = Backslashes::are_text});
    try {
        site.config = Config::load(site.cairn_conf);
    } catch (const Error& error) {
        site.config_fault = error.what();
    }
    return site;
}

const SlurmLine* Site::setting(std::string_view key) const {
    return last_setting(slurm, key);
}

std::string Site::value(std::string_view key) const {
    const SlurmLine* const line = setting(key);
    return line == nullptr ? "" : line->value();
}

std::vector<SlurmLine> Site::pam(const std::string& service) const {
    return read_slurm_lines(path_in(pam_folder, service),
                            {.backslashes = Backslashes::continue_lines});
}

const SlurmLine* Site::spank(const std::string& plugin) const {
    const auto found = std::ranges::find_if(plugstack, [&](const SlurmLine& line) {
        return last_part(line.value()) == last_part(plugin);
    });
    return found == plugstack.end() ? nullptr : &*found;
}

bool Site::meets(const Need& need) const {
    const std::string now = value(need.key);
    switch (need.kind) {
        case Need::Kind::value:
            return std::ranges::any_of(need.values, [&](const std::string& one) {
                return one == "*" ? !now.empty() && now != "0" : equal_ignoring_case(one, now);
            });
        case Need::Kind::items:
            return std::ranges::all_of(
                need.values, [&](const std::string& item) { return lists(now, ',', item); });
        case Need::Kind::program:
            return now == need.values.front() ||
                   std::ranges::any_of(paths_matching(now), [&](const std::string& script) {
                       return script_calls(script, need.values.front());
                   });
        case Need::Kind::whole_nodes:
            return std::ranges::none_of(split(now, ','), shares_nodes);
        case Need::Kind::plugin_folder:
            return lists(now, ':', installation().plugins);
        case Need::Kind::spank:
            return spank(need.key) != nullptr;
        case Need::Kind::pam:
            return std::ranges::any_of(pam(need.key), [&](const SlurmLine& line) {
                return line.text.find(last_part(need.values.front())) != std::string::npos;
            });
        case Need::Kind::section:
            return config.has_section(need.key);
    }
    return false;
}

bool Site::uses(const Part& part) const {
    return std::ranges::any_of(
        part.needs, [&](const Need& need) { return need.role == Need::Role::mark && meets(need); });
}

}  // namespace cairn::setup
