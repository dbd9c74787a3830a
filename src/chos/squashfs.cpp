// SPDX-License-Identifier: GPL-2.0-or-later
#include "chos/squashfs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "chos/mounts.hpp"
#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/lock.hpp"

namespace cairn::chos {
namespace {

constexpr std::uint32_t loop_flags = LO_FLAGS_READ_ONLY | LO_FLAGS_AUTOCLEAR;

/// While the device is open, it stays attached to its file.
struct Loop {
    std::string path;
    UniqueFd device;
};

Loop find_loop(const struct stat& file, const std::string& label) {
    std::error_code ignored;
    for (const auto& item : std::filesystem::directory_iterator{"/sys/block", ignored}) {
        // Only an attached loop device has this folder.
        if (!std::filesystem::exists(item.path() / "loop", ignored)) {
            continue;
        }
        Loop loop{"/dev/" + item.path().filename().string()};
        // Asking a device looks at its file, and another file may lie on a server that is dead.
        try {
            if (!read_file(item.path() / "loop/backing_file").ends_with(label + "\n")) {
                continue;
            }
        } catch (const SystemError&) {
            continue;  // It has just been detached.
        }
        loop.device.reset(::open(loop.path.c_str(), O_RDONLY | O_CLOEXEC));
        loop_info64 state{};
        if (::ioctl(loop.device.get(), LOOP_GET_STATUS64, &state) == 0 &&
            state.lo_device == file.st_dev && state.lo_inode == file.st_ino &&
            state.lo_offset == 0 && state.lo_sizelimit == 0 && state.lo_flags == loop_flags) {
            return loop;
        }
    }
    return {};
}

Loop new_loop(const UniqueFd& control, const UniqueFd& file) {
    loop_config wanted{.fd = static_cast<std::uint32_t>(file.get())};
    wanted.info.lo_flags = loop_flags;
    // Another program may take the free device first.
    constexpr int most_tries = 100;
    for (int tries = 1;; ++tries) {
        const int number =
            check_system(::ioctl(control.get(), LOOP_CTL_GET_FREE), "cannot get a loop device");
        Loop loop{fmt::format("/dev/loop{}", number)};
        loop.device = open_file(loop.path, O_RDONLY);
        const int status = ::ioctl(loop.device.get(), LOOP_CONFIGURE, &wanted);
        if (status == 0 || errno != EBUSY || tries == most_tries) {
            check_system(status, "cannot set up", loop.path);
            return loop;
        }
    }
}

}  // namespace

UniqueFd mount_squashfs(const std::string& path) {
    const UniqueFd file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status {};
    check_system(::fstat(file.get(), &status), "cannot examine", path);
    std::string magic(4, '\0');
    if (::pread(file.get(), magic.data(), magic.size(), 0) < 0 || magic != "hsqs") {
        throw Error{"it is neither a folder nor a squashfs file"};
    }

    // The lock only makes tasks that start together share a device, so it is not worth a long wait.
    UniqueFd control = open_file("/dev/loop-control", O_RDWR);
    wait_until(Deadline{std::chrono::seconds{2}},
               [&] { return try_lock(control.get(), "/dev/loop-control"); });
    Loop loop = find_loop(status, path.substr(path.rfind('/')));
    if (!loop.device) {
        loop = new_loop(control, file);
    }
    control.reset();
    return new_mount("squashfs", {{"source", loop.path.c_str()}, {"ro", nullptr}});
}

}  // namespace cairn::chos
