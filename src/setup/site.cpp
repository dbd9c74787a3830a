// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/site.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"
#include "setup/calls.hpp"
#include "setup/watch.hpp"

namespace cairn::setup {
namespace {

/// Slurm lets a name in JobSubmitPlugins have its type in front.
bool lists(std::string_view list, std::string_view item) {
    constexpr std::string_view type = "job_submit/";
    return std::ranges::any_of(split(list, ','), [&](std::string_view one) {
        return equal_ignoring_case(one.substr(one.starts_with(type) ? type.size() : 0), item);
    });
}

bool is_copy(const std::string& name) {
    constexpr std::array endings{"~",     "#",        ".bak",    ".old",     ".orig",
                                 ".save", ".pam-old", ".rpmnew", ".rpmorig", ".rpmsave"};
    return name.starts_with('.') || name.find(".dpkg-") != std::string::npos ||
           std::ranges::any_of(endings, [&](const char* end) { return name.ends_with(end); });
}

/// The service or file that the line takes in, if it does.
std::optional<std::string> pam_include(const SlurmLine& line) {
    const auto words = split_words(line.text);
    if (words.size() > 1 && equal_ignoring_case(words[0], "@include")) {
        return std::string{words[1]};
    }
    if (words.size() > 2 &&
        (equal_ignoring_case(words[1], "include") || equal_ignoring_case(words[1], "substack"))) {
        return std::string{words[2]};
    }
    return std::nullopt;
}

std::vector<SlurmLine> read_lines(const std::string& path, const SlurmReading& reading) {
    const Awaiting step{path + " or a file that it includes"};
    return read_slurm_lines(path, reading);
}

bool mentions_pam_chos(const std::string& path) {
    try {
        return read_file(path).find("pam_chos.so") != std::string::npos;
    } catch (const Error&) {
        return false;
    }
}

void read_pam(Site& site) {
    Words names = list_folder(site.pam_folder);
    std::erase_if(names, is_copy);
    while (!names.empty()) {
        const std::string name = std::move(names.back());
        names.pop_back();
        const std::string path = name.starts_with('/') ? name : path_in(site.pam_folder, name);
        const Awaiting step{path};
        if (std::error_code unreadable; !std::filesystem::is_regular_file(path, unreadable) ||
                                        !site.pam.try_emplace(name).second) {
            continue;
        }
        try {
            site.pam[name] = read_slurm_lines(path, {.backslashes = Backslashes::continue_lines});
        } catch (const Error& error) {
            if (mentions_pam_chos(path)) {
                throw;
            }
            site.unread_pam.emplace_back(error.what());
        }
        for (const SlurmLine& line : site.pam[name]) {
            if (auto other = pam_include(line)) {
                names.push_back(std::move(*other));
            }
        }
    }
}

/// In these services, or in what they include.
bool has_module(const Site& site, Words services, const Need& need) {
    std::set<std::string> seen;
    while (!services.empty()) {
        const auto service = site.pam.find(services.back());
        services.pop_back();
        if (service == site.pam.end() || !seen.insert(service->first).second) {
            continue;
        }
        for (const SlurmLine& line : service->second) {
            if (line.text.find(last_part(need.values.front())) != std::string::npos) {
                return true;
            }
            if (auto other = pam_include(line)) {
                services.push_back(std::move(*other));
            }
        }
    }
    return false;
}

}  // namespace

bool shares_nodes(std::string_view parameter) {
    const std::string name = to_lower(parameter);
    const std::string unit = name.substr(0, name.find("_memory"));
    return unit == "cr_cpu" || unit == "cr_core" || unit == "cr_socket";
}

Site Site::read(const std::string& pam_folder) {
    for (const std::string& named : {environment_value("SLURM_CONF"), pam_folder}) {
        if (const Awaiting step{named}; !named.empty() && !exists(named)) {
            throw UsageError{"there is no " + named};
        }
    }
    std::string slurm_conf = slurm_conf_path();
    const Awaiting step{slurm_conf + " or cairn.conf"};
    // That is where slurmd keeps what it fetched from the controller.
    if (constexpr const char* fetched = "/run/slurm/conf/slurm.conf";
        std::getenv("SLURM_CONF") == nullptr && !exists(slurm_conf) && exists(fetched)) {
        slurm_conf = fetched;
    }
    return read(slurm_conf, Config::default_path(), pam_folder.empty() ? "/etc/pam.d" : pam_folder);
}

Site Site::read(const std::string& slurm_conf, const std::string& cairn_conf,
                const std::string& pam_folder) {
    Site site{.slurm_conf = slurm_conf, .pam_folder = pam_folder, .cairn_conf = cairn_conf};
    SlurmIncludes includes;
    site.slurm = slurm_settings(read_lines(site.slurm_conf, {.includes = &includes}));
    site.missing_includes = std::move(includes.in_vain);
    site.slurm_files = std::move(includes.files);
    const std::string named = site.value("PlugStackConfig");
    site.plugstack_conf =
        named.empty() ? path_in(parent_folder(site.slurm_conf), "plugstack.conf") : named;
    SlurmIncludes stacks;
    site.plugstack = read_lines(site.plugstack_conf,
                                {.backslashes = Backslashes::are_text, .includes = &stacks});
    site.plugstack_files = std::move(stacks.files);
    read_pam(site);
    try {
        const Awaiting step{cairn_conf};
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

std::vector<SlurmLine> Site::hooks() const {
    std::vector<SlurmLine> found;
    std::ranges::copy_if(slurm, std::back_inserter(found), [](const SlurmLine& line) {
        const std::string key = to_lower(line.key());
        return line.value().starts_with('/') &&
               (key == "healthcheckprogram" || key.find("prolog") != std::string::npos ||
                key.find("epilog") != std::string::npos);
    });
    return found;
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
            return std::ranges::all_of(need.values,
                                       [&](const std::string& item) { return lists(now, item); });
        case Need::Kind::program:
            return find_call({need.values.front()}, now).has_value();
        case Need::Kind::whole_nodes:
            return std::ranges::none_of(split(now, ','), shares_nodes);
        case Need::Kind::plugin_folder:
            return std::ranges::any_of(split(now, ':'), [](std::string_view one) {
                const Awaiting step{std::string{one}};
                return is_same_path(without_trailing_slashes(std::string{one}),
                                    installation().plugins);
            });
        case Need::Kind::spank:
            return spank(need.key) != nullptr;
        case Need::Kind::pam:
            return has_module(*this, {need.key}, need);
        case Need::Kind::section:
            return config.has_section(need.key);
    }
    return false;
}

bool Site::uses(const Part& part) const {
    return std::ranges::any_of(part.needs, [&](const Need& need) {
        if (need.kind == Need::Kind::pam) {
            Words names;
            for (const auto& service : pam) {
                names.push_back(service.first);
            }
            return has_module(*this, std::move(names), need);
        }
        return need.role == Need::Role::mark && meets(need);
    });
}

}  // namespace cairn::setup
