// SPDX-License-Identifier: GPL-2.0-or-later
// Versions, path lists, and the forms in which the module command stores its state.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <chrono>
#include <thread>

#include "../testing.hpp"
#include "common/encoding.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "modules/catalog/index.hpp"
#include "modules/state/sha1.hpp"
#include "modules/state/table_format.hpp"
#include "modules/state/value_stack.hpp"

namespace cairn::modules {
namespace {

using cairn::testing::error_of;
using ::testing::HasSubstr;

const char* const no_variables[] = {nullptr};

int below(int limit) {
    return *rc::gen::resize(100, rc::gen::inRange(0, limit));
}

std::string any_text() {
    return *rc::gen::arbitrary<std::string>();
}

TEST(VersionOrder, FollowsLmodsManual) {
    const std::vector<std::string> rising{"2.4dev1", "2.4a1",     "2.4beta2", "2.4rc1", "2.4",
                                          "2.4-1",   "2.4.0.0.1", "2.4.1",    "2.10",   "10"};
    for (std::size_t place = 1; place < rising.size(); ++place) {
        EXPECT_LT(version_order(rising[place - 1]), version_order(rising[place])) << rising[place];
    }
    EXPECT_EQ(version_order("2.4"), version_order("2.4.0.0"));
    EXPECT_EQ(version_order("2.4RC1"), version_order("2.4pre1"));
    EXPECT_EQ(version_order("13.1"), "000000013.000000001.*zfinal");
}

RC_GTEST_PROP(VersionOrder, DottedNumbersCompareAsNumbers, ()) {
    std::array<std::array<int, 4>, 2> numbers{};
    std::array<std::string, 2> orders;
    for (std::size_t side = 0; side < 2; ++side) {
        std::vector<std::string> parts;
        for (int place = 0, count = 1 + below(4); place < count; ++place) {
            parts.push_back(std::to_string(numbers[side][place] = below(2) * below(12)));
        }
        orders[side] = version_order(join(parts, "."));
    }
    RC_ASSERT((numbers[0] <=> numbers[1]) == (orders[0] <=> orders[1]));
}

RC_GTEST_PROP(VersionOrder, AnyTextHasAnOrderInAnyLetterCase, (const std::string& text)) {
    RC_ASSERT(version_order(text) == version_order(to_lower(text)));
    RC_ASSERT(version_order(text).ends_with("*zfinal"));
}

TEST(Encoding, MatchesThePublishedVectors) {
    EXPECT_EQ(to_base64("f"), "Zg==");
    EXPECT_EQ(to_base64("fooba"), "Zm9vYmE=");
    EXPECT_EQ(to_base64("foobar"), "Zm9vYmFy");
    EXPECT_EQ(from_base64("Zm9v*"), std::nullopt);
    EXPECT_EQ(sha1_hex(""), "da39a3ee5e6b4b0d3255bfef95601890afd80709");
    EXPECT_EQ(sha1_hex("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
              "84983e441c3bd26ebaae4aa1f95129e5e54670f1");
}

RC_GTEST_PROP(Encoding, AnyBytesComeBackFromBase64, (const std::string& bytes)) {
    RC_ASSERT(from_base64(to_base64(bytes)) == bytes);
}

RC_GTEST_PROP(PathList, AnEntryStaysUntilItsLastUserGoesEvenAcrossCommands, ()) {
    PathList list{"", ":", "", ""};
    std::map<std::string, int> users;
    for (int step = 0; step < 30; ++step) {
        // The separators of the stored counts may be a part of a path.
        const std::string entry = *rc::gen::element<std::string>("/a", "/b;c", "/d;1", "/e f");
        const auto end = below(2) == 0 ? PathList::End::front : PathList::End::back;
        if (below(2) == 0) {
            list.add(entry, end, 0, PathList::Repeat::moves);
            ++users[entry];
            const std::string text = list.text().value_or("");
            const auto entries = split(text, ':');
            RC_ASSERT(entry == (end == PathList::End::front ? entries.front() : entries.back()));
        } else {
            list.release(entry, end, PathList::Repeat::moves);
            if (--users[entry] <= 0) {
                users.erase(entry);
            }
        }
        list = {list.text().value_or(""), ":", list.counts().value_or(""), ""};
        const auto counted = list.counted();
        RC_ASSERT((std::map<std::string, int>{counted.begin(), counted.end()} == users));
    }
}

RC_GTEST_PROP(ValueStack, EachPopGivesTheValueBeforeItsPush, ()) {
    const auto any_setting = [] {
        return *rc::gen::element<Setting>(std::nullopt, "", "false", "a", "a:b\n");
    };
    Environment environment{no_variables};
    environment.set("V", any_setting());
    std::vector<Setting> earlier;
    for (int step = 0; step < 12 || !earlier.empty(); ++step) {
        if (step < 12 && (earlier.empty() || below(3) > 0)) {
            earlier.push_back(environment.get("V"));
            push_value(environment, "V", any_setting());
        } else {
            pop_value(environment, "V");
            RC_ASSERT(environment.get("V") == earlier.back());
            earlier.pop_back();
        }
    }
    RC_ASSERT(!environment.get("__LMOD_STACK_V"));
}

RC_GTEST_PROP(Table, AnyTextComesBackFromTheEnvironmentAndFromACollection, ()) {
    Table table;
    table.path = {any_text(), any_text()};
    table.base_path = any_text();
    for (int number = below(6); number > 0; --number) {
        const std::string name = *rc::gen::element<std::string>("end", "a-b", "\"]]\\", "c/d", "1");
        table.put({.module = {name, any_text(), "u" + any_text(), any_text()},
                   .status = Loaded::Status::active,
                   .depth = below(3),
                   .loaded_by = any_text(),
                   .users = number,
                   .sourced = {{"script", {any_text()}}}});
    }
    Environment environment{no_variables};
    // What a longer table has left must go.
    environment.set("_ModuleTable001_", "old");
    environment.set("_ModuleTable002_", "old");
    write_table(table, environment);
    for (const std::string& name : environment.names()) {
        const std::string value = environment.get(name).value_or("");
        RC_ASSERT(!name.starts_with("_ModuleTable") || (value.size() <= 512 && value != "old"));
    }
    for (const Table& read : {read_table(environment).value_or(Table{}),
                              parse_table(table_source(table, true), "file")}) {
        RC_ASSERT(read.path == table.path && read.base_path == table.base_path);
        RC_ASSERT(read.active().size() == table.active().size());
        for (std::size_t place = 0; place < read.active().size(); ++place) {
            const auto facts = [&](const Table& side) {
                const Loaded& entry = *side.active()[place];
                return std::tie(entry.module.name, entry.module.version, entry.module.user_name,
                                entry.module.file, entry.depth, entry.loaded_by, entry.users,
                                entry.sourced);
            };
            RC_ASSERT(bool{facts(read) == facts(table)});
        }
    }
}

TEST(Table, KeepsTheFieldsOfAnotherTool) {
    const std::string written = table_source(
        parse_table(R"(_ModuleTable_={MTversion=3,later=7,mT={a={fullName="a/1",own="x"}}})", "f"),
        false);
    EXPECT_THAT(written, HasSubstr("later=7"));
    EXPECT_THAT(written, HasSubstr("own=\"x\""));
}

TEST(Table, OneThatIsNotPlainDataIsRefused) {
    for (const auto& [source, cause] : std::initializer_list<std::pair<const char*, const char*>>{
             {"\nos.execute('true')", "file:2: attempt to index a nil value"},
             {"while true do end", "it does not end"},
             {"s='x' while true do s=s..s end", "not enough memory"},
             {"_ModuleTable_={} _ModuleTable_.mT=_ModuleTable_", "holds itself"},
             {"_ModuleTable_={MTversion=4,mT={}}", "version 4 of the module table is unknown"},
             {"", "it holds no module table"}}) {
        const std::string text = source;
        EXPECT_THAT(error_of([&] { parse_table(text, "file"); }), HasSubstr(cause));
    }
}

TEST(Index, GivesANoteOnlyWhileBothItAndItsFileAreWhole) {
    const ScratchFolder folder{"index"};
    const std::string file = folder.path() + "/1.lua";
    const std::string stored = folder.path() + "/cache/index";
    const auto note = [&] { return std::string{Index{folder.path(), stored}.slot(file).note}; };
    write_file_atomically(file, "one");
    // A file as new as the clock's tick is not noted.
    for (int tries = 0; note().empty() && tries < 100; ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds{50});
        Index index{folder.path(), stored};
        index.store(index.slot(file), "noted");
        index.save(true);
    }
    ASSERT_EQ(note(), "noted");
    const std::string whole = read_file(stored);
    for (std::size_t place = 0; place < whole.size(); place += 7) {
        std::string damaged = whole;
        ++damaged[place];
        for (const std::string& text : {damaged, whole.substr(0, place)}) {
            write_file_atomically(stored, text);
            EXPECT_EQ(note(), "") << place;
        }
    }
    write_file_atomically(stored, whole);
    ASSERT_EQ(note(), "noted");
    write_file_atomically(file, "two");
    EXPECT_EQ(note(), "");
}

}  // namespace
}  // namespace cairn::modules
