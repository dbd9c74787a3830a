// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/server/boot_images.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/process.hpp"
#include "image/store.hpp"

namespace cairn::provision {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t largest_kernel = std::size_t{256} << 20;
constexpr auto kept_unused = std::chrono::days{7};

const image::Entry* newest_kernel(const image::Manifest& manifest) {
    for (const char* const pattern :
         {"/boot/vmlinuz-[1-9]*", "/usr/lib/modules/*/vmlinuz", "/boot/vmlinuz"}) {
        const image::Entry* newest = nullptr;
        for (const image::Entry& entry : manifest.entries()) {
            if (entry.kind == image::Kind::file &&
                ::fnmatch(pattern, entry.path.c_str(), FNM_PATHNAME) == 0 &&
                (newest == nullptr || ::strverscmp(newest->path.c_str(), entry.path.c_str()) < 0)) {
                newest = &entry;
            }
        }
        if (newest != nullptr) {
            return newest;
        }
    }
    return nullptr;
}

}  // namespace

BootImages::BootImages(const ServeSettings& settings)
    : settings_{settings}, folder_{settings.cluster / "images"} {
    make_folders(folder_, 0700);
    for (const std::string& name : list_folder(folder_)) {
        if (name.starts_with('.')) {
            remove_tree(path_in(folder_, name));
        }
    }
}

void BootImages::forget_unused() const {
    for (const std::string& name : list_folder(folder_)) {
        const std::string path = path_in(folder_, name);
        if (!name.starts_with('.') &&
            fs::last_write_time(path) + kept_unused < fs::file_time_type::clock::now()) {
            const WorkFolder gone{folder_ + "/.old."};
            move_into_place(path, path_in(gone.path(), name));
        }
    }
}

void BootImages::pack(const std::string& revision, const std::string& id) const {
    forget_unused();
    const WorkFolder work{folder_ + "/.new."};
    const std::string fresh = path_in(work.path(), id);
    make_folders(fresh, 0755);
    const std::string initrd = path_in(fresh, "initrd");
    const ProcessResult result = run_process(
        {.argv = {installation().libexec + "/cairn-image", "--store", settings_.store, "export",
                  "--format=cpio", "--compression=" + settings_.compression, revision, initrd},
         .timeout = 1h,
         .stop = stop_.get_token()});
    if (!result.succeeded()) {
        throw Error{
            fmt::format("cannot pack {}: cairn image export {}", revision, result.describe())};
    }
    fs::permissions(initrd, fs::perms{0644});
    const image::Store store{settings_.store};
    const image::Manifest manifest = store.manifest(store.resolve(revision));
    if (const image::Entry* const kernel = newest_kernel(manifest)) {
        write_file_atomically(path_in(fresh, "kernel"), store.read(*kernel, largest_kernel));
    }
    move_into_place(fresh, path_in(folder_, id));
}

std::optional<BootImage> BootImages::find(const std::string& reference) {
    const image::Revision revision = image::Store{settings_.store, {.wait = 5s}}.resolve(reference);
    const std::string id =
        fmt::format("{}-{}", revision.id.hex().substr(0, 32), settings_.compression);
    const std::string path = path_in(folder_, id);
    const std::scoped_lock lock{mutex_};
    if (const auto found = packing_.find(id);
        found != packing_.end() && found->second.wait_for(0s) == std::future_status::ready) {
        packing_.extract(found).mapped().get();
    }
    // The folder's time tells when it was last used.
    if (::utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0) {
        return BootImage{id, exists(path_in(path, "kernel"))};
    }
    if (!packing_.contains(id)) {
        packing_[id] = std::async(std::launch::async, &BootImages::pack, this, revision.name(), id);
    }
    return std::nullopt;
}

}  // namespace cairn::provision
