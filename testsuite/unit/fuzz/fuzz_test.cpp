// SPDX-License-Identifier: GPL-2.0-or-later
#include "../../fuzz/targets.hpp"
#include "../testing.hpp"
#include "common/file.hpp"
#include "common/paths.hpp"

namespace cairn::testing {
namespace {

TEST(Fuzz, EachSeedIsTaken) {
    for (const auto& [name, target] : fuzz_targets()) {
        EXPECT_EQ(error_of([&, read = target.read, seed = target.seed] { read(seed); }),
                  "(nothing was thrown)")
            << name;
    }
}

/// testsuite/fuzz/found/TARGET.WHAT once made that parser fail.
TEST(Fuzz, WhatItFoundIsReadOrRefused) {
    const char* const top = std::getenv("srcdir");
    ASSERT_NE(top, nullptr) << "srcdir must name the top of the source";
    const std::string folder = path_in(top, "testsuite/fuzz/found");
    const auto names = list_folder(folder);
    ASSERT_FALSE(names.empty());
    for (const std::string& name : names) {
        const std::string input = read_file(path_in(folder, name));
        const auto read = fuzz_targets().at(name.substr(0, name.find('.'))).read;
        EXPECT_NO_THROW(error_of([&] { read(input); })) << name;
    }
}

}  // namespace
}  // namespace cairn::testing
