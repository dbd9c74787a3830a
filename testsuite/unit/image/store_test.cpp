// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/store.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <set>

#include "../testing.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/checkout.hpp"
#include "image/diff.hpp"
#include "image/object.hpp"
#include "image/packages.hpp"
#include "image/tag_history.hpp"
#include "image/transaction.hpp"
#include "image/tree_writer.hpp"

namespace cairn::image {
namespace {

using cairn::testing::error_of;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Random = std::mt19937_64;

Entry entry(std::string path, Kind kind = Kind::file, std::string target = "") {
    return {.path = std::move(path),
            .kind = kind,
            .mode = 0755,
            .uid = ::geteuid(),
            .gid = ::getegid(),
            .target = std::move(target)};
}

Entry folder(std::string path) {
    return entry(std::move(path), Kind::directory);
}

Entry link(std::string path, std::string target) {
    return entry(std::move(path), Kind::symlink, std::move(target));
}

std::string text_of(const Manifest& manifest) {
    return join(format_manifest(manifest), "");
}

/// Of the bytes that the formats treat specially, and those that sort on both sides of a slash.
std::string random_name(Random& random) {
    constexpr std::string_view letters = "a.-0 %=\n\r\xff";
    std::string name = "x";
    for (auto length = random() % 4; length > 0; --length) {
        name += letters[random() % letters.size()];
    }
    return name;
}

std::vector<Entry> random_tree(Random& random) {
    constexpr std::string_view kinds = "ddfflcbp";
    std::map<std::string, Entry> entries{{"/", folder("/")}};
    for (auto count = random() % 40; count > 0; --count) {
        Entry& other =
            std::next(entries.begin(), static_cast<long>(random() % entries.size()))->second;
        Entry made =
            entry("", static_cast<Kind>(kinds[random() % kinds.size()]), random_name(random));
        made.mode = random() % 010000;
        made.mtime = {static_cast<std::int64_t>(random()),
                      static_cast<std::uint32_t>(random() % 99)};
        made.content = {Digest::of(random_name(random)), 100, {{random() % 50, 1 + random() % 50}}};
        made.device_minor = random() % 100'000;
        if (random() % 3 == 0) {
            made.xattrs[random_name(random)] = std::string(random() % 3, '\0');
        }
        std::string parent = other.path;
        if (other.kind != Kind::directory) {
            other.link_group = other.link_group != 0 ? other.link_group : random();
            made = other;
            parent = parent_folder(parent);
        }
        made.path = path_in(parent, random_name(random));
        entries.emplace(made.path, made);
    }
    std::vector<Entry> list;
    list.reserve(entries.size());
    for (const auto& [path, made] : entries) {
        list.push_back(made);
    }
    return list;
}

RC_GTEST_PROP(Manifest, HasOneTextThatReadsBack, (std::uint64_t seed)) {
    Random random{seed};
    std::vector<Entry> entries = random_tree(random);
    const Manifest manifest{entries};
    RC_ASSERT(parse_manifest(text_of(manifest), "m") == manifest);
    std::ranges::shuffle(entries, random);
    for (Entry& each : entries) {
        each.link_group *= 3;
    }
    RC_ASSERT(text_of(Manifest{entries}) == text_of(manifest));
}

RC_GTEST_PROP(Manifest, DamagedTextIsRefusedOrStillATree, (std::uint64_t seed)) {
    Random random{seed};
    std::string text = text_of(Manifest{random_tree(random)});
    const std::vector<std::string> insertions{"", "/..", "/", " ", "\n", "%00", "h", "9999999999"};
    text.replace(random() % text.size(), random() % 4, insertions[random() % insertions.size()]);
    try {
        const Manifest manifest = parse_manifest(text, "m");
        for (const Entry& each : manifest.entries()) {
            RC_ASSERT((each.path + "/").find("/../") == std::string::npos);
            RC_ASSERT(manifest.find(parent_folder(each.path))->kind == Kind::directory);
        }
    } catch (const Error& error) {
        RC_ASSERT(std::string_view{error.what()}.starts_with("m:"));
    }
}

RC_GTEST_PROP(Diff, NamesExactlyThePathsThatDiffer, (std::uint64_t seed)) {
    Random random{seed};
    const Manifest before{random_tree(random)};
    const Manifest after{random_tree(random)};
    RC_ASSERT(diff_files(before, before, true).empty());
    std::set<std::string> expected;
    for (const Manifest* manifest : {&before, &after}) {
        for (const Entry& each : manifest->entries()) {
            expected.insert(each.path);
        }
    }
    expected.erase("/");  // Every other entry has a time of its own.
    for (const FileChange& change : diff_files(before, after, true)) {
        RC_ASSERT(change.before == before.find(change.path()));
        RC_ASSERT(change.after == after.find(change.path()));
        RC_ASSERT(expected.erase(change.path()) == 1U);
    }
    RC_ASSERT(expected.empty());
}

// A content id must stay the same for ever, so the text must.
TEST(Manifest, HasTheSpecifiedText) {
    const std::string text =
        "cairn-manifest 1\n/ d 755 0 0 -5 7\n/a d 1777 1 2 0 0 user.k%3D=%00v\n"
        "/a/f%20%25 f 4755 0 0 0 0 8193 " +
        Digest::of("abc").hex() +
        " 1 0 4096\n/a-b h /a/f%20%25\n/c c 600 0 0 0 0 5 1\n"
        "/l l 777 0 0 0 0 ../%C3%A9\n";
    const Manifest manifest = parse_manifest(text, "m");
    EXPECT_EQ(text_of(manifest), text);
    EXPECT_EQ(manifest.find("/a-b")->content.digest.hex(),
              "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    EXPECT_EQ(manifest.find("/a")->xattrs.at("user.k="), std::string("\0v", 2));
    EXPECT_EQ(manifest.bytes(), 8193U);
}

TEST(Manifest, AChangeTouchesOnePart) {
    std::vector<Entry> entries{folder("/")};
    for (int i = 0; i < 2000; ++i) {
        entries.push_back(entry("/" + std::to_string(i)));
    }
    const auto before = format_manifest(Manifest{entries});
    entries.push_back(entry("/1000-new"));
    const auto after = format_manifest(Manifest{entries});
    EXPECT_GT(before.size(), 4U);
    EXPECT_EQ(std::ranges::count_if(
                  after, [&](const auto& part) { return std::ranges::count(before, part) == 0; }),
              1);
}

TEST(Manifest, ResolvesLinksWithinTheTree) {
    const Manifest manifest{{folder("/"), folder("/usr"), entry("/usr/f"), link("/usr/abs", "/usr"),
                             link("/up", "../../usr/./f"), link("/loop", "loop")}};
    EXPECT_EQ(manifest.resolve("/usr/abs/abs/../up"), manifest.find("/usr/f"));
    EXPECT_EQ(manifest.resolve("/loop"), nullptr);
    EXPECT_EQ(manifest.resolve("/up/x"), nullptr);
}

RC_GTEST_PROP(Revision, ReadsBackAndNoticesAnyDamage, (const std::string& message, unsigned at)) {
    const Revision revision{.time = 5, .message = message, .parts = {Digest::of("a"), Digest{}}};
    std::string text = format_revision(revision);
    RC_ASSERT(parse_revision(text, "r") == revision);
    text[at % text.size()] ^= 1;
    RC_ASSERT_THROWS_AS(parse_revision(text, "r"), Error);
}

/// A store in a scratch folder.
class Stored : public ::testing::Test {
  protected:
    [[nodiscard]] std::string at(std::string_view name) const {
        return path_in(scratch_.path(), name);
    }

    /// Puts `text` in the store as the manifest of os@1, past all checks.
    void plant(const std::string& text) const {
        const Revision revision{.id = Digest::of(text), .parts = {Digest::of(text)}};
        const std::string path = object_path(store_.objects_folder(), revision.id);
        make_folders(parent_folder(path), 0700);
        ObjectWriter{open_file(path, O_WRONLY | O_CREAT, 0600), path}.finish(text);
        make_folders(store_.image_folder("os"), 0700);
        write_file_atomically(store_.revision_file("os", 1), format_revision(revision));
    }

    ScratchFolder scratch_{"cairn-image"};
    Store store_{at("store"), {.access = Access::create}};
};

TEST_F(Stored, SparseFilesComeBackHoweverTheyWereCut) {
    Random random{1};
    Transaction transaction{store_};
    std::vector<Entry> entries{folder("/")};
    std::map<std::string, std::string> files;
    for (int i = 0; i < 60; ++i) {
        const auto length = [&] {
            return random() % 2 == 0 ? random() % 3 * 4096 : random() % 9000;
        };
        std::string bytes;
        std::map<std::uint64_t, std::string> pieces;
        for (auto count = random() % 5; count > 0; --count) {
            bytes.append(length(), '\0');
            bytes += pieces[bytes.size()] = std::string(length(), static_cast<char>(random() % 3));
        }
        bytes.append(length(), '\0');
        const Source in_pieces = [&](const Sink& sink) {
            for (const auto& [offset, data] : pieces) {
                sink(offset, data);
            }
        };
        Entry& file = entries.emplace_back(entry("/" + std::to_string(i)));
        file.content = transaction.add(in_pieces, bytes.size(), true);
        EXPECT_EQ(file.content,
                  transaction.add([&](const Sink& sink) { sink(0, bytes); }, bytes.size(), true));
        EXPECT_EQ(transaction.add(in_pieces, bytes.size()).digest, Digest::of(bytes));
        files[file.path] = bytes;
    }
    const Recorded recorded = transaction.record("os", Manifest{entries}, {});
    const Manifest manifest = store_.manifest(recorded.revision);
    checkout(store_, manifest, at("copy"));
    for (const auto& [path, bytes] : files) {
        EXPECT_TRUE(store_.read(*manifest.find(path)) == bytes) << path;
        EXPECT_TRUE(read_file(at("copy") + path) == bytes) << path;
    }
}

TEST_F(Stored, OnlyWhatARevisionNamesIsKept) {
    Entry file = entry("/f");
    file.content = Transaction{store_}.add("abandoned");
    Transaction transaction{store_};
    const auto record = [&] { transaction.record("os", Manifest{{folder("/"), file}}, {}); };
    EXPECT_THAT(error_of(record), HasSubstr("its content was not added"));
    transaction.add("unused");
    file.content = transaction.add("used");
    record();
    EXPECT_THAT(list_objects(store_.objects_folder()),
                ::testing::UnorderedElementsAre(Digest::of("used"), store_.resolve("os").id));

    for (const auto& [size, cause] : {std::pair{3U, "too long"}, std::pair{5U, "shorter"}}) {
        file.content.size = size;
        EXPECT_THAT(error_of([&] { return store_.read(file); }), HasSubstr(cause));
    }
}

TEST_F(Stored, AHostileManifestWritesNothing) {
    make_folders(at("outside"), 0755);
    const std::string rest = " 755 0 0 0 0";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"/../outside/x p" + rest, R"(".." part)"},
        {"/%2E%2E/outside/x p" + rest, R"(".." part)"},
        {"/" + at("outside/x") + " p" + rest, "a part of the path is empty"},
        {"/a%00/x p" + rest, "holds a NUL"},
        {"x p" + rest, "does not start with a slash"},
        {"/a l" + rest + " ../outside\n/a/x p" + rest, "no directory for it"},
        {"/a l" + rest + " ../outside\n/a d" + rest, "out of order"},
        {"/a h ../store/format", "to no earlier entry"},
        {"/a h /", "a directory cannot be a hard link"},
        {"/a p 4755 4294967295 0 0 0", "the owner is out of range"},
        {"/a f" + rest + " 9 " + Digest{}.hex() + " 1 8 2", "outside the file"},
        {"/a f" + rest + " 9 ../format 0", "not a SHA-256 digest"},
        {"/a s" + rest, "not a type of file"},
    };
    for (const auto& [lines, cause] : cases) {
        plant(join({"cairn-manifest 1", "/ d 755 0 0 0 0", lines, ""}, "\n"));
        EXPECT_THAT(
            error_of([&] { checkout(store_, store_.manifest(store_.resolve("os")), at("copy")); }),
            HasSubstr(cause));
    }
    EXPECT_THAT(list_folder(at("")), ElementsAre("outside", "store"));
    EXPECT_THAT(list_folder(at("outside")), ElementsAre());
}

TEST_F(Stored, AWriterFollowsNoLinkOutOfItsFolder) {
    make_folders(at("outside"), 0700);
    write_file_atomically(at("outside/file"), "kept");
    make_folders(at("root"), 0755);
    TreeWriter fresh{at("root"), TreeWriter::Into::empty_folder};
    fresh.write(link("/up", "../outside"));
    fresh.write(link("/absolute", at("outside")));
    fresh.write(link("/file", "../outside/file"));
    fresh.write(link("/loop", "loop"));
    for (const Entry& hostile : {entry("/up/x"), entry("/file"), folder("/up"), entry("/../x")}) {
        EXPECT_THROW(fresh.write(hostile), Error) << hostile.path;
    }

    TreeWriter overlay{at("root"), TreeWriter::Into::existing_tree};
    for (const Entry& each :
         {folder("/up"), entry("/up/x"), entry("/absolute/y"), entry("/file")}) {
        overlay.write(each);
    }
    EXPECT_THAT(error_of([&] { overlay.write(entry("/loop/x")); }), HasSubstr("Too many levels"));
    EXPECT_THAT(error_of([&] { overlay.write(entry("/outside")); }), HasSubstr("Is a directory"));
    overlay.finish();
    EXPECT_THAT(list_folder(at("root/outside")), ElementsAre("x"));
    EXPECT_TRUE(exists(at("root") + at("outside/y")));
    EXPECT_EQ(read_link(AT_FDCWD, at("root/file")), std::nullopt);
    EXPECT_THAT(list_folder(at("outside")), ElementsAre("file"));
    EXPECT_EQ(read_file(at("outside/file")), "kept");

    if (::lchown(at("root/up").c_str(), 54321, 54321) == 0) {
        TreeWriter in_use{at("root"), TreeWriter::Into::tree_in_use};
        in_use.write(entry("/absolute/z"));
        EXPECT_THAT(error_of([&] { in_use.write(entry("/up/z")); }), HasSubstr("uid 54321"));
    }
    struct stat status {};
    ASSERT_EQ(::stat(at("outside").c_str(), &status), 0);
    EXPECT_EQ(status.st_mode & 0777, 0700U);
}

RC_GTEST_PROP(TagHistory, RollbacksUndoMovesAndACrashedMoveIsDropped, (std::uint64_t seed)) {
    Random random{seed};
    TagHistory history;
    std::vector<RevisionNumber> trail{0};
    for (RevisionNumber step = 1; step < 30; ++step) {
        const RevisionNumber from = trail.back();
        const bool back = trail.size() > 2 && random() % 2 == 0;
        trail.resize(back ? trail.size() - 1 : trail.size() + 1, step);
        const TagHistory earlier = history;
        history.moves.push_back({step, back, from, trail.back(), random_name(random)});
        RC_ASSERT(TagHistory::parse(history.format(), "h", from).moves == earlier.moves);
        RC_ASSERT(TagHistory::parse(history.format(), "h", trail.back()).moves == history.moves);
        RC_ASSERT(history.previous().value_or(0) == trail[trail.size() - 2]);
        RC_ASSERT(history.left(from).value_or(0) == step);
    }
}

TEST(Packages, ReadsDpkgStatus) {
    const Packages expected{{{"libc6", "amd64", "dpkg"}, {"2.36"}},
                            {{"libc6", "i386", "dpkg"}, {"1:2"}}};
    EXPECT_EQ(parse_dpkg_status("Package: libc6\r\nStatus: hold ok installed\r\n"
                                "Architecture: amd64\r\nversion:  2.36 \r\n"
                                "Description: x\r\n Version: 9\r\n\r\n\r\n"
                                "Package: old\nStatus: deinstall ok config-files\nVersion: 1\n\n"
                                "Package: libc6\nArchitecture: i386\nVersion: 1:2"),
              expected);
}

TEST(Packages, ASecondKernelIsAddedNotChanged) {
    const PackageName kernel{"kernel", "x86_64", "rpm"};
    const Packages one{{kernel, {"1"}}};
    const Packages two{{kernel, {"1", "2"}}};
    EXPECT_THAT(diff_packages(one, two), ElementsAre(PackageChange{kernel, "", "2"}));
    EXPECT_THAT(diff_packages(two, {{kernel, {"2", "3"}}}),
                ElementsAre(PackageChange{kernel, "1", "3"}));
}

}  // namespace
}  // namespace cairn::image
