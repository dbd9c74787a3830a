// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/image_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/report.hpp"
#include "common/local_time.hpp"
#include "common/text.hpp"
#include "image/diff.hpp"
#include "image/packages.hpp"
#include "image/records.hpp"
#include "image/release.hpp"
#include "image/verify.hpp"

namespace cairn::cli {
namespace {

using namespace cairn::image;
using Effect = ImageContext::Effect;

/// The options of all subcommands; each declares those that it takes.
struct Arguments {
    std::string first, second;
    bool files = false, packages = false, times = false, remove_damaged = false;
};

/// Keeps to one line, and sends nothing to a terminal but text.
std::string printable(std::string_view text) {
    std::string result;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        result += byte < 0x20 || byte == 0x7F || letter == '\\' ? fmt::format("\\x{:02x}", byte)
                                                                : std::string{letter};
    }
    return result;
}

/// The tags that exist, by name.
std::map<std::string, RevisionNumber> current_tags(const Store& store, const std::string& image) {
    std::map<std::string, RevisionNumber> tags;
    for (const Tag& tag : Tag::of_image(store, image)) {
        if (const RevisionNumber current = tag.current()) {
            tags[tag.name()] = current;
        }
    }
    return tags;
}

int list(const ImageContext& context, const Arguments& /*given*/) {
    const Store store = context.open(Access::read);
    Json images = Json::array();
    std::vector<Row> rows{{"IMAGE", "REVISIONS", "NEWEST", "TAGS"}};
    for (const std::string& image : store.images()) {
        const std::vector<RevisionNumber> numbers = store.numbers_or_refuse(image);
        Json tags = Json::object();
        std::string text;
        for (const auto& [name, number] : current_tags(store, image)) {
            tags.set(name.c_str(), number);
            text += fmt::format("{}={} ", name, number);
        }
        images.append(std::move(Json::object()
                                    .set("name", image)
                                    .set("revisions", numbers.size())
                                    .set("newest", numbers.back())
                                    .set("tags", std::move(tags))));
        rows.push_back(
            {image, std::to_string(numbers.size()), std::to_string(numbers.back()), text});
    }
    print_list(context, "images", std::move(images), rows);
    return 0;
}

void log_tag(const ImageContext& context, const Store& store, const Tag& tag) {
    TagHistory history = tag.history();
    if (history.moves.empty()) {
        std::ignore = store.locate(tag.image() + "@" + tag.name());  // Says what is unknown.
    }
    std::ranges::reverse(history.moves);
    Json moves = Json::array();
    std::vector<Row> rows{{"DATE", "ACTION", "FROM", "TO", "AUTHOR"}};
    for (const TagMove& move : history.moves) {
        const char* const action = move.is_rollback ? "rollback" : move.to == 0 ? "untag" : "tag";
        const auto json = [](RevisionNumber n) { return n == 0 ? Json{} : Json{n}; };
        const auto text = [](RevisionNumber n) { return n == 0 ? "-" : std::to_string(n); };
        moves.append(std::move(Json::object()
                                   .set("time", move.time)
                                   .set("action", action)
                                   .set("from", json(move.from))
                                   .set("to", json(move.to))
                                   .set("author", move.author)));
        rows.push_back({local_time(move.time), action, text(move.from), text(move.to),
                        printable(move.author)});
    }
    print_list(context, "moves", std::move(moves), rows);
}

int log(const ImageContext& context, const Arguments& given) {
    const Store store = context.open(Access::read);
    if (!given.second.empty()) {
        log_tag(context, store, Tag{store, given.first, given.second});
        return 0;
    }
    const auto [image, last] = store.locate(given.first);
    std::vector<RevisionNumber> numbers = store.numbers(image);
    std::erase_if(numbers, [last = last](RevisionNumber number) { return number > last; });
    std::ranges::reverse(numbers);
    if (numbers.empty() || numbers.front() != last) {
        std::ignore = store.revision(image, last);  // Says why it is not there.
    }
    const auto tags = current_tags(store, image);
    int status = 0;
    Json revisions = Json::array();
    std::vector<Row> rows{{"REV", "ID", "DATE", "AUTHOR", "SIZE", "TAGS", "MESSAGE"}};
    for (const RevisionNumber number : numbers) {
        std::vector<std::string> names;
        for (const auto& [name, tagged] : tags) {
            if (tagged == number) {
                names.push_back(name);
            }
        }
        try {
            const Revision revision = store.revision(image, number);
            revisions.append(std::move(to_json(revision).set("tags", json_array(names))));
            rows.push_back({std::to_string(number), revision.id.hex().substr(0, 12),
                            local_time(revision.time), printable(revision.author),
                            format_bytes(revision.bytes), names.empty() ? "-" : join(names, ","),
                            printable(split(revision.message, '\n').front())});
        } catch (const Error& error) {
            store.observer().warn(error.what());
            status = exit_failed;
        }
    }
    print_list(context, "revisions", std::move(revisions), rows);
    return status;
}

const char* change_word(bool before, bool after) {
    return !before ? "added" : !after ? "removed" : "changed";
}

std::string describe(const FileChange& change) {
    std::vector<std::string> details;
    for (const std::string& aspect : change.aspects) {
        const auto value = [&](const Entry& entry) -> std::string {
            return aspect == "mode"    ? fmt::format("{:04o}", entry.mode)
                   : aspect == "owner" ? fmt::format("{}:{}", entry.uid, entry.gid)
                   : aspect == "device"
                       ? fmt::format("{}:{}", entry.device_major, entry.device_minor)
                   : aspect == "target" ? printable(entry.target)
                                        : "";
        };
        const std::string before = value(*change.before);
        details.push_back(before.empty()
                              ? aspect
                              : fmt::format("{} {} -> {}", aspect, before, value(*change.after)));
    }
    return fmt::format("{:<8} {}{}\n", change_word(change.before, change.after),
                       printable(change.path()),
                       details.empty() ? "" : " (" + join(details, ", ") + ")");
}

std::string describe(const PackageChange& change) {
    const bool both = !change.before.empty() && !change.after.empty();
    const PackageName& package = change.package;
    return fmt::format(
        "{:<8} {}\n", change_word(!change.before.empty(), !change.after.empty()),
        printable(fmt::format("package {}{}{} {}{}{}", package.name,
                              package.architecture.empty() ? "" : ":", package.architecture,
                              change.before, both ? " -> " : "", change.after)));
}

Json json_of(const FileChange& change) {
    return std::move(Json::object()
                         .set("path", change.path())
                         .set("encoded_path", encode_word(change.path()))
                         .set("change", change_word(change.before, change.after))
                         .set("aspects", json_array(change.aspects)));
}

Json json_of(const PackageChange& change) {
    const auto version = [](const std::string& text) { return text.empty() ? Json{} : Json{text}; };
    return std::move(Json::object()
                         .set("name", change.package.name)
                         .set("architecture", change.package.architecture)
                         .set("manager", change.package.manager)
                         .set("change", change_word(!change.before.empty(), !change.after.empty()))
                         .set("from", version(change.before))
                         .set("to", version(change.after)));
}

int diff(const ImageContext& context, const Arguments& given) {
    const bool with_files = given.files || !given.packages;
    if (given.times && !with_files) {
        throw UsageError{"--times and --packages exclude each other"};
    }
    const Store store = context.open(Access::read);
    const Revision from = store.resolve(given.first);
    const Revision to = store.resolve(given.second);
    const Manifest before = store.manifest(from);
    const Manifest after = store.manifest(to);
    Json result = Json::object();
    result.set("from", to_json(from)).set("to", to_json(to));
    std::string text;
    const auto report = [&](const char* key, const auto& changes) {
        Json list = Json::array();
        for (const auto& change : changes) {
            if (context.json) {
                list.append(json_of(change));
            } else {
                text += describe(change);
            }
        }
        result.set(key, std::move(list));
    };
    if (given.packages || !given.files) {
        try {
            const Packages old_packages = installed_packages(store, before);
            report("packages", diff_packages(old_packages, installed_packages(store, after)));
        } catch (const Error& error) {
            if (given.packages) {
                throw;
            }
            store.observer().warn(fmt::format("the packages are left out: {}", error.what()));
            result.set("packages", {});
        }
    }
    if (with_files) {
        const std::vector<FileChange> changes = diff_files(before, after, given.times);
        report("files", changes);
        if (changes.empty() && from.id != to.id && !context.json) {
            fmt::print(stderr, "Only times differ; --times lists them.\n");
        }
    }
    fmt::print("{}", context.json ? result.text() + "\n" : text);
    return 0;
}

int verify_store(const ImageContext& context, const Arguments& given) {
    const Verified found =
        verify(context.open(given.remove_damaged ? Access::exclusive : Access::read), given.first,
               given.remove_damaged);
    Json faults = Json::array();
    std::string text;
    for (const Fault& fault : found.faults) {
        faults.append(std::move(
            Json::object().set("affects", json_array(fault.affects)).set("cause", fault.cause)));
        text += fmt::format("{}: {}\n", fault.affects.empty() ? "unused" : join(fault.affects, " "),
                            fault.cause);
    }
    Json result = Json::object();
    result.set("intact", found.faults.empty())
        .set("revisions", found.revisions)
        .set("objects", found.objects)
        .set("releases", found.releases)
        .set("faults", std::move(faults))
        .set("removed", found.removed);
    text += fmt::format("{}, {} and {}: {}", count_of(found.revisions, "revision"),
                        count_of(found.objects, "object"), count_of(found.releases, "release"),
                        found.faults.empty() ? "intact" : count_of(found.faults.size(), "fault"));
    if (given.remove_damaged) {
        text += "; removed " + count_of(found.removed, "damaged object");
    }
    context.print_result(std::move(result), text);
    return found.faults.empty() ? 0 : exit_failed;
}

}  // namespace

void print_list(const ImageContext& context, const char* key, Json list,
                const std::vector<Row>& rows) {
    if (context.json) {
        fmt::print("{}\n", Json::object().set(key, std::move(list)).text());
    } else {
        print_table(rows);
    }
}

void declare_report_commands(Command& image, ImageContext& context) {
    const auto given = std::make_shared<Arguments>();
    const auto add = [&](int (*action)(const ImageContext&, const Arguments&), const About& about) {
        return context.add(image, action == verify_store ? Effect::changes : Effect::reports, about,
                           [given, action, &context] { return action(context, *given); });
    };
    add(list, {"list", "Lists the images and their tags.", "cairn image list"});
    add(log, {"log", "Lists an image's revisions, or a tag's moves, the newest first.",
              "cairn image log compute\ncairn image log compute --tag production"})
        .option("name", given->first, "NAME[@REV]", "The image, up to REV")
        .required()
        .option("--tag", given->second, "TAG", "List where this tag has pointed");
    add(diff, {"diff", "Shows the packages and files that differ between two revisions.",
               "cairn image diff compute@production compute@8"})
        .option("from", given->first, "NAME[@REV]", "The earlier revision")
        .required()
        .option("to", given->second, "NAME[@REV]", "The later one, of any image")
        .required()
        .flag("--files", given->files, "Only the files")
        .flag("--packages", given->packages, "Only the packages")
        .flag("--times", given->times, "Count a new modification time as a change");
    add(verify_store, {"verify", "Reads the store back, and reports what is damaged.",
                       "cairn image verify\ncairn image verify compute@production"})
        .option("name", given->first, "NAME[@REV]", "Only this image or revision")
        .flag("--remove-damaged", given->remove_damaged,
              "Remove damaged objects, so that a commit of the same files mends them");
}

}  // namespace cairn::cli
