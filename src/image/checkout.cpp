// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/checkout.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/parallel.hpp"
#include "image/tree_writer.hpp"

namespace cairn::image {
namespace {

void write_tree(const Store& store, const Manifest& manifest, const std::string& folder) {
    TreeWriter writer{folder, TreeWriter::Into::empty_folder};
    std::vector<const Entry*> first_names;
    std::vector<const Entry*> later_names;
    for (const Entry& entry : manifest.entries()) {
        if (entry.kind == Kind::directory) {
            writer.write(entry);
        } else {
            (&manifest.first_name(entry) == &entry ? first_names : later_names).push_back(&entry);
        }
    }
    // A large file that came last would keep one thread at work alone.
    std::stable_partition(first_names.begin(), first_names.end(), [](const Entry* entry) {
        return entry->content.stored_size() > 1 << 20;
    });
    for_each_in_parallel(first_names.size(), "Writing", store.observer(), [&](std::size_t index) {
        writer.write(*first_names[index], store.source(*first_names[index]));
    });
    for (const Entry* const entry : later_names) {
        writer.write(*entry);
    }
    writer.finish();
}

/// A folder that exists may be a mount point or someone's working directory, so it is kept.
void fill_folder(const Store& store, const Manifest& manifest, const std::string& folder) {
    struct stat before {};
    check_system(::stat(folder.c_str(), &before), "cannot look at", folder);
    // Of two checkouts into one folder, the loser would clean up the work of both.
    // Unlike try_lock, this goes on where a folder cannot be locked, as on NFS.
    const UniqueFd lock = open_file(folder, O_RDONLY | O_DIRECTORY);
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw Error{quote(folder) + " is locked by another command"};
    }
    const std::vector<std::string> kept = list_folder(folder);
    const bool is_new_file_system = kept == std::vector<std::string>{"lost+found"};
    if (!kept.empty() && !is_new_file_system) {
        throw Error{quote(folder) + " is not empty"};
    }
    if (store.dry_run()) {
        return;
    }
    if (const std::string own = path_in(folder, "lost+found");
        is_new_file_system && manifest.find("/lost+found") != nullptr) {
        check_system(::rmdir(own.c_str()), "cannot replace", own);
    }
    try {
        write_tree(store, manifest, folder);
    } catch (...) {
        for (const std::string& name : list_folder(folder)) {
            if (!is_new_file_system || name != kept.front()) {
                remove_tree(path_in(folder, name));
            }
        }
        if (::fchown(lock.get(), before.st_uid, before.st_gid) == 0) {
            ::fchmod(lock.get(), before.st_mode & 07777);
        }
        throw;
    }
}

}  // namespace

void checkout(const Store& store, const Manifest& manifest, const std::string& destination) {
    const std::string path = without_trailing_slashes(destination);
    if (exists(path)) {
        fill_folder(store, manifest, path);
    } else if (!store.dry_run()) {
        make_folders(parent_folder(path), 0755);
        const WorkFolder aside{path_in(parent_folder(path), ".cairn-checkout.")};
        write_tree(store, manifest, aside.path());
        check_system(::rename(aside.path().c_str(), path.c_str()), "cannot make", path);
    }
}

}  // namespace cairn::image
