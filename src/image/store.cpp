// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <limits>
#include <set>

#include "common/deadline.hpp"
#include "common/lock.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/object.hpp"
#include "image/store_folder.hpp"

namespace cairn::image {
namespace {

constexpr std::string_view forgotten_suffix = ".forgotten";

UniqueFd take_lock(const std::string& path, int kind, const StoreOptions& options) {
    // NFS grants an exclusive lock only on a file that is open for writing.
    UniqueFd file = open_file(path, (kind == LOCK_EX ? O_RDWR : O_RDONLY) | O_NONBLOCK);
    const auto taken = [&] { return try_lock(file.get(), path, kind == LOCK_SH); };
    const Deadline deadline{options.wait};
    if (wait_until(
            Deadline{std::min<std::chrono::milliseconds>(options.wait, std::chrono::seconds{2})},
            taken)) {
        return file;
    }
    if (!deadline.passed()) {
        options.observer.warn("waiting for another command, which holds " + path);
    }
    if (!wait_until(deadline, taken)) {
        throw Error{fmt::format("the store is busy: another command still holds {} after {}", path,
                                format_duration(options.wait))};
    }
    return file;
}

std::optional<RevisionNumber> parse_number(std::string_view text) {
    return text.starts_with('0') ? std::nullopt : parse_integer<RevisionNumber>(text);
}

}  // namespace

void check_image_name(std::string_view name) {
    [[maybe_unused]] const ReleaseFolder checked{{}, name, name};
}

bool is_number(std::string_view text) {
    return text.find_first_not_of("0123456789") == std::string_view::npos;
}

Store::Store(std::string path, StoreOptions options)
    : path_{without_trailing_slashes(std::move(path))}, options_{std::move(options)} {
    if (!is_store(path_)) {
        if (options_.access != Access::create) {
            throw Error{fmt::format("there is no image store in {}", path_)};
        }
        check_may_become_store(path_);
        if (dry_run()) {
            return;
        }
        set_up_store(path_);
    }
    check_store(path_);
    if (options_.access != Access::read) {
        check_may_change_store(path_);
    }
    if (!dry_run()) {
        restore_empty_parts(path_);
    }
    const bool alone = options_.access == Access::exclusive && !dry_run();
    lock_ = take_lock(path_in(path_, "store.lock"), alone ? LOCK_EX : LOCK_SH, options_);
}

UniqueFd Store::lock_names() const {
    return take_lock(path_in(path_, "names.lock"), LOCK_EX, options_);
}

std::string Store::image_folder(std::string_view image) const {
    check_image_name(image);
    return fmt::format("{}/images/{}", path_, image);
}

std::string Store::revision_file(std::string_view image, RevisionNumber number) const {
    return fmt::format("{}/{}", image_folder(image), number);
}

std::string Store::forgotten_file(std::string_view image, RevisionNumber number) const {
    return revision_file(image, number).append(forgotten_suffix);
}

std::vector<std::string> Store::images() const {
    std::vector<std::string> names = list_folder(path_in(path_, "images"));
    std::erase_if(names, [&](const auto& n) { return !is_valid_name(n) || numbers(n).empty(); });
    return names;
}

std::vector<RevisionNumber> Store::numbers(std::string_view image) const {
    std::vector<RevisionNumber> found;
    for (const std::string& name : list_folder(image_folder(image))) {
        if (const auto number = parse_number(name)) {
            found.push_back(*number);
        }
    }
    std::sort(found.begin(), found.end());
    return found;
}

std::vector<RevisionNumber> Store::numbers_or_refuse(std::string_view image) const {
    std::vector<RevisionNumber> found = numbers(image);
    if (found.empty()) {
        throw Error{fmt::format("there is no image {} in {}{}", quote(image), path_,
                                did_you_mean(image, images()))};
    }
    return found;
}

RevisionNumber Store::next_number(std::string_view image) const {
    RevisionNumber highest = 0;
    for (const std::string& name : list_folder(image_folder(image))) {
        highest = std::max(highest, parse_number(split(name, '.').front()).value_or(0));
    }
    if (highest == std::numeric_limits<RevisionNumber>::max()) {
        throw Error{fmt::format("the image {} has no revision number left", image)};
    }
    return highest + 1;
}

bool Store::should_have(std::string_view image, RevisionNumber number) const {
    return number != 0 && number < next_number(image) && !exists(forgotten_file(image, number));
}

std::vector<RevisionNumber> Store::expected_numbers(std::string_view image) const {
    // A stray file with a huge number must not make billions of faults.
    constexpr std::size_t most_lost = 1000;
    const std::vector<RevisionNumber> present = numbers(image);
    std::set<RevisionNumber> expected{present.begin(), present.end()};
    const RevisionNumber next = next_number(image);
    for (RevisionNumber number = 1; number < next && expected.size() < present.size() + most_lost;
         ++number) {
        if (!expected.contains(number) && !exists(forgotten_file(image, number))) {
            expected.insert(number);
        }
    }
    return {expected.begin(), expected.end()};
}

Revision Store::revision(std::string_view image, RevisionNumber number) const {
    const std::string file = revision_file(image, number);
    const auto text = read_file_if_present(file);
    if (!text) {
        if (should_have(image, number)) {
            throw Error{fmt::format("the record {} is missing", file)};
        }
        throw Error{exists(forgotten_file(image, number))
                        ? fmt::format("{}@{} was forgotten", image, number)
                        : fmt::format("there is no revision {}@{}; the newest is {}", image, number,
                                      numbers_or_refuse(image).back())};
    }
    Revision revision = parse_revision(*text, file);
    revision.image = image;
    revision.number = number;
    return revision;
}

std::pair<std::string, RevisionNumber> Store::locate(std::string_view reference) const {
    const std::size_t at = reference.find('@');
    const std::string image{reference.substr(0, at)};
    const RevisionNumber newest = numbers_or_refuse(image).back();
    if (at == std::string_view::npos) {
        return {image, newest};
    }
    const std::string_view which = reference.substr(at + 1);
    if (is_number(which)) {
        const auto number = parse_integer<RevisionNumber>(which);
        if (number.value_or(0) == 0) {
            throw UsageError{quote(reference) + ": a tag or a number from 1 up must follow the @"};
        }
        return {image, number.value_or(0)};
    }
    const auto tagged = ReleaseFolder{path_, image, which}.current();
    if (!tagged) {
        throw Error{
            fmt::format("the image {} has no tag {}{}", image, quote(which),
                        did_you_mean(which, list_folder(path_in(releases_folder(), image))))};
    }
    return {image, *tagged};
}

Revision Store::resolve(std::string_view reference) const {
    const auto [image, number] = locate(reference);
    return revision(image, number);
}

Manifest Store::manifest(const Revision& revision) const {
    const std::string name = "the manifest of " + revision.name();
    std::string text;
    try {
        for (const Digest& part : revision.parts) {
            read_object(objects_folder(), part, largest_manifest - text.size(),
                        [&](std::string_view data) { text += data; });
        }
    } catch (const DamagedObject& error) {
        throw DamagedObject{fmt::format("{}: {}", name, error.what())};
    }
    if (Digest::of(text) != revision.id) {
        throw Error{name + " does not match the revision's id"};
    }
    return parse_manifest(text, name);
}

Source Store::source(const Entry& entry) const {
    return [this, &entry](const Sink& sink) {
        const Content& content = entry.content;
        auto hole = content.holes.begin();
        std::uint64_t offset = 0;
        std::uint64_t missing = content.stored_size();
        const auto place = [&](std::string_view data) {
            missing -= data.size();
            while (!data.empty()) {
                if (hole != content.holes.end() && hole->offset == offset) {
                    offset += (hole++)->length;
                }
                const std::uint64_t end = hole == content.holes.end() ? content.size : hole->offset;
                const std::string_view piece = data.substr(0, end - offset);
                sink(offset, piece);
                offset += piece.size();
                data.remove_prefix(piece.size());
            }
        };
        try {
            read_object(objects_folder(), content.digest, missing, place);
        } catch (const DamagedObject& error) {
            throw DamagedObject{fmt::format("{}: {}", quote(entry.path), error.what())};
        }
        if (missing != 0) {
            throw Error{quote(entry.path) + ": its object is shorter than the manifest says"};
        }
    };
}

std::string Store::read(const Entry& entry, std::size_t limit) const {
    if (entry.kind != Kind::file || entry.content.size > limit) {
        throw Error{fmt::format("{} is not a file of at most {} bytes", quote(entry.path), limit)};
    }
    std::string bytes;
    fill_holes(source(entry), entry.content.size, [&](std::string_view data) { bytes += data; });
    return bytes;
}

}  // namespace cairn::image
