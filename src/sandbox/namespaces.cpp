// SPDX-License-Identifier: GPL-2.0-or-later
#include "sandbox/namespaces.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace cairn::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr std::array node_namespaces{"ipc", "uts"};

void write_control(const std::string& path, const std::string& text) {
    write_all(open_file(path, O_WRONLY).get(), text, path);
}

void bind_mount(const std::string& source, const std::string& target) {
    check_system(::mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), "cannot mount",
                 target);
}

std::string make_layer(const std::string& layer, const std::string& target) {
    fs::create_directory(layer);
    fs::permissions(layer, fs::status(target).permissions());
    return layer;
}

/// The target is read-only from then on.
void lay_over(const std::string& layer, const std::string& target) {
    const std::string options = fmt::format("lowerdir={}:{}", layer, target);
    check_system(::mount("sandbox", target.c_str(), "overlay", MS_RDONLY, options.c_str()),
                 "cannot show the sandbox's configuration in", target);
}

/// Lets an ordinary user's daemons and commands keep the capabilities that --chos and `exec --node`
/// need across exec. They count only inside the sandbox's user namespace.
void keep_capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{};
    check_system(::syscall(SYS_capget, &header, sets.data()), "cannot read capabilities");
    sets[0].inheritable |= (1U << CAP_SYS_ADMIN) | (1U << CAP_SYS_CHROOT);
    check_system(::syscall(SYS_capset, &header, sets.data()), "cannot set capabilities");
    for (const int capability : {CAP_SYS_ADMIN, CAP_SYS_CHROOT}) {
        check_system(::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0),
                     "cannot keep capabilities");
    }
}

void start_loopback() {
    const UniqueFd control{
        check_system(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot make a socket")};
    ifreq device{.ifr_ifrn = {"lo"}};
    device.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
    check_system(::ioctl(control.get(), SIOCSIFFLAGS, &device), "cannot start the loopback device");

    // Slurm resolves with AI_ADDRCONFIG, which fails where 127.0.0.1 is the only address.
    ifreq alias{.ifr_ifrn = {"lo:1"}};
    const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    std::memcpy(&alias.ifr_addr, &address, sizeof address);
    check_system(::ioctl(control.get(), SIOCSIFADDR, &alias), "cannot add a loopback address");
}

void set_host_name(std::string_view name) {
    check_system(::sethostname(name.data(), name.size()), "cannot set the host name to", name);
}

/// Makes new IPC and UTS namespaces for this process and keeps them alive in the node's folder.
void unshare_host(const Folder& folder, const std::string& name) {
    check_system(::unshare(CLONE_NEWIPC | CLONE_NEWUTS), "cannot make namespaces for", name);
    set_host_name(name);
    fs::create_directory(folder.node(name));
    for (const std::string kind : node_namespaces) {
        const std::string handle = fs::path{folder.node(name)} / kind;
        open_file(handle, O_WRONLY | O_CREAT, 0600);
        bind_mount("/proc/self/ns/" + kind, handle);
    }
}

}  // namespace

void unshare_processes() {
    const uid_t user = ::geteuid();
    const gid_t group = ::getegid();
    if (user != 0) {
        check_system(::unshare(CLONE_NEWUSER),
                     "this kernel gives ordinary users no user namespace, so run the sandbox as "
                     "root (see the sysctl user.max_user_namespaces)");
        write_control("/proc/self/setgroups", "deny");
        write_control("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
        write_control("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
        keep_capabilities();
    }
    check_system(::unshare(CLONE_NEWPID),
                 "cannot make a PID namespace (a container must grant CAP_SYS_ADMIN)");
}

void isolate(const Folder& folder) {
    check_system(::unshare(CLONE_NEWNS | CLONE_NEWNET), "cannot make mount and network namespaces");
    // First cut every tie to the machine. Then share again, among the sandbox's own namespaces
    // only, as systemd does on a real node.
    for (const unsigned long propagation : {MS_PRIVATE, MS_SHARED}) {
        check_system(::mount(nullptr, "/", nullptr, MS_REC | propagation, nullptr),
                     "cannot make the mounts private");
    }
    check_system(::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
                 "cannot mount /proc");
    if (fs::exists("/sys/fs/cgroup")) {
        check_system(::mount("none", "/sys/fs/cgroup", "tmpfs", MS_RDONLY, "mode=755"),
                     "cannot hide the machine's cgroups");
    }
    start_loopback();
    unshare_host(folder, std::string{login_host});
}

void mount_hosts(const Folder& folder) {
    // A minimal system has no such file to mount on.
    if (!fs::exists("/etc/hosts")) {
        const std::string layer = make_layer(folder / "etc-hosts", "/etc");
        open_file(layer + "/hosts", O_WRONLY | O_CREAT, 0644);
        lay_over(layer, "/etc");
    }
    bind_mount(folder / "hosts", "/etc/hosts");
}

void mount_configuration(const Folder& folder) {
    const std::string& usual = installation().slurm_config;
    if (::geteuid() != 0 || !fs::is_directory(usual)) {
        return;
    }
    const std::string layer = make_layer(folder / "etc", usual);
    fs::create_symlink(folder.cairn_conf(), layer + "/cairn.conf");
    fs::create_symlink(folder.slurm_conf(), layer + "/slurm.conf");
    lay_over(layer, usual);
}

void create_node(const Folder& folder, const std::string& name) {
    unshare_host(folder, name);
    enter_node(folder, std::string{login_host});
}

void enter_node(const Folder& folder, const std::string& name) {
    if (name.find_first_of("/.") != std::string::npos || !fs::exists(folder.node(name))) {
        throw UsageError{fmt::format("the sandbox runs no node called {}", quote(name))};
    }
    for (const char* kind : node_namespaces) {
        check_system(::setns(open_file(folder.node(name) + "/" + kind, O_RDONLY).get(), 0),
                     "cannot enter", name);
    }
}

std::string pid_namespace_of(const std::string& process) {
    std::error_code absent;
    return fs::read_symlink("/proc/" + process + "/ns/pid", absent);
}

void enter_sandbox(pid_t first_process) {
    const std::string working_folder = fs::current_path();
    std::vector<UniqueFd> handles;
    for (const std::string_view kind : {"user", "net", "ipc", "uts", "pid", "mnt"}) {
        if (kind != "user" || ::geteuid() != 0) {
            handles.push_back(
                open_file(fmt::format("/proc/{}/ns/{}", first_process, kind), O_RDONLY));
        }
    }
    for (const auto& handle : handles) {
        check_system(::setns(handle.get(), 0), "cannot enter the sandbox");
    }
    if (::geteuid() != 0) {
        keep_capabilities();
    }
    check_system(::chdir(working_folder.c_str()), "cannot enter", working_folder);
}

}  // namespace cairn::sandbox
