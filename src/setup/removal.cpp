// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/removal.hpp"

#include <algorithm>
#include <tuple>

#include "common/ini.hpp"
#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "setup/calls.hpp"
#include "setup/watch.hpp"

namespace cairn::setup {
namespace {

using Kind = Need::Kind;

/// Whether the line loads one of these plugins, or names a link to one of these programs.
bool names_one_of(const SlurmLine& line, const Words& files) {
    Words named;
    for (const std::string_view word : split_words(line.text)) {
        if (word.ends_with(".so")) {
            named.emplace_back(word);
        }
    }
    // Other paths are not looked up, since they may lie on a server that hangs.
    if (const std::string key = to_lower(line.key()); key == "required" || key == "optional" ||
                                                      key.ends_with("prog") ||
                                                      key.ends_with("program")) {
        named.push_back(line.value());
    }
    return std::ranges::any_of(named, [&](const std::string& path) {
        const Awaiting step{path};
        return std::ranges::any_of(files, [&](const std::string& file) {
            // Slurm and PAM find a plugin without a folder in folders of their own.
            return (file.ends_with(".so") && path == last_part(file)) || is_same_path(path, file);
        });
    });
}

std::vector<SlurmLine> all_lines(const Site& site) {
    std::vector<SlurmLine> lines = site.slurm;
    std::ranges::copy(site.plugstack, std::back_inserter(lines));
    for (const auto& service : site.pam) {
        std::ranges::copy(service.second, std::back_inserter(lines));
    }
    return lines;
}

/// With `all`, also those that several parts share: `cairn` and the hooks.
std::vector<Program> programs_of(const std::vector<Part>& parts, bool all) {
    constexpr std::string_view prefix = "cairn-";
    const std::string cairn = installation().bin + "/cairn";
    std::vector<Program> programs;
    if (all) {
        programs.push_back({cairn});
    }
    for (const Part& part : parts) {
        for (const std::string& file : part.files) {
            if (!file.ends_with(".so")) {
                programs.push_back({file});
            }
            if (const std::string name = last_part(file); name.starts_with(prefix)) {
                programs.push_back({cairn, name.substr(prefix.size())});
            }
        }
        for (const Need& need : part.needs) {
            if (all && need.kind == Kind::program) {
                programs.push_back({need.values.front()});
            }
        }
    }
    return programs;
}

/// The part's heading in cairn.conf, if a hook would go on acting on it without the part's files.
/// It is found even in a file that has a fault.
std::optional<SlurmLine> section_for_hooks(const Site& site, const Part& part) {
    const auto is_run = [hooks = site.hooks()](const Need& need) {
        return need.kind == Kind::program && std::ranges::any_of(hooks, [&](const SlurmLine& hook) {
                   return find_call({need.values.front()}, hook.value()).has_value();
               });
    };
    if (std::ranges::none_of(part.needs, is_run)) {
        return std::nullopt;
    }
    for (const SlurmLine& line :
         read_slurm_lines(site.cairn_conf, {.backslashes = Backslashes::are_text})) {
        if (section_begun_by(line.text) == part.name) {
            return line;
        }
    }
    return std::nullopt;
}

}  // namespace

std::vector<Edit> lines_in_the_way(const Site& site, const std::vector<Part>& parts, bool all) {
    std::map<std::tuple<std::string, int, std::string>, Edit> found;
    const auto add = [&](const SlurmLine& line, std::string remark = "") {
        if (line.is_shared) {
            remark.append(remark.empty() ? "" : ", ").append(keep_other_settings);
        }
        found[{line.where.file, line.where.line, line.text}] = {
            line.where.file, line.where.line, line.text, std::move(remark), line.last_line};
    };
    const bool folder_stays =
        std::ranges::any_of(all_parts(),
                            [&](const Part& other) {
                                return std::ranges::count(parts, other.name, &Part::name) == 0 &&
                                       site.uses(other) &&
                                       std::ranges::count(other.needs, Kind::plugin_folder,
                                                          &Need::kind) > 0;
                            }) ||
        std::ranges::any_of(site.plugstack, [&](const SlurmLine& line) {
            return !all && line.value().find('/') == std::string::npos &&
                   exists(path_in(installation().plugins, line.value()));
        });
    Words files;
    for (const Part& part : parts) {
        std::ranges::copy(part.files, std::back_inserter(files));
    }
    const std::vector<Program> programs = programs_of(parts, all);
    for (const SlurmLine& line : all_lines(site)) {
        // So that a file of very many lines does not pass for one that hangs.
        const Awaiting step{line.place()};
        if (names_one_of(line, files) || std::ranges::any_of(programs, [&](const Program& one) {
                return calls(line.text, one);
            })) {
            add(line);
        }
    }
    for (const SlurmLine& hook : site.hooks()) {
        for (const Program& program : programs) {
            if (const auto call = find_call(program, hook.value())) {
                add(hook, call->where.line == 0 ? "" : "only the call in that script");
            }
        }
    }
    for (const Part& part : parts) {
        if (const auto heading = all ? std::nullopt : section_for_hooks(site, part)) {
            add(*heading, "with its keys, since the prolog and its like act on it");
        }
        for (const Need& need : part.needs) {
            const SlurmLine* const line = site.setting(need.key);
            if (line == nullptr || need.kind == Kind::program || !site.meets(need)) {
                continue;
            }
            if (need.kind == Kind::plugin_folder
                    ? !folder_stays
                    : need.role == Need::Role::mark || line->value() == "topology/cairn") {
                add(*line, need.kind == Kind::value ? "" : "only Cairn's part of it");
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
