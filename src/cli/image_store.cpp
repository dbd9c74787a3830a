// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/image_store.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <memory>

#include "cli/image_sources.hpp"
#include "cli/time_option.hpp"
#include "common/text.hpp"
#include "image/checkout.hpp"
#include "image/cleanup.hpp"
#include "image/export.hpp"
#include "image/release.hpp"
#include "image/scan.hpp"

namespace cairn::cli {
namespace {

using namespace cairn::image;
using Effect = ImageContext::Effect;

constexpr const char* revision_help = "REV is a number or a tag (the newest)";

/// For work that leaves a draft outside the store, where gc would not find it.
int read_store_until_interrupted(const ImageContext& context,
                                 const std::function<void(const Store&)>& work) {
    Store store = context.open(Access::read);
    run_interruptibly([&](const Watcher& watcher) {
        store.observer().progress = [&watcher, show = store.observer().progress](auto... step) {
            watcher.check();
            show(step...);
        };
        work(store);
    });
    return 0;
}

void declare_commit(Command& parent, ImageContext& context) {
    struct Arguments {
        std::string name, tree;
        ScanOptions scan;
    };
    const auto given = std::make_shared<Arguments>();
    const auto action = [given, &context] {
        // Before the store is made.
        check_image_name(given->name);
        open_file(given->tree, O_PATH | O_DIRECTORY);
        const Store store = context.open(Access::create);
        Transaction transaction{store};
        const Manifest manifest = scan_tree(given->tree, transaction, given->scan);
        context.print_recorded(transaction.record(given->name, manifest, context.note()));
        return 0;
    };
    Command command = context.add(
        parent, Effect::changes,
        {"commit", "Records a tree as an image's next revision.",
         "cairn image commit compute /srv/roots/compute -m 'New MPI' --exclude '/tmp/*'"},
        action);
    command.option("name", given->name, "NAME", "The image")
        .required()
        .option("tree", given->tree, "TREE", "The root of the tree")
        .required()
        .option("--exclude", given->scan.excludes, "PATTERN", "Leave out what matches")
        .flag("--cross-mounts", given->scan.cross_mounts, "Record what is mounted in the tree");
    context.declare_note_options(command);
}

void declare_checkout(Command& parent, ImageContext& context) {
    struct Arguments {
        std::string revision, destination;
    };
    const auto given = std::make_shared<Arguments>();
    const auto write = [given, &context](const Store& store) {
        const Revision revision = store.resolve(given->revision);
        checkout(store, store.manifest(revision), given->destination);
        context.print_result(std::move(to_json(revision).set("path", given->destination)),
                             fmt::format("{} is in {}", revision.name(), given->destination));
    };
    const auto action = [write, &context] { return read_store_until_interrupted(context, write); };
    context
        .add(parent, Effect::changes,
             {"checkout", "Writes a revision's tree into a new or empty folder.",
              "cairn image checkout compute@production /srv/roots/test"},
             action)
        .option("revision", given->revision, "NAME[@REV]", revision_help)
        .required()
        .option("dest", given->destination, "DEST", "The folder")
        .required();
}

void declare_export(Command& parent, ImageContext& context) {
    struct Arguments {
        std::string revision, file, format, compression, init;
    };
    const auto given = std::make_shared<Arguments>();
    const auto action = [given, &context] {
        const ExportOptions options =
            choose_export(given->file, given->format, given->compression, given->init);
        return read_store_until_interrupted(context, [&](const Store& store) {
            const Revision revision = store.resolve(given->revision);
            const auto size =
                export_revision(store, store.manifest(revision), given->file, options);
            Json result = to_json(revision);
            result.set("path", given->file).set("size", size ? Json{*size} : Json{});
            context.print_result(std::move(result),
                                 fmt::format("{} is in {}{}", revision.name(), given->file,
                                             size ? ", " + format_bytes(*size) : ""));
        });
    };
    context
        .add(parent, Effect::changes,
             {"export", "Writes a revision as a squashfs, or as a cpio archive to boot.",
              "cairn image export compute@7 /srv/tftp/compute.cpio.gz"},
             action)
        .option("revision", given->revision, "NAME[@REV]", revision_help)
        .required()
        .option("file", given->file, "FILE", "Ends in .squashfs, .cpio, .cpio.gz or .cpio.zst")
        .required()
        .option("--format", given->format, "FORMAT", "squashfs or cpio, for any other name")
        .option("--compression", given->compression, "METHOD",
                "gzip, zstd or none; for squashfs also xz or lz4")
        .option("--init", given->init, "PATH",
                "What a cpio's /init leads to, or none (/sbin/init)");
}

void print_move(const ImageContext& context, const Tag& tag, const TagMove& move) {
    const auto number = [](RevisionNumber value) { return value == 0 ? Json{} : Json{value}; };
    Json result = Json::object();
    result.set("image", tag.image())
        .set("tag", tag.name())
        .set("revision", number(move.to))
        .set("previous", number(move.from))
        .set("release", move.to == 0 ? Json{} : Json{tag.folder().file(move.to)});
    const bool moved = move.from != 0 && move.from != move.to;
    context.print_result(std::move(result),
                         fmt::format("{}@{} is {}{}", tag.image(), tag.name(),
                                     move.to == 0 ? "removed" : fmt::format("revision {}", move.to),
                                     moved ? fmt::format("; it was {}", move.from) : ""));
}

void declare_tag_commands(Command& parent, ImageContext& context) {
    struct Arguments {
        std::string image, tag;
    };
    const auto given = std::make_shared<Arguments>();
    const auto set = [given, &context] {
        const Store store = context.open(Access::write);
        const auto [image, number] = store.locate(given->image);
        const Tag tag{store, image, given->tag};
        print_move(context, tag, tag.set(number, context.note().author));
        return 0;
    };
    context
        .add(parent, Effect::changes,
             {"tag", "Releases a revision under a tag, or moves the tag to it.",
              "cairn image tag compute@7 production"},
             set)
        .option("revision", given->image, "NAME[@REV]", revision_help)
        .required()
        .option("tag", given->tag, "TAG", "The tag")
        .required();

    using Move = TagMove (Tag::*)(const std::string&) const;
    const auto declare = [&](Move move, const About& about) {
        const auto action = [given, move, &context] {
            const auto parts = split(given->image, '@');
            if (parts.size() != (given->tag.empty() ? 2 : 1)) {
                throw UsageError{"name the tag as NAME@TAG, or as NAME TAG"};
            }
            const Store store = context.open(Access::write);
            const Tag tag{store, std::string{parts.front()},
                          given->tag.empty() ? std::string{parts.back()} : given->tag};
            print_move(context, tag, (tag.*move)(context.note().author));
            return 0;
        };
        context.add(parent, Effect::changes, about, action)
            .option("name", given->image, "NAME[@TAG]", "The image")
            .required()
            .option("tag", given->tag, "TAG", "The tag, unless it follows the @");
    };
    declare(&Tag::roll_back, {"rollback", "Moves a tag back to where it was before.",
                              "cairn image rollback compute production"});
    declare(&Tag::remove, {"untag", "Removes a tag.", "cairn image untag compute testing"});
}

void declare_forget(Command& parent, ImageContext& context) {
    struct Arguments {
        std::string revision;
        std::optional<long> keep;
    };
    const auto given = std::make_shared<Arguments>();
    const auto action = [given, &context] {
        if ((given->revision.find('@') == std::string::npos) != given->keep.has_value()) {
            throw UsageError{"say what to forget: either NAME@REV, or NAME with --keep N"};
        }
        const Store store = context.open(Access::write);
        const auto [image, number] = store.locate(given->revision);
        std::vector<RevisionNumber> numbers{number};
        if (given->keep) {
            numbers = forget_old(store, image, static_cast<std::size_t>(*given->keep));
        } else {
            forget(store, image, number);
        }
        Json list = Json::array();
        std::string names;
        for (const RevisionNumber forgotten : numbers) {
            list.append(forgotten);
            names += fmt::format(" {}@{}", image, forgotten);
        }
        context.print_result(
            std::move(Json::object().set("image", image).set("forgotten", std::move(list))),
            "Forgot" + (names.empty() ? " nothing" : names));
        return 0;
    };
    context
        .add(parent, Effect::changes,
             {"forget", "Drops revisions, so that gc can free their space.",
              "cairn image forget compute@3\ncairn image forget compute --keep 10"},
             action)
        .option("revision", given->revision, "NAME[@REV]", "One revision, or an image")
        .required()
        .number("--keep", given->keep, 0, 1'000'000,
                "Keep the newest N, the tagged ones and those that a rollback needs");
}

void declare_gc(Command& parent, ImageContext& context) {
    const auto grace = std::make_shared<std::string>("30d");
    const auto action = [grace, &context] {
        if (is_number(trim(*grace)) && parse_integer<int>(trim(*grace)) != 0) {
            // Read as seconds where days were meant, it would take releases from running jobs.
            throw UsageError{fmt::format("--grace: {} needs a unit, as in 7d", quote(*grace))};
        }
        const auto period =
            std::chrono::ceil<std::chrono::seconds>(time_option("--grace", *grace, {}));
        const Collected removed = collect_garbage(context.open(Access::exclusive), period);
        Json releases = Json::array();
        std::string text;
        for (const std::string& file : removed.releases) {
            releases.append(file);
            text += fmt::format("Removed {}\n", file);
        }
        Json result = Json::object();
        result.set("objects", removed.objects)
            .set("releases", std::move(releases))
            .set("releases_kept", removed.releases_kept)
            .set("bytes", removed.bytes);
        text += fmt::format("Freed {}: {} and {}; kept {} for running jobs",
                            format_bytes(removed.bytes), count_of(removed.objects, "object"),
                            count_of(removed.releases.size(), "release"),
                            count_of(removed.releases_kept, "earlier release"));
        context.print_result(std::move(result), text);
        return 0;
    };
    context
        .add(parent, Effect::changes,
             {"gc", "Frees the space that no revision and no job needs.",
              "cairn image gc --grace 7d"},
             action)
        .option("--grace", *grace, "TIME", "Keep a release this long after its tag left it (30d)");
}

}  // namespace

void declare_store_commands(Command& image, ImageContext& context) {
    declare_commit(image, context);
    declare_checkout(image, context);
    declare_export(image, context);
    declare_tag_commands(image, context);
    declare_forget(image, context);
    declare_gc(image, context);
}

}  // namespace cairn::cli
