// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/release.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "common/paths.hpp"
#include "image/export.hpp"
#include "image/records.hpp"

namespace cairn::image {
namespace {

constexpr std::string_view digest_header = "cairn-release-digest 1";

std::string digest_text(const Digest& digest) {
    return fmt::format("{}\n{}\n", digest_header, digest.hex());
}

bool holds_password(std::string_view shadow) {
    return std::ranges::any_of(split(shadow, '\n'), [](std::string_view line) {
        const auto fields = split(line, ':');
        return fields.size() > 1 && fields[1].find('$') != std::string_view::npos;
    });
}

}  // namespace

std::vector<std::string> find_secrets(const Store& store, const Manifest& manifest) {
    constexpr std::array keys{"/etc/munge/munge.key",   "/etc/ssh/ssh_host_*_key",
                              "/etc/krb5.keytab",       "/etc/slurm/slurmdbd.conf",
                              "/etc/slurm/*.key",       "/etc/ssl/private/*",
                              "/etc/pki/tls/private/*", "/root/.ssh/id_*"};
    std::vector<std::string> found;
    for (const Entry& entry : manifest.entries()) {
        const auto matches = [&](const char* pattern) {
            return ::fnmatch(pattern, entry.path.c_str(), FNM_PATHNAME) == 0;
        };
        if (entry.content.size == 0 || entry.path.ends_with(".pub")) {
            continue;
        }
        if (matches("/etc/shadow") || matches("/etc/shadow-")
                ? entry.content.size > default_read_limit || holds_password(store.read(entry))
                : std::ranges::any_of(keys, matches)) {
            found.push_back(entry.path);
        }
    }
    return found;
}

Tag::Tag(const Store& store, std::string image, std::string name)
    : store_{&store},
      image_{std::move(image)},
      name_{std::move(name)},
      folder_{store.path(), image_, name_} {
    if (is_number(name_)) {
        throw UsageError{fmt::format("the tag {} would read as a revision's number", quote(name_))};
    }
}

std::vector<Tag> Tag::of_image(const Store& store, const std::string& image) {
    check_image_name(image);
    std::vector<Tag> tags;
    for (const std::string& name : list_folder(path_in(store.releases_folder(), image))) {
        if (is_valid_name(name) && !is_number(name)) {
            tags.emplace_back(store, image, name);
        }
    }
    return tags;
}

std::vector<Tag> Tag::all(const Store& store) {
    std::vector<Tag> tags;
    for (const std::string& image : list_folder(store.releases_folder())) {
        if (is_valid_name(image)) {
            std::ranges::move(of_image(store, image), std::back_inserter(tags));
        }
    }
    return tags;
}

std::vector<RevisionNumber> Tag::releases() const {
    std::vector<RevisionNumber> found;
    for (const std::string& name : list_folder(folder_.path())) {
        const auto number = parse_integer<RevisionNumber>(split(name, '.').front());
        if (number && name == ReleaseFolder::file_name(*number)) {
            found.push_back(*number);
        }
    }
    std::ranges::sort(found);
    return found;
}

std::string Tag::history_file() const {
    return fmt::format("{}/tags/{}", store_->image_folder(image_), name_);
}

std::string Tag::digest_file(RevisionNumber revision) const {
    return store_->revision_file(image_, revision) + ".release";
}

TagHistory Tag::history() const {
    const auto text = read_file_if_present(history_file());
    return text ? TagHistory::parse(*text, history_file(), current()) : TagHistory{};
}

bool Tag::has_intact_release(RevisionNumber revision) const {
    const std::string file = folder_.file(revision);
    return exists(file) &&
           read_file_if_present(digest_file(revision)) == digest_text(digest_of_file(file));
}

TagMove Tag::set(RevisionNumber revision, const std::string& author) const {
    return publish({.from = current(), .to = revision, .author = author});
}

TagMove Tag::roll_back(const std::string& author) const {
    const RevisionNumber from = current();
    const auto previous = history().previous();
    if (!previous) {
        throw Error{
            from == 0 ? fmt::format("the image {} has no tag {}", image_, quote(name_))
                      : fmt::format("{}@{} has no earlier revision to go back to", image_, name_)};
    }
    return publish({.is_rollback = true, .from = from, .to = *previous, .author = author});
}

TagMove Tag::remove(const std::string& author) const {
    const UniqueFd lock = store_->lock_names();
    TagMove move{.from = current(), .author = author};
    if (move.from == 0) {
        throw Error{fmt::format("the image {} has no tag {}", image_, quote(name_))};
    }
    if (!store_->dry_run()) {
        write_down(move);
        const std::string link = folder_.link();
        check_system(::unlink(link.c_str()), "cannot remove", link);
        sync_path(folder_.path());
    }
    return move;
}

Digest Tag::prepare_release(RevisionNumber revision, const std::string& file) const {
    for (const Tag& tag : of_image(*store_, image_)) {
        if (tag.has_intact_release(revision)) {
            const std::string made = tag.folder_.file(revision);
            check_system(store_->dry_run() ? 0 : ::link(made.c_str(), file.c_str()), "cannot link",
                         made);
            const std::string text = read_file(digest_file(revision));
            RecordReader reader{text, digest_header, digest_file(revision)};
            reader.next_line();
            return reader.digest();
        }
    }
    const Manifest manifest = store_->manifest(store_->revision(image_, revision));
    for (const std::string& path : find_secrets(*store_, manifest)) {
        store_->observer().warn(fmt::format(
            "{} looks like a secret, and every user can read it from the release", quote(path)));
    }
    if (!export_revision(*store_, manifest, file, {})) {
        return {};
    }
    check_system(::chmod(file.c_str(), 0644), "cannot set the mode of", file);
    sync_path(file);
    return digest_of_file(file);
}

TagMove Tag::publish(TagMove move) const {
    const auto check_revision = [&] { std::ignore = store_->revision(image_, move.to); };
    check_revision();
    if (store_->dry_run()) {
        std::ignore = prepare_release(move.to, path_in(store_->path(), "release"));
        return move;
    }
    // Among the releases, which may have a file system of their own.
    const WorkFolder aside{store_->releases_folder() + "/.new."};
    const std::string release = aside.path() + "/release";
    const std::string link = aside.path() + "/link";
    const Digest digest = prepare_release(move.to, release);
    check_system(::symlink(ReleaseFolder::file_name(move.to).c_str(), link.c_str()), "cannot make",
                 link);

    const UniqueFd lock = store_->lock_names();
    check_revision();
    const RevisionNumber from = current();
    if (move.is_rollback && from != move.from) {
        throw Error{fmt::format("another command has moved {}@{} meanwhile", image_, name_)};
    }
    move.from = from;
    if (read_file_if_present(digest_file(move.to)) != digest_text(digest)) {
        write_file_atomically(digest_file(move.to), digest_text(digest), 0600);
    }
    make_folders(folder_.path(), 0755);
    move_into_place(release, folder_.file(move.to));
    if (move.from != move.to) {
        write_down(move);
        move_into_place(link, folder_.link());
    }
    return move;
}

void Tag::write_down(TagMove& move) const {
    move.time = std::time(nullptr);
    TagHistory moves = history();
    moves.moves.push_back(move);
    make_folders(parent_folder(history_file()), 0700);
    write_file_atomically(history_file(), moves.format(), 0600);
}

}  // namespace cairn::image
