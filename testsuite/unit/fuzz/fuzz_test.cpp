// SPDX-License-Identifier: GPL-2.0-or-later
#include "../../fuzz/targets.hpp"
#include "../chooser.hpp"
#include "../testing.hpp"

namespace cairn::testing {
namespace {

TEST(Fuzz, EachSeedIsTaken) {
    for (const auto& [name, target] : fuzz_targets()) {
        EXPECT_EQ(error_of([&, read = target.read, seed = target.seed] { read(seed); }),
                  "(nothing was thrown)")
            << name;
    }
}

TEST(Fuzz, WhatOnceFailedIsReadOrRefused) {
    const std::vector<std::pair<std::string, std::string>> inputs{
        // To bash, a vertical tab does not end a word.
        {"nhc-conf", "* || process_check\vx\n"},
        {"mask", "/K?" + std::string(13, '+') + "/"},
        {"mask", "/7" + std::string(40, '+') + "/"},
    };
    for (const auto& entry : inputs) {
        EXPECT_NO_THROW(error_of([&] { fuzz_targets().at(entry.first).read(entry.second); }))
            << entry.second;
    }
}

TEST(Fuzz, ADamagedSeedIsReadOrRefused) {
    Chooser chooser{1};
    for (const auto& entry : fuzz_targets()) {
        for (int round = 0; round < 40; ++round) {
            std::string input = entry.second.seed;
            input.replace(
                chooser.below(input.size() + 1), chooser.below(4),
                chooser.text_of({"\n", " ", "\"", "-1", "99999999999999999999", "[", "\xFF"}, 2));
            EXPECT_NO_THROW(error_of([&] { entry.second.read(input); }))
                << entry.first << ": " << input;
        }
    }
}

}  // namespace
}  // namespace cairn::testing
