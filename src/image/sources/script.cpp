// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/sources/script.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "image/sources/paths.hpp"

namespace cairn::image {
namespace {

/// Those that the root lacks exist for as long as this object does.
class MountPoints {
  public:
    explicit MountPoints(const std::string& root) {
        for (const char* name : {"/dev", "/proc", "/run", "/sys"}) {
            if (std::string path = host_path(root, name); ::mkdir(path.c_str(), 0755) == 0) {
                made_.push_back(std::move(path));
            }
        }
    }
    MountPoints(const MountPoints&) = delete;
    MountPoints& operator=(const MountPoints&) = delete;

    ~MountPoints() {
        for (const auto& path : made_) {
            ::rmdir(path.c_str());
        }
    }

  private:
    std::vector<std::string> made_;
};

}  // namespace

Script::Script(std::string name, std::string text)
    : name_{std::move(name)}, text_{std::move(text)} {
    if (text_.starts_with("\177ELF")) {
        throw ConfigError{{name_}, "this is a compiled program, not a script"};
    }
    // Only the first line must be text: an installer may carry an archive at its end.
    const std::string start = text_.substr(0, text_.find('\n'));
    const auto lines = split_lines(start, name_);
    if (text_.starts_with("\xEF\xBB\xBF")) {
        text_.erase(0, 3);
    }
    if (lines.size() > 1) {
        throw ConfigError{{name_, 1}, "its lines end in CR alone; save it with LF"};
    }
    if (start.ends_with('\r')) {
        std::string converted;
        for (const auto line : split(text_, '\n')) {
            converted.append(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0))) += '\n';
        }
        converted.pop_back();
        text_ = std::move(converted);
    } else if (const auto stray = text_.find("\r\n");
               stray != std::string::npos && text_.find('\0') == std::string::npos) {
        const std::string_view before = std::string_view{text_}.substr(0, stray);
        throw ConfigError{{name_, static_cast<int>(std::ranges::count(before, '\n')) + 1},
                          "this line ends in CRLF, but the first in LF; save all of it with LF"};
    }
    if (!lines.empty() && lines.front().starts_with("#!")) {
        // As the kernel does it: a program, and the rest as one argument.
        const std::string_view command = trim(lines.front().substr(2));
        const std::string_view program = command.substr(0, command.find_first_of(" \t"));
        if (program.empty()) {
            throw ConfigError{{name_, 1}, "#! names no program"};
        }
        interpreter_ = {std::string{program}};
        if (program.size() < command.size()) {
            interpreter_.emplace_back(trim(command.substr(program.size())));
        }
    }
}

void Script::run(const std::string& root, Task task, const Watcher& watcher) const {
    std::optional<ScratchFolder> scratch;
    std::optional<MountPoints> mount_points;
    if (root == "/") {
        scratch.emplace("cairn-script");
    } else {
        mount_points.emplace(root);
    }
    const std::string folder = scratch ? scratch->path() : "/run";
    const std::string file = path_in(folder, last_part(name_));
    task.argv = interpreter_;
    task.argv.push_back(file);
    task.environment.emplace_back("HOME=/root");
    task.prepare = [&, first = task.prepare] {
        first();
        if (mount_points) {
            mount_system_folders(root);
            mount_memory(host_path(root, "/run"));
            check_system(::chdir(root.c_str()), "cannot enter", root);
            // NOLINTBEGIN(clang-analyzer-unix.Chroot): the working folder is inside already.
            check_system(::chroot("."), "cannot enter", root);
            check_system(::mkdir("/run/lock", 01777), "cannot make /run/lock");
            // NOLINTEND(clang-analyzer-unix.Chroot)
        }
        check_system(::chdir("/"), "cannot enter", root);
        write_all(open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0700).get(), text_, file);
    };
    run_task(task, watcher);
}

}  // namespace cairn::image
