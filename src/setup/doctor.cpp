// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/doctor.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "common/encoding.hpp"
#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "common/trust.hpp"
#include "image/location.hpp"
#include "modules/usage/settings.hpp"
#include "placement/settings.hpp"
#include "schedule/lua_policy.hpp"
#include "schedule/settings.hpp"
#include "setup/calls.hpp"
#include "setup/edits.hpp"
#include "setup/lines.hpp"
#include "setup/watch.hpp"

namespace cairn::setup {
namespace {

using namespace std::chrono_literals;
using Level = Finding::Level;

/// A program that cannot be started counts as one that failed.
ProcessResult ask(const Words& argv, const std::string& input = "") {
    const Awaiting step{Awaiting::Step{argv.front() + " or a folder in PATH", 30s}};
    try {
        return run_process({.argv = argv, .input = input, .timeout = 20s});
    } catch (const SystemError& error) {
        return {.code = 127, .errors = error.what()};
    }
}

std::string complaint(const ProcessResult& result) {
    const std::string_view said = trim(result.errors.empty() ? result.output : result.errors);
    return said.empty() ? result.describe() : one_line(said.substr(0, 400));
}

bool is_in_cairn_folder(const std::string& path) {
    return last_part(parent_folder(path)) == "cairn";
}

/// What Slurm or Cairn runs or obeys, as root or as any user. Some may be absent.
Words guarded_paths(const Site& site) {
    Words paths = site.slurm_files;
    std::ranges::copy(site.plugstack_files, std::back_inserter(paths));
    paths.push_back(site.cairn_conf);
    for (const SlurmLine& hook : site.hooks()) {
        const Awaiting step{hook.value()};
        std::ranges::copy(paths_matching(hook.value()), std::back_inserter(paths));
    }
    for (const SlurmLine& line : site.plugstack) {
        if (line.value().starts_with('/')) {
            paths.push_back(line.value());
        }
    }
    for (const char* const command : {"cairn", "chos", "nhc"}) {
        paths.push_back(path_in(installation().bin, command));
    }
    for (const std::string& folder : {installation().libexec, installation().plugins}) {
        paths.push_back(folder);
        std::ranges::transform(list_folder(folder), std::back_inserter(paths),
                               [&](const std::string& name) { return path_in(folder, name); });
    }
    std::erase(paths, "/dev/null");
    return paths;
}

class Doctor {
  public:
    explicit Doctor(const Site& site) : site_{site} {
        std::ranges::copy_if(all_parts(), std::back_inserter(used_),
                             [&](const Part& part) { return site.uses(part); });
    }

    void versions(const std::string& built_for) {
        begin("versions");
        const ProcessResult result = ask({"scontrol", "--version"});
        const auto words = split_words(result.output);
        if (!result.succeeded() || words.size() != 2) {
            if (site_.slurm.empty()) {
                well("no Slurm is set up on this machine");
            } else if (read_file(site_.slurm_conf).starts_with("\xEF\xBB\xBF")) {
                fault("slurm.conf begins with a byte order mark, which Slurm cannot read",
                      "save it without one");
            } else {
                fault("scontrol does not run: " + complaint(result),
                      result.code == 127 ? "install Slurm's commands" : "mend slurm.conf");
            }
            is_slurm_broken_ = !site_.slurm.empty();
            return;
        }
        const std::string installed{split(words[1], '-').front()};
        const auto release = [](const std::string& version) {
            return version.substr(0, version.rfind('.'));
        };
        const bool needs_exact = std::ranges::any_of(
            used_, [](const Part& part) { return part.package == "cairn-slurmctld"; });
        if (needs_exact ? installed != built_for : release(installed) != release(built_for)) {
            fault(fmt::format("Slurm is {}, but Cairn was built for {}", installed, built_for),
                  "build Cairn against this Slurm, which refuses plugins of another version");
        }
        well(fmt::format("Cairn {} fits Slurm {}", installation().version, installed));
    }

    void paths() {
        begin("paths");
        for (const Part& part : used_) {
            for (const std::string& file : part.files) {
                if (!exists(file)) {
                    fault(
                        fmt::format("{} is switched on, but {} is missing", part.name, file),
                        fmt::format("install {}, or take out what `cairn setup --remove {}` shows",
                                    part.package, part.name));
                }
            }
        }
        for (const SlurmLine& line : site_.missing_includes) {
            fault(fmt::format("{} includes {}, which is missing", line.place(), line.value()),
                  "make that file, or remove the line");
        }
        for (const SlurmLine& line : site_.plugstack) {
            if (is_in_cairn_folder(line.value())) {
                require_own(line, line.value(), installation().plugins);
            }
        }
        for (const SlurmLine& hook : site_.hooks()) {
            const std::string path = hook.value();
            const Awaiting step{path};
            if (const std::string name = last_part(path);
                is_in_cairn_folder(path) &&
                (name == "prolog" || name == "epilog" || name == "periodic")) {
                require_own(hook, path, installation().libexec);
            } else if (path.find('*') == std::string::npos && paths_matching(path).empty()) {
                fault(fmt::format("{} names {}, which is missing here", hook.place(), path),
                      "put it there, if Slurm runs it on this machine", Level::warning);
            }
        }
        if (const std::string folders = site_.value("PluginDir");
            !folders.empty() && std::ranges::none_of(split(folders, ':'), [](std::string_view one) {
                const Awaiting step{std::string{one}};
                return exists(path_in(one, "select_linear.so"));
            })) {
            fault("PluginDir lacks the folder of Slurm's own plugins",
                  fmt::format("add :{} to {}", installation().slurm_plugins,
                              site_.setting("PluginDir")->place()));
        }
        well("Cairn's files are where the configuration says");
    }

    void permissions() {
        begin("permissions");
        const passwd* const slurm_user = ::getpwnam(site_.value("SlurmUser").c_str());
        const std::vector<uid_t> owners{slurm_user == nullptr ? 0 : slurm_user->pw_uid};
        std::set<std::string> told;
        for (const std::string& path : guarded_paths(site_)) {
            const Awaiting step{path};
            try {
                if (exists(path)) {
                    trusted_path(absolute_path_of(path), owners);
                }
            } catch (const Error& error) {
                if (told.insert(error.what()).second && told.size() <= 10) {
                    fault(error.what(),
                          "Slurm or Cairn runs or obeys it, so: chown root, and chmod go-w");
                }
            }
        }
        if (is_used("chos")) {
            gate();
        }
        well("only root and SlurmUser can change Cairn and its configuration");
    }

    void munge() {
        begin("munge");
        const std::string kind = site_.value("AuthType");
        if (site_.slurm.empty() || (!kind.empty() && kind != "auth/munge")) {
            well("it is not used here");
            return;
        }
        Words encode{"munge", "--no-input"};
        Words decode{"unmunge"};
        const std::string info = site_.value("AuthInfo");
        for (const std::string_view item : split(info, ',')) {
            if (item.starts_with("socket=") || item.starts_with('/')) {
                encode.push_back(fmt::format("--socket={}", split(item, '=').back()));
                decode.push_back(encode.back());
            }
        }
        const ProcessResult made = ask(encode);
        if (const ProcessResult result = made.succeeded() ? ask(decode, made.output) : made;
            !result.succeeded()) {
            fault(complaint(result), "start munged, with the cluster's munge.key");
        }
        well("a credential is made and accepted");
    }

    void configuration() {
        begin("configuration");
        try {
            if (!site_.config_fault.empty()) {
                throw Error{site_.config_fault};
            }
            read_sections();
        } catch (const Error& error) {
            fault(error.what(), "mend that line; `man cairn.conf` lists the keys");
            return;
        }
        Words names;
        for (const Part& part : used_) {
            names.push_back(part.name);
            lines_of(part);
            if (const ProcessResult result =
                    part.self_test.empty() || !exists(part.self_test.front()) ? ProcessResult{}
                                                                              : ask(part.self_test);
                !result.succeeded()) {
                fault(fmt::format("{}: {}", part.name, complaint(result)),
                      fmt::format("mend that, until `{}` succeeds", join(part.self_test, " ")));
            }
        }
        for (const auto& faults : {plugstack_faults(site_), pam_faults(site_)}) {
            for (const LineFault& one : faults) {
                fault(one.message, one.remedy);
            }
        }
        for (const std::string& why : site_.unread_pam) {
            fault("a PAM service is passed over: " + why,
                  "make it a text that you may read, or move it away", Level::warning);
        }
        well(names.empty() ? "no part is switched on; `cairn setup` tells how"
                           : "switched on: " + join(names, ", "));
    }

    void plugins() {
        begin("plugins");
        if (site_.slurm.empty()) {
            well("there is no slurm.conf");
            return;
        }
        if (is_slurm_broken_) {
            fault("Slurm cannot be asked", "mend the fault in versions first", Level::warning);
            return;
        }
        const ProcessResult config = ask({"scontrol", "show", "config"});
        if (!config.succeeded()) {
            fault("slurmctld does not answer: " + complaint(config),
                  "start it; if it stops again, its log names the line or plugin");
            return;
        }
        const std::vector<SlurmLine> settings = running_settings(config.output);
        for (const char* const key :
             {"Epilog", "HealthCheckProgram", "JobSubmitPlugins", "PluginDir", "Prolog",
              "SchedulerType", "SelectType", "TopologyPlugin"}) {
            const SlurmLine* const setting = last_setting(settings, key);
            const std::string running = setting == nullptr ? "" : setting->value();
            const std::string written = site_.value(key);
            const std::string both = written + running;
            if ((both.find("cairn") != std::string::npos ||
                 both.find("select/cray") != std::string::npos) &&
                written != running) {
                fault(fmt::format("slurmctld runs with {}={}, but slurm.conf has {}", key,
                                  running.empty() ? "(null)" : running, quote(written)),
                      "restart slurmctld and the slurmds");
            }
        }
        const ProcessResult help = ask({"sbatch", "--help"});
        for (const std::string name : {"chos", "modules"}) {
            if (const SlurmLine* const line = site_.spank(fmt::format("spank_{}.so", name));
                line != nullptr && help.output.find("--" + name) == std::string::npos) {
                fault(
                    fmt::format("sbatch has no --{}: {}", name,
                                help.errors.empty() ? "the plugin is not loaded" : complaint(help)),
                    fmt::format("mend {}, or the line that this names", line->place()));
            }
        }
        if (!help.succeeded() || help.errors.find("Invalid line") != std::string::npos) {
            fault("sbatch complains: " + complaint(help),
                  help.code == 127 ? "install Slurm's commands" : "mend " + site_.plugstack_conf);
        } else if (help.errors.find("spank:") != std::string::npos) {
            fault("sbatch goes on without a plugin: " + complaint(help),
                  "install it, if this machine is to have it", Level::warning);
        }
        well("slurmctld and sbatch have loaded what the files require");
    }

    std::vector<Finding> findings;

  private:
    void begin(const char* area) { area_ = area; }
    void fault(const std::string& message, const std::string& remedy, Level level = Level::fault) {
        findings.push_back({area_, level, message, remedy});
    }
    /// Unless the area has a fault.
    void well(const std::string& message) {
        if (std::ranges::none_of(findings, [&](const Finding& one) {
                return one.area == area_ && one.level == Level::fault;
            })) {
            findings.push_back({area_, Level::ok, message});
        }
    }
    [[nodiscard]] bool is_used(std::string_view name) const {
        return std::ranges::count(used_, name, &Part::name) > 0;
    }

    /// A line that names a file in a folder called cairn must name this installation's.
    void require_own(const SlurmLine& line, const std::string& path, const std::string& folder) {
        const Awaiting step{path};
        const std::string place = line.place();
        const std::string own = path_in(folder, last_part(path));
        if (!exists(path)) {
            fault(fmt::format("{} names {}, which is missing", place, path),
                  path != own && exists(own) ? "write " + own : "install it, or remove the line");
        } else if (!is_same_path(path, own)) {
            fault(fmt::format("{} names {}, of another installation", place, path), "write " + own,
                  Level::warning);
        }
    }

    void gate() {
        const std::string path = installation().libexec + "/chos-gate";
        struct stat status {};
        struct statvfs volume {};
        if (::stat(path.c_str(), &status) != 0 || ::statvfs(path.c_str(), &volume) != 0) {
            return;
        }
        if (status.st_uid != 0 || (status.st_mode & S_ISUID) == 0) {
            fault(path + " is not set-uid root, so chos works for root alone",
                  fmt::format("chown root {0} && chmod 4755 {0}", path));
        } else if ((volume.f_flag & ST_NOSUID) != 0) {
            fault(path + " lies on a file system that is mounted nosuid",
                  "mount it without that, or install Cairn elsewhere");
        }
    }

    void place_of_call(const Need& need) {
        const auto call = find_call({need.values.front()}, site_.value(need.key));
        if (!call || call->exit_line == 0) {
            return;
        }
        const std::string message =
            fmt::format("{}:{} calls Cairn below the exit or exec on line {}", call->where.file,
                        call->where.line, call->exit_line);
        // Two parts share the hooks.
        if (std::ranges::count(findings, message, &Finding::message) == 0) {
            fault(message, "move the call up, if the script always ends there", Level::warning);
        }
    }

    void lines_of(const Part& part) {
        for (const Need& need : part.needs) {
            if (need.kind == Need::Kind::program) {
                place_of_call(need);
            }
            const bool is_for_slurm =
                need.kind != Need::Kind::section && need.kind != Need::Kind::pam;
            for (const Edit& edit : is_for_slurm&& site_.slurm.empty() ? std::vector<Edit>{}
                                                                       : edits_for(site_, {need})) {
                const bool is_advice = need.role == Need::Role::advised;
                fault(fmt::format("{} {} {}", part.name, is_advice ? "does less without" : "needs",
                                  need.kind == Need::Kind::section ? "[" + need.key + "]"
                                                                   : last_part(need.key)),
                      edit.instruction(), is_advice ? Level::warning : Level::fault);
            }
        }
    }

    /// Those that no part's self-test reads.
    void read_sections() const {
        const Awaiting step{fmt::format("a file that {} names", site_.cairn_conf)};
        modules::site_settings(site_.config);
        placement::read_settings(site_.config);
        image::configured_store(site_.config);
        if (const std::string policy = schedule::read_settings(site_.config).policy;
            !policy.empty() && is_used("sched")) {
            schedule::LuaPolicy trial{policy, [](const std::string&) {}};
            trial.reload_if_changed();
            if (!trial.fault().empty()) {
                throw Error{trial.fault()};
            }
        }
    }

    const Site& site_;
    std::vector<Part> used_;
    std::string area_;
    bool is_slurm_broken_ = false;
};

}  // namespace

std::vector<Finding> examine(const Site& site, const std::string& built_for) {
    Doctor doctor{site};
    doctor.versions(built_for);
    doctor.paths();
    doctor.permissions();
    doctor.munge();
    doctor.configuration();
    doctor.plugins();
    return doctor.findings;
}

}  // namespace cairn::setup
