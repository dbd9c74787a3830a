// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/sources/addon_pack.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "common/ini.hpp"
#include "common/text.hpp"
#include "common/trust.hpp"
#include "image/archive_writer.hpp"
#include "image/sources/paths.hpp"
#include "image/sources/recipe.hpp"

namespace cairn::image {
namespace {

/// Gives every entry one time, and no other names.
class Packer {
  public:
    using Format = ArchiveWriter::Format;

    Packer(const std::string& path, Format format, const std::string& name)
        : path_{path},
          writer_{open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600), name, format,
                  format == Format::cpio ? "gzip" : "none"} {}

    void add(Entry entry, const Source& source) {
        entry.mtime = {default_epoch};
        writer_.add(entry, source, {.inode = ++count_});
    }

    void add_text(const std::string& name, std::string_view text) {
        add({.path = "/" + name, .mode = 0644, .content = {.size = text.size()}},
            [&](const Sink& sink) { sink(0, text); });
    }

    void finish(mode_t mode) {
        writer_.finish();
        check_system(::chmod(path_.c_str(), mode), "cannot set the mode of", path_);
    }

  private:
    std::string path_;
    ArchiveWriter writer_;
    std::int64_t count_ = 0;
};

}  // namespace

AddonSource::AddonSource(const std::string& folder) : files_{path_in(folder, "files")} {
    const std::string manifest = path_in(folder, addon_member::manifest);
    texts_.emplace_back(addon_member::manifest, read_ini_file(manifest));
    manifest_ = parse_addon_manifest(texts_.back().second, manifest);
    const std::vector<std::string> scripts{addon_member::pre_install, addon_member::post_install};
    for (const auto& name : scripts) {
        if (const std::string path = path_in(folder, name); exists(path)) {
            texts_.emplace_back(name, Script{path, read_file(path, largest_script)}.text());
            note_mode(manifest_.mode.mode_for(list_local_files(path).front(), path));
        }
    }
    // A script or a tree under a name that is nearly right would be left out without a word.
    const std::vector<std::string> known{"files", addon_member::manifest, scripts[0], scripts[1]};
    for (const auto& name : list_folder(folder)) {
        if (std::count(known.begin(), known.end(), name) == 0 && !name.starts_with('.') &&
            !name.starts_with("README") && !name.ends_with('~') && !name.ends_with(addon_suffix)) {
            const std::string hint = did_you_mean(name, known);
            throw UsageError{
                fmt::format("{} has no place in an add-on{}", quote(path_in(folder, name)),
                            hint.empty() ? "; files for the nodes go below files/" : hint)};
        }
    }
    list_files();
    if (entries_.empty() && texts_.size() == 1) {
        throw UsageError{folder +
                         " has no files/, pre-install or post-install, so it would do nothing"};
    }
}

void AddonSource::note_mode(std::uint32_t mode) {
    has_secrets_ = has_secrets_ || (mode & S_IROTH) == 0;
}

void AddonSource::list_files() {
    if (exists(files_)) {
        entries_ = list_local_files(files_);
        if (entries_.front().kind != Kind::directory) {
            throw UsageError{files_ + " is not a folder"};
        }
        entries_.erase(entries_.begin());
    }
    auto undescribed = manifest_.files;
    for (Entry& entry : entries_) {
        const std::string name = files_ + clean_path(entry.path);
        if (!entry.xattrs.empty()) {
            throw UsageError{
                name + " has capabilities, which cpio cannot hold; run setcap in post-install"};
        }
        if (entry.content.size > UINT32_MAX) {
            throw UsageError{name + " has 4 GiB or more, which cpio cannot hold"};
        }
        const auto described = undescribed.extract(entry.path);
        const std::optional<ModeRule> own = described ? described.mapped().mode : std::nullopt;
        entry.mode = own ? own->mode_for_named(entry) : manifest_.mode.mode_for(entry, name);
        note_mode(entry.mode);
    }
    if (!undescribed.empty()) {
        const auto& [path, file] = *undescribed.begin();
        throw ConfigError{file.where, fmt::format("there is no {}", quote(files_ + path))};
    }
}

std::size_t AddonSource::file_count() const {
    return std::count_if(entries_.begin(), entries_.end(),
                         [](const Entry& entry) { return entry.kind != Kind::directory; });
}

void AddonSource::pack(const std::string& path, const Observer& observer) const {
    const WorkFolder work{path_in(parent_folder(path), ".packing")};
    const std::string payload = path_in(work.path(), addon_member::files);
    Packer files{payload, Packer::Format::cpio, path};
    for (std::uint64_t done = 0; const Entry& entry : entries_) {
        files.add(entry, local_source(files_, entry));
        observer.progress("Packing files", ++done, entries_.size());
    }
    files.finish(0644);

    std::string sums;
    for (const auto& [name, text] : texts_) {
        sums += fmt::format("{}  {}\n", Digest::of(text).hex(), name);
    }
    sums += fmt::format("{}  {}\n", digest_of_file(payload).hex(), addon_member::files);

    const std::string packed = path_in(work.path(), "packed");
    Packer addon{packed, Packer::Format::tar, path};
    addon.add_text(addon_member::checksums, sums);
    for (const auto& [name, text] : texts_) {
        addon.add_text(name, text);
    }
    Entry archive = list_local_files(payload).front();
    const Source source = local_source(payload, archive);
    archive.path += addon_member::files;
    addon.add(archive, source);
    addon.finish(has_secrets_ ? 0600 : 0644);
    sync_path(packed);
    move_into_place(packed, path);
    try {
        require_trusted_file(absolute_path_of(path));
    } catch (const Error& error) {
        observer.warn(fmt::format("nodes will refuse it: {}", error.what()));
    }
}

}  // namespace cairn::image
