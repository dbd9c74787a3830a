// SPDX-License-Identifier: GPL-2.0-or-later
#include <fmt/core.h>
#include <rapidcheck.h>

#include "../testing.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "health/hardware/growth.hpp"
#include "health/hardware/support.hpp"
#include "health/hardware/xid.hpp"
#include "health/site/init.hpp"
#include "health/words.hpp"

namespace cairn::testing {
namespace {

using namespace health;
using hardware::CounterHistory;
using hardware::parse_xid;

TEST(Xid, IsReadWhateverFollowsIt) {
    EXPECT_TRUE(rc::check(
        [](std::uint8_t bus, std::uint16_t code, std::uint32_t seconds, const std::string& rest) {
            const std::string gpu = fmt::format("0000:{:02x}:00", bus);
            const auto xid = parse_xid(
                fmt::format("4,9,{}000000,-;NVRM: Xid (PCI:{}): {}, {}", seconds, gpu, code, rest));
            RC_ASSERT(xid && xid->gpu == gpu && xid->code == code && xid->time.count() == seconds);
        }));
}

TEST(Xid, IsNotReadFromAnothersText) {
    const std::string forged = "NVRM: Xid (PCI:0000:3b:00): 79, x";
    EXPECT_TRUE(rc::check([&](const std::string& before, std::uint8_t facility) {
        RC_ASSERT(!parse_xid("6,9,1,-;x" + before + forged));
        RC_ASSERT(!parse_xid(fmt::format("{},9,1,-;{}", 8 + facility, forged)));
    }));
    // A program's name has 15 characters, and starts the line of its crash.
    EXPECT_FALSE(parse_xid("6,9,1,-;NVRM: Xid (): 7[9]: segfault at 0"));
    const std::string whole = "4,9,1,-;" + forged;
    for (std::size_t size = 0; size <= whole.find("79"); ++size) {
        EXPECT_FALSE(parse_xid(whole.substr(0, size))) << size;
    }
}

TEST(Attributes, AFigureThatNoIntegerHoldsIsNotRead) {
    const ScratchFolder scratch{"figure"};
    const auto read = [path = scratch.path() + "/uptime"](std::string_view text) {
        write_file_atomically(path, text);
        return hardware::read_figure(path);
    };
    EXPECT_EQ(read("7200.5 1.0\n"), 7200.5);
    for (const char* const text : {"4e54 1", "inf", "nan", "-1"}) {
        EXPECT_EQ(read(text), std::nullopt) << text;
    }
}

TEST(CounterHistory, CountsTheRisesInItsWindow) {
    EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::uint8_t, std::uint8_t>>& steps) {
        constexpr std::uint64_t window = 600;
        constexpr std::uint64_t slot = 10;
        CounterHistory history;
        std::vector<std::pair<std::uint64_t, std::uint64_t>> rises;
        std::uint64_t now = 0;
        std::uint64_t value = 0;
        const auto within = [&](std::uint64_t time) {
            std::uint64_t sum = 0;
            for (const auto& [at, rise] : rises) {
                sum += now - at < time ? rise : 0;
            }
            return sum;
        };
        for (const auto& [pause, rise] : steps) {
            rises.emplace_back(now += pause, rise);
            const std::uint64_t growth = history.advance(value += rise, now, window);
            RC_ASSERT(within(window - slot) <= growth && growth <= within(window));
        }
        RC_ASSERT(history.advance(value, now + window, window) == 0U);
    }));
}

TEST(CounterHistory, SharesARiseAmongTheWindowsOfALongPause) {
    EXPECT_EQ(CounterHistory{}.advance(1001, 36000, 3600), 101U);
    EXPECT_EQ(CounterHistory{}.advance(UINT64_MAX, 0, 1), UINT64_MAX);
}

TEST(InitialConfig, QuotesAnyWord) {
    const auto word = rc::gen::container<std::string>(
        rc::gen::elementOf(std::string{"a/ \t'\"\\$`#|;&*{,}~()!=\xe2\x80\x9c"}));
    EXPECT_TRUE(rc::check([&] {
        const Words words{"check_file_test", *word, *word};
        const std::string written = quote_for_config(words).value_or("");
        std::string line;
        for (std::size_t at = 0; at < written.size(); ++at) {
            at += written[at] == '\\' ? 1 : 0;
            line += written.at(at);
        }
        RC_ASSERT(split_command(line, {}) == words);
    }));
    EXPECT_FALSE(quote_for_config({"a\nb"}));
    EXPECT_FALSE(quote_for_config({"a\rb"}));
}

}  // namespace
}  // namespace cairn::testing
