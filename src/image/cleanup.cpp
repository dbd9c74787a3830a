// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/cleanup.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "common/paths.hpp"
#include "image/object.hpp"
#include "image/release.hpp"

namespace cairn::image {
namespace {

void mark_forgotten(const Store& store, const std::string& image, RevisionNumber number) {
    if (store.dry_run()) {
        return;
    }
    if (const std::string record = store.revision_file(image, number); exists(record)) {
        move_into_place(record, store.forgotten_file(image, number));
    } else {
        write_file_atomically(store.forgotten_file(image, number), "", 0400);
    }
}

std::set<Digest> needed_objects(const Store& store) {
    std::set<Digest> needed;
    for (const std::string& image : store.images()) {
        const std::vector<RevisionNumber> numbers = store.expected_numbers(image);
        for (std::size_t done = 0; const RevisionNumber number : numbers) {
            try {
                const Revision revision = store.revision(image, number);
                const Manifest manifest = store.manifest(revision);
                needed.insert(revision.parts.begin(), revision.parts.end());
                for (const Entry& entry : manifest.entries()) {
                    needed.insert(entry.content.digest);
                }
            } catch (const Error& error) {
                throw Error{fmt::format("{}; nothing was removed: mend or forget {}@{} first",
                                        error.what(), image, number)};
            }
            store.observer().progress("Reading " + image, ++done, numbers.size());
        }
    }
    return needed;
}

class Collector {
  public:
    explicit Collector(const Store& store) : store_{&store} {}

    /// Decides without removing, so that a history that cannot be read stops everything.
    void choose_releases(std::chrono::seconds grace) {
        const std::int64_t now = std::time(nullptr);
        // All tags of an image share the digest of a revision's release.
        std::map<std::string, bool> digest_is_needed;
        for (const Tag& tag : Tag::all(*store_)) {
            const TagHistory history = tag.history();
            const RevisionNumber current = tag.current();
            bool keeps_any = current != 0;
            for (const RevisionNumber revision : tag.releases()) {
                bool& needed = digest_is_needed[tag.digest_file(revision)];
                if (revision == current) {
                    needed = true;
                    continue;
                }
                const std::string file = tag.folder().file(revision);
                struct stat status {};
                check_system(::lstat(file.c_str(), &status), "cannot look at", file);
                if (now - history.left(revision).value_or(status.st_ctime) < grace.count()) {
                    ++result_.releases_kept;
                    keeps_any = needed = true;
                    continue;
                }
                result_.releases.push_back(file);
                if (++removed_links_[status.st_ino] == status.st_nlink) {
                    result_.bytes += static_cast<std::uint64_t>(status.st_size);
                }
            }
            if (!keeps_any) {
                remnants_.push_back(tag.history_file());
                remnants_.push_back(tag.folder().path());
            }
        }
        for (const auto& [file, needed] : digest_is_needed) {
            if (!needed) {
                remnants_.push_back(file);
            }
        }
    }

    void remove_releases() {
        for (const auto* paths : {&result_.releases, &remnants_}) {
            for (const std::string& path : *paths) {
                if (!store_->dry_run()) {
                    remove_tree(path);
                }
            }
        }
    }

    void remove_objects(const std::set<Digest>& needed) {
        std::vector<Digest> unneeded = list_objects(store_->objects_folder());
        std::erase_if(unneeded, [&](const Digest& digest) { return needed.contains(digest); });
        for (const Digest& digest : unneeded) {
            remove(object_path(store_->objects_folder(), digest));
            store_->observer().progress("Removing", ++result_.objects, unneeded.size());
        }
    }

    void remove_leftovers(const std::string& folder, std::string_view prefix) {
        for (const std::string& name : list_folder(folder)) {
            if (name.starts_with(prefix)) {
                remove(path_in(folder, name));
            }
        }
    }

    Collected take_result() { return std::move(result_); }

  private:
    void remove(const std::string& path) {
        result_.bytes += tree_bytes(path);
        if (!store_->dry_run()) {
            remove_tree(path);
        }
    }

    const Store* store_;
    Collected result_;
    std::map<ino_t, nlink_t> removed_links_;
    /// What only the chosen releases needed.
    std::vector<std::string> remnants_;
};

}  // namespace

std::vector<RevisionNumber> forget_old(const Store& store, const std::string& image,
                                       std::size_t keep) {
    const UniqueFd lock = store.lock_names();
    std::vector<RevisionNumber> old = store.numbers_or_refuse(image);
    old.resize(old.size() - std::min(keep, old.size()));
    for (const Tag& tag : Tag::of_image(store, image)) {
        std::erase(old, tag.current());
        std::erase(old, tag.history().previous().value_or(0));
    }
    for (const RevisionNumber number : old) {
        mark_forgotten(store, image, number);
    }
    return old;
}

void forget(const Store& store, const std::string& image, RevisionNumber number) {
    const UniqueFd lock = store.lock_names();
    if (!store.should_have(image, number)) {
        throw Error{fmt::format("there is no revision {}@{}", image, number)};
    }
    const std::vector<Tag> tags = Tag::of_image(store, image);
    for (const Tag& tag : tags) {
        if (tag.current() == number) {
            throw Error{fmt::format("{}@{} has the tag {}; move or remove the tag first", image,
                                    number, tag.name())};
        }
    }
    for (const Tag& tag : tags) {
        if (tag.history().previous() == number) {
            store.observer().warn(fmt::format("without {0}@{1}, {0}@{2} cannot be rolled back",
                                              image, number, tag.name()));
        }
    }
    mark_forgotten(store, image, number);
}

Collected collect_garbage(const Store& store, std::chrono::seconds grace) {
    const std::set<Digest> needed = needed_objects(store);
    Collector collector{store};
    collector.remove_leftovers(store.work_folder(), "");
    collector.remove_leftovers(store.releases_folder(), ".new.");
    collector.choose_releases(grace);
    collector.remove_releases();
    collector.remove_objects(needed);
    return collector.take_result();
}

}  // namespace cairn::image
