// SPDX-License-Identifier: GPL-2.0-or-later
#include "chos/host_access.hpp"

#include <fmt/core.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "chos/host_files.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace cairn::chos {
namespace {

namespace fs = std::filesystem;
using Kind = Entry::Kind;

const std::string launcher_link = own_folder + "/launcher";
const std::string loader_file = CHOS_LOADER_FILE;
const std::string helper_folder = own_folder + "/libexec";

std::string own_loader() {
    const char* name = "";
    ::dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t, void* found) {
            if (object->dlpi_addr == ::getauxval(AT_BASE)) {
                *static_cast<const char**>(found) = object->dlpi_name;
            }
            return 0;
        },
        static_cast<void*>(&name));
    const auto loader = real_path(name);
    if (!loader) {
        throw Error{fmt::format("cannot find the host's program loader {}", name)};
    }
    return *loader;
}

/// For chos-launcher: the host's loader, and on a second line its library path.
std::string loader_text() {
    const std::string loader = own_loader();
    std::vector<std::string> folders = library_folders("/etc/ld.so.conf");
    folders.insert(folders.end(), {parent_folder(loader), parent_folder(installation().plugins),
                                   parent_folder(installation().slurm_plugins), "/usr/lib"});
    std::vector<std::string> inside;
    for (const auto& folder : folders) {
        const auto real = real_path(folder);
        if (real && std::count(inside.begin(), inside.end(), host_folder + *real) == 0) {
            inside.push_back(host_folder + *real);
        }
    }
    return fmt::format("{}{}\n{}\n", host_folder, loader, join(inside, ":"));
}

/// What stands for the host's program `real` inside the environment.
Entry stand_in(const std::string& real) {
    return {Kind::file, fmt::format("#!{}\n{}{}\n", launcher_link, host_folder, real)};
}

void add_commands(Layout& layout, const std::string& folder,
                  std::initializer_list<const char*> names) {
    const auto real_folder = real_path(folder);
    for (const char* name : names) {
        const fs::path path = fs::path{real_folder.value_or("")} / name;
        std::error_code ignored;
        const auto status = fs::symlink_status(path, ignored);
        const auto real = fs::is_symlink(status) ? real_path(path) : path.string();
        if (real_folder && fs::exists(status) && real) {
            const std::string inside = command_folder + "/" + name;
            layout.add(inside, stand_in(*real));
            layout.cover(*real, inside);
        }
    }
}

/// The programs that Cairn's commands start by their full path.
void add_helpers(Layout& layout, const std::string& helpers) {
    // Each file costs every entry some time.
    const std::set<fs::path> only_for_the_host{"apsched",       "chos-enter", "chos-gate",
                                               "chos-launcher", "epilog",     "periodic"};
    for (const auto& item : fs::recursive_directory_iterator{helpers}) {
        const std::string path = item.path();
        const bool is_script = item.path().has_extension();
        if (item.is_regular_file() && !only_for_the_host.contains(item.path().filename())) {
            layout.add(helper_folder + path.substr(helpers.size()),
                       is_script ? Entry{Kind::link, host_folder + path} : stand_in(path));
        }
    }
    if (!layout.cover(helpers, helper_folder)) {
        layout.add(helpers, {Kind::link, helper_folder});
    }
    if (helpers != installation().libexec) {
        layout.add(installation().libexec, {Kind::link, helper_folder});
    }
}

/// sshd starts these inside, by the host's idea of their paths.
void add_file_transfer(Layout& layout) {
    for (const char* path : {"/usr/lib/openssh/sftp-server", "/usr/libexec/openssh/sftp-server",
                             "/usr/lib/ssh/sftp-server", "/usr/libexec/ssh/sftp-server"}) {
        if (const auto real = real_path(path); real && !layout.image_has(path)) {
            layout.add(path, stand_in(*real));
        }
    }
    if (!layout.image_has("/usr/bin/scp") && !layout.image_has("/bin/scp")) {
        add_commands(layout, "/usr/bin", {"scp"});
    }
}

/// The image's start-up files may set PATH afresh.
void add_profiles(Layout& layout) {
    layout.add("/etc/profile.d/zz-cairn-chos.sh",
               {Kind::file, fmt::format("case :$PATH: in *:{0}:*) ;; *) PATH={0}:$PATH ;; esac\n",
                                        command_folder)});
    layout.add(
        "/etc/profile.d/zz-cairn-chos.csh",
        {Kind::file, fmt::format("if (\":${{PATH}}:\" !~ *:{0}:*) setenv PATH \"{0}:$PATH\"\n",
                                 command_folder)});
}

}  // namespace

void share_host(Layout& layout, const Site& site) {
    const Installation& cairn = installation();
    layout.bind("/var/tmp");
    for (const auto& path : site.binds) {
        layout.bind(path);
    }
    for (const auto& path : slurm_files(parent_folder(site.config_file))) {
        layout.share(path);
    }
    for (const auto& path : std::initializer_list<std::string>{
             "/etc/localtime", "/var/log/lastlog", "/var/log/wtmp", "/var/run", "/var/spool/cairn",
             cairn.plugins, cairn.data, site.config_file, site.list_file,
             site.list_file + ".conf"}) {
        layout.share(path);
    }

    const auto helpers = real_path(cairn.libexec);
    if (!helpers || ::access((*helpers + "/chos-launcher").c_str(), X_OK) != 0) {
        throw Error{cairn.libexec + "/chos-launcher is missing from Cairn's installation"};
    }
    layout.add(launcher_link, {Kind::link, host_folder + *helpers + "/chos-launcher"});
    layout.add(loader_file, {Kind::file, loader_text()});
    add_commands(layout, slurm_command_folder(),
                 {"sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel",
                  "scontrol", "scrontab", "sdiag", "sinfo", "sprio", "squeue", "sreport", "srun",
                  "sshare", "sstat", "strigger"});
    add_commands(layout, cairn.bin, {"aprun", "cairn", "chos"});
    add_helpers(layout, *helpers);
    add_file_transfer(layout);
    add_profiles(layout);
}

std::string search_path(std::string_view path, bool inside) {
    std::vector<std::string> folders;
    if (inside) {
        folders.push_back(command_folder);
    }
    for (const std::string_view folder : split(path, ':')) {
        if (folder != command_folder) {
            folders.emplace_back(folder);
        }
    }
    return join(folders, ":");
}

}  // namespace cairn::chos
