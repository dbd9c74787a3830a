// SPDX-License-Identifier: GPL-2.0-or-later
// sync-guard SECONDS ROOT FOLDER COMMAND...: runs the command, and holds its own standard input,
// which is sync's lock, until the command ends. After SECONDS it kills its process group, in case
// sync is no longer there to do so. Given a FOLDER, in which the command may follow links, it keeps
// the command from writing outside ROOT.
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cli/report.hpp"
#include "common/error.hpp"
#include "common/file.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace {

using namespace cairn;
namespace fs = std::filesystem;

/// In a mount namespace of its own. That takes CAP_SYS_ADMIN and Linux 5.12.
bool make_all_else_read_only(const std::string& root) {
    mount_attr closed{.attr_set = MOUNT_ATTR_RDONLY};
    if (::unshare(CLONE_NEWNS) != 0 ||
        ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
        return false;
    }
    const UniqueFd writable{
        ::open_tree(AT_FDCWD, root.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE)};
    if (!writable || ::mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &closed, sizeof closed) != 0) {
        return false;
    }
    check_system(::move_mount(writable.get(), "", AT_FDCWD, root.c_str(), MOVE_MOUNT_F_EMPTY_PATH),
                 "cannot mount", root);
    return true;
}

void refuse_links_out_of(const std::string& root, const std::string& folder) {
    const auto examine = [&](const fs::path& path) {
        std::error_code absent;
        if (fs::is_directory(path, absent) &&
            !(fs::canonical(path).string() + "/").starts_with(root + "/")) {
            throw Error{
                fmt::format("{} leads out of the root, and without a mount namespace nothing "
                            "keeps a write from following it",
                            path.string())};
        }
    };
    const fs::path top = root + folder;
    examine(top.parent_path());
    examine(top);
    std::error_code absent;
    for (fs::recursive_directory_iterator item{top, absent};
         item != fs::recursive_directory_iterator{}; ++item) {
        if (item->is_symlink()) {
            examine(item->path());
        }
    }
}

int guard(const std::string& root, const std::string& folder,
          const std::vector<std::string>& command) {
    check_system(::chdir("/"), "cannot enter /");
    if (!folder.empty() && !make_all_else_read_only(root)) {
        refuse_links_out_of(root, folder);
    }
    const pid_t child = check_system(::fork(), "cannot start a process");
    if (child == 0) {
        // A daemon that the command starts must not inherit the lock.
        check_system(::dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO),
                     "cannot open /dev/null");
        exec_program(command);
    }
    int status = 0;
    check_system(TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)), "cannot wait for",
                 command.front());
    return shell_status(status);
}

}  // namespace

int main(int argc, char** argv) {
    return cli::report_errors("sync-guard", [&] {
        const auto seconds = argc < 5 ? std::nullopt : parse_integer<unsigned>(argv[1]);
        if (!seconds || ::getpgrp() != ::getpid()) {
            throw UsageError{"this program is a part of cairn sync"};
        }
        std::signal(SIGALRM, [](int) { ::kill(0, SIGKILL); });
        ::alarm(*seconds);
        return guard(argv[2], argv[3], {argv + 4, argv + argc});
    });
}
