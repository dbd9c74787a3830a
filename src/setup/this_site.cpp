// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/this_site.hpp"

#include <fmt/core.h>

#include <tuple>

#include "common/file.hpp"
#include "common/isolation.hpp"
#include "common/paths.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"
#include "setup/calls.hpp"

namespace cairn::setup {
namespace {

Site find_and_read(const std::string& pam_folder, SharedNote& busy) {
    for (const std::string& named : {environment_value("SLURM_CONF"), pam_folder}) {
        busy.write(named);
        if (!named.empty() && !exists(named)) {
            throw UsageError{"there is no " + named};
        }
    }
    std::string slurm_conf = slurm_conf_path();
    busy.write(slurm_conf);
    // That is where slurmd keeps what it fetched from the controller.
    if (constexpr const char* fetched = "/run/slurm/conf/slurm.conf";
        std::getenv("SLURM_CONF") == nullptr && !exists(slurm_conf) && exists(fetched)) {
        slurm_conf = fetched;
    }
    busy.write("cairn.conf");
    return Site::read(slurm_conf, Config::default_path(),
                      pam_folder.empty() ? "/etc/pam.d" : pam_folder,
                      [&](const std::string& what) { busy.write(what); });
}

/// Looks up all that setup and doctor may look up later.
void visit_named_files(const Site& site, SharedNote& busy) {
    for (const auto& [line, path] : site.named_code()) {
        if (path.starts_with('/')) {
            busy.write(fmt::format("{}, which {} names", path, line.place()));
            std::ignore = paths_matching(path);
        }
    }
    const std::vector<Program> programs = programs_of(all_parts(), true);
    for (const SlurmLine& hook : site.hooks()) {
        busy.write(fmt::format("{}, which {} names, or what it calls", hook.value(), hook.place()));
        for (const Program& program : programs) {
            std::ignore = find_call(program, hook.value());
        }
    }
    const std::string folders = site.value("PluginDir");
    for (const std::string_view folder : split(folders, ':')) {
        if (!folder.empty()) {
            busy.write(fmt::format("{}, which PluginDir names", folder));
            std::ignore = paths_matching(path_in(folder, "*"));
        }
    }
}

}  // namespace

Site this_site(const std::string& pam_folder) {
    SharedNote busy;
    const Transcript trial = run_isolated(patience_with_files, [&](const Send&) {
        visit_named_files(find_and_read(pam_folder, busy), busy);
    });
    if (trial.timed_out) {
        throw Error{fmt::format("no answer within {} from {}; mend or unmount that file system",
                                format_duration(patience_with_files), busy.read())};
    }
    // Any other fault comes again here, with its type.
    return find_and_read(pam_folder, busy);
}

}  // namespace cairn::setup
