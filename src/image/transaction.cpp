// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/transaction.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <mutex>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/object.hpp"

namespace cairn::image {
namespace {

/// Up to this size, a file waits in memory until its digest tells whether it is new.
constexpr std::size_t largest_buffered = 4 << 20;
constexpr std::size_t longest_note = 65536;

void sync_file_system(const std::string& path) {
    check_system(::syncfs(open_file(path, O_RDONLY).get()), "cannot write to", path);
}

}  // namespace

/// The new objects, in a work folder under numbers for names.
class Transaction::State {
  public:
    struct Staged {
        std::uint64_t number = 0;
        std::uint64_t bytes = 0;
    };

    explicit State(const Store& store) : store_{&store} {
        if (!store.dry_run()) {
            folder_.emplace(store.work_folder() + "/commit.");
        }
    }

    [[nodiscard]] const Store& store() const { return *store_; }

    std::optional<Staged> staged(const Digest& digest) {
        const std::lock_guard lock{mutex_};
        const auto found = staged_.find(digest);
        return found == staged_.end() ? std::nullopt : std::optional{found->second};
    }

    bool holds(const Digest& digest) {
        return staged(digest) || exists(object_path(store_->objects_folder(), digest));
    }

    Content add(const Source& source, std::uint64_t size, bool sparse) {
        Hasher hasher;
        std::string buffer;
        buffer.reserve(std::min<std::uint64_t>(size, largest_buffered));
        const std::uint64_t number = next_number_++;
        std::unique_ptr<ObjectWriter> writer;
        Content content{.size = size};
        content.holes = pack(source, size, sparse, [&](std::string_view data) {
            hasher.add(data);
            if (!writer && buffer.size() + data.size() <= largest_buffered) {
                buffer += data;
                return;
            }
            if (!writer) {
                writer = start(number);
                writer->write(std::exchange(buffer, {}));
            }
            writer->write(data);
        });
        content.digest = hasher.finish();
        if (!holds(content.digest)) {
            writer = writer ? std::move(writer) : start(number);
            const Staged object{number, writer->finish(buffer)};
            const std::lock_guard lock{mutex_};
            staged_.emplace(content.digest, object);
        } else if (writer && folder_) {
            ::unlink(file(std::to_string(number)).c_str());
        }
        return content;
    }

    /// An object gets its name only when its bytes are on the disk, and a revision only when its
    /// objects' names are. So whatever a crash leaves under a name is whole.
    RevisionNumber publish(const std::map<Digest, Staged>& objects, const Revision& revision) {
        const std::string record = file("revision");
        UniqueFd output = open_file(record, O_WRONLY | O_CREAT | O_EXCL, 0400);
        write_all(output.get(), format_revision(revision), record);
        close_written(std::move(output), record);
        sync_file_system(record);

        std::string made;
        for (const auto& [digest, object] : objects) {
            const std::string path = object_path(store_->objects_folder(), digest);
            if (const std::string folder = parent_folder(path); folder != made) {
                const bool there = ::mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST;
                check_system(there ? 0 : -1, "cannot make", folder);
                made = folder;
            }
            check_system(::rename(file(std::to_string(object.number)).c_str(), path.c_str()),
                         "cannot write", path);
        }
        staged_.clear();
        sync_file_system(record);

        const UniqueFd lock = store_->lock_names();
        make_folders(store_->image_folder(revision.image), 0700);
        const RevisionNumber number = store_->next_number(revision.image);
        move_into_place(record, store_->revision_file(revision.image, number));
        return number;
    }

  private:
    [[nodiscard]] std::string file(std::string_view name) const {
        return folder_ ? path_in(folder_->path(), name) : std::string{name};
    }

    [[nodiscard]] std::unique_ptr<ObjectWriter> start(std::uint64_t number) const {
        const std::string path = file(std::to_string(number));
        return std::make_unique<ObjectWriter>(
            folder_ ? open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0400) : UniqueFd{},
            "to the store " + store_->path());
    }

    const Store* store_;
    /// None in a dry run.
    std::optional<WorkFolder> folder_;
    std::atomic<std::uint64_t> next_number_ = 0;
    std::mutex mutex_;
    std::map<Digest, Staged> staged_;
};

Transaction::Transaction(const Store& store) : state_{std::make_unique<State>(store)} {}

Transaction::~Transaction() = default;

const Store& Transaction::store() const {
    return state_->store();
}

Content Transaction::add(const Source& source, std::uint64_t size, bool sparse) {
    return state_->add(source, size, sparse);
}

Content Transaction::add(std::string_view bytes) {
    return add([&](const Sink& sink) { sink(0, bytes); }, bytes.size());
}

Content Transaction::add_file(int fd, std::uint64_t size, const std::string& name) {
    const Source source = file_source(fd, size, name);
    const bool sparse = has_holes(fd, size);
    if (size > largest_buffered) {
        // Reading it twice costs far less than compressing it in vain.
        Hasher hasher;
        Content content{.size = size};
        content.holes = pack(source, size, sparse, [&](auto data) { hasher.add(data); });
        content.digest = hasher.finish();
        if (state_->holds(content.digest)) {
            return content;
        }
    }
    return add(source, size, sparse);
}

Recorded Transaction::record(std::string_view image, const Manifest& manifest, const Note& note) {
    check_image_name(image);
    if (note.author.size() + note.message.size() > longest_note) {
        throw UsageError{"the author and the message are longer than 64 KiB"};
    }
    Recorded recorded;
    Revision& revision = recorded.revision;
    revision = {.image = std::string{image},
                .time = std::time(nullptr),
                .author = note.author,
                .message = note.message,
                .entries = manifest.entries().size(),
                .bytes = manifest.bytes()};

    std::map<Digest, State::Staged> objects;
    const auto need = [&](const Digest& digest, std::string_view path) {
        if (const auto staged = state_->staged(digest)) {
            recorded.new_bytes += objects.emplace(digest, *staged).second ? staged->bytes : 0;
        } else if (!state_->holds(digest)) {
            throw Error{quote(path) + ": its content was not added to the store"};
        }
    };
    for (const Entry& entry : manifest.entries()) {
        if (entry.kind == Kind::file) {
            need(entry.content.digest, entry.path);
        }
    }
    Hasher id;
    std::size_t length = 0;
    for (const std::string& part : format_manifest(manifest)) {
        length += part.size();
        id.add(part);
        need(revision.parts.emplace_back(add(part).digest), "the manifest");
    }
    if (length > largest_manifest) {
        throw Error{"the tree's manifest is larger than 2 GiB"};
    }
    revision.id = id.finish();
    recorded.new_objects = objects.size();
    revision.number =
        store().dry_run() ? store().next_number(image) : state_->publish(objects, revision);
    return recorded;
}

}  // namespace cairn::image
