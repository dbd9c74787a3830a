// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/verify.hpp"

#include <fmt/core.h>

#include <mutex>
#include <set>

#include "common/paths.hpp"
#include "image/object.hpp"
#include "image/parallel.hpp"
#include "image/release.hpp"

namespace cairn::image {
namespace {

class Verifier {
  public:
    Verifier(const Store& store, bool remove_damaged)
        : store_{&store}, remove_damaged_{remove_damaged} {}

    void add_revision(const std::string& image, RevisionNumber number) {
        const std::size_t index = names_.size();
        names_.push_back(fmt::format("{}@{}", image, number));
        std::vector<Digest> parts;
        try {
            const Revision revision = store_->revision(image, number);
            parts = revision.parts;
            parts_.insert(parts.begin(), parts.end());
            const Manifest manifest = store_->manifest(revision);
            for (const Entry& entry : manifest.entries()) {
                if (entry.kind == Kind::file) {
                    add_use(entry, index);
                }
            }
        } catch (const Error& error) {
            // Unless it was forgotten a moment ago.
            if (store_->should_have(image, number)) {
                result_.faults.push_back({{names_.back()}, error.what()});
                remove_damaged_parts(parts);
            }
        }
    }

    void check_objects() {
        std::vector<const Use*> uses;
        for (const auto& [key, use] : uses_) {
            uses.push_back(&use);
        }
        std::mutex mutex;
        std::map<std::size_t, Fault> faults;
        for_each_in_parallel(uses.size(), "Verifying", store_->observer(), [&](std::size_t index) {
            const Use& use = *uses[index];
            try {
                store_->source(use.entry)([](std::uint64_t, std::string_view) {});
            } catch (const Error& error) {
                const std::lock_guard lock{mutex};
                Fault& fault = faults[index] = {.cause = error.what()};
                for (const std::size_t revision : use.revisions) {
                    fault.affects.push_back(names_[revision]);
                }
                remove_if_damaged(use.entry.content.digest);
            }
        });
        for (auto& [index, fault] : faults) {
            result_.faults.push_back(std::move(fault));
        }
    }

    /// A later commit would take them for whole.
    void check_unused_objects() {
        for (const Digest& digest : list_objects(store_->objects_folder())) {
            const auto use = uses_.lower_bound({digest, 0});
            if (parts_.contains(digest) || (use != uses_.end() && use->first.first == digest)) {
                continue;
            }
            ++result_.objects;
            if (const auto cause = damage_to(digest)) {
                result_.faults.push_back({.cause = *cause});
                remove_if_damaged(digest);
            }
        }
    }

    /// `only` is 0 for all of the tag's releases.
    void check_tag(const Tag& tag, RevisionNumber only) {
        const auto fault = [&](std::string cause) {
            result_.faults.push_back({{tag.image() + "@" + tag.name()}, std::move(cause)});
        };
        try {
            const RevisionNumber current = tag.current();
            const std::vector<RevisionNumber> listed = tag.releases();
            std::set<RevisionNumber> releases{listed.begin(), listed.end()};
            releases.insert(current);
            for (const RevisionNumber number : releases) {
                if (number == 0 || (only != 0 && number != only)) {
                    continue;
                }
                ++result_.releases;
                if (!tag.has_intact_release(number)) {
                    fault(fmt::format("the release {} is missing or damaged",
                                      tag.folder().file(number)));
                }
                if (number == current && !exists(store_->revision_file(tag.image(), number))) {
                    fault(fmt::format("its revision {} is missing", number));
                }
            }
            std::ignore = tag.history();
        } catch (const Error& error) {
            fault(error.what());
        }
    }

    Verified take_result() {
        result_.revisions = names_.size();
        result_.objects += uses_.size() + parts_.size();
        return std::move(result_);
    }

  private:
    struct Use {
        /// The first that has the object.
        Entry entry;
        std::vector<std::size_t> revisions;
    };

    void add_use(const Entry& entry, std::size_t revision) {
        Use& use = uses_[{entry.content.digest, entry.content.stored_size()}];
        if (use.revisions.empty()) {
            use.entry = entry;
        }
        if (use.revisions.empty() || use.revisions.back() != revision) {
            use.revisions.push_back(revision);
        }
    }

    void remove_damaged_parts(const std::vector<Digest>& parts) {
        for (const Digest& part : parts) {
            remove_if_damaged(part);
        }
    }

    [[nodiscard]] std::optional<std::string> damage_to(const Digest& digest) const {
        try {
            read_object(store_->objects_folder(), digest, UINT64_MAX, [](std::string_view) {});
        } catch (const DamagedObject& error) {
            return error.what();
        }
        return std::nullopt;
    }

    /// Judges the object by itself: the fault may be that of a manifest, which has the wrong size.
    void remove_if_damaged(const Digest& digest) {
        const std::string path = object_path(store_->objects_folder(), digest);
        if (remove_damaged_ && exists(path) && damage_to(digest)) {
            ++result_.removed;
            if (!store_->dry_run()) {
                remove_tree(path);
            }
        }
    }

    const Store* store_;
    bool remove_damaged_;
    Verified result_;
    std::vector<std::string> names_;
    std::set<Digest> parts_;
    std::map<std::pair<Digest, std::uint64_t>, Use> uses_;
};

}  // namespace

Verified verify(const Store& store, const std::string& reference, bool remove_damaged) {
    Verifier verifier{store, remove_damaged};
    std::string image = reference;
    RevisionNumber only = 0;
    if (reference.find('@') != std::string::npos) {
        std::tie(image, only) = store.locate(reference);
        if (!store.should_have(image, only)) {
            throw Error{fmt::format("there is no revision {}@{}", image, only)};
        }
        verifier.add_revision(image, only);
    } else {
        for (const std::string& name : image.empty() ? store.images() : std::vector{image}) {
            std::ignore = store.numbers_or_refuse(name);
            for (const RevisionNumber number : store.expected_numbers(name)) {
                verifier.add_revision(name, number);
            }
        }
    }
    verifier.check_objects();
    if (image.empty()) {
        verifier.check_unused_objects();
    }
    for (const Tag& tag : image.empty() ? Tag::all(store) : Tag::of_image(store, image)) {
        verifier.check_tag(tag, only);
    }
    return verifier.take_result();
}

}  // namespace cairn::image
