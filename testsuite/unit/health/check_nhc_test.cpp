// SPDX-License-Identifier: GPL-2.0-or-later
// What testsuite/commands/check_nhc.cases cannot show: the readers of values, and what a verdict
// holds besides its status and message.
#include <fcntl.h>
#include <fmt/core.h>
#include <rapidcheck.h>
#include <sys/stat.h>

#include "../testing.hpp"
#include "common/file.hpp"
#include "common/text.hpp"
#include "health/checks/checks.hpp"
#include "health/checks/lines.hpp"
#include "health/checks/process_table.hpp"
#include "health/checks/values.hpp"
#include "health/node.hpp"
#include "health/registry.hpp"

namespace cairn::testing {
namespace {

using namespace health;
using namespace health::checks;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(NhcValues, SizesAndCountsAreScaledExactlyOrRefusedAsTooLarge) {
    EXPECT_TRUE(rc::check([](std::uint16_t number, bool upper, bool with_b) {
        const auto power = *rc::gen::inRange<std::size_t>(0, 6);
        const std::string text = fmt::format("{}{}", number, (upper ? "KMGTPE" : "kmgtpe")[power]);
        long double size = number;
        long double count = size * 1000;
        for (std::size_t step = 0; step < power; ++step) {
            size *= 1024;
            count *= 1000;
        }
        const auto gives = [](AmountReader read, const std::string& given, long double wanted) {
            return wanted > largest_value ? error_of([&] { read(given); }).ends_with("is too large")
                                          : read(given) == static_cast<std::uint64_t>(wanted);
        };
        RC_ASSERT(gives(read_size, text + (with_b ? "B" : ""), size));
        RC_ASSERT(gives(read_count, text, count));
    }));
    EXPECT_EQ(read_size(" 1.5gb "), 1572864U);
    EXPECT_EQ(read_size("100"), 100U);
    EXPECT_EQ(read_count("2.05k"), 2050U);
}

TEST(NhcValues, ATimeIsTheSameInEveryForm) {
    EXPECT_TRUE(rc::check([](std::uint32_t seconds) {
        for (const std::string& text : {fmt::format("{}", seconds), fmt::format("{}s", seconds),
                                        fmt::format("{}m{:02}s", seconds / 60, seconds % 60),
                                        fmt::format("{}M{}", seconds / 60, seconds % 60)}) {
            RC_ASSERT(read_time(text) == seconds);
        }
        RC_ASSERT(read_time(fmt::format("{}m", seconds)) == std::uint64_t{seconds} * 60);
        RC_ASSERT(read_shell_number(fmt::format("{:#x}", seconds)) == seconds);
        RC_ASSERT(read_shell_number(fmt::format("{:#o}", seconds)) == seconds);
    }));
}

TEST(NhcValues, AnythingElseIsRefusedByName) {
    for (const AmountReader read : {read_size, read_count, read_time}) {
        for (const char* text : {"", "k", "m", "s", "-1", "1.", ".5", "1.2.3", "1 k", "1kk", "1ms",
                                 "5%", "1e3", "0x10", "99999999999999999999"}) {
            EXPECT_THAT(error_of<UsageError>([&] { read(text); }), HasSubstr(quote(text)));
        }
        EXPECT_TRUE(rc::check([&] {
            const auto text =
                *rc::gen::container<std::string>(rc::gen::elementOf(std::string{"0199.kmEsb -"}));
            std::uint64_t value = 0;
            error_of<UsageError>([&] { value = read(text); });
            RC_ASSERT(value <= largest_value);
        }));
    }
}

TEST(NhcLines, AreTheSameHoweverTheTextIsCut) {
    EXPECT_TRUE(rc::check([] {
        const auto pieces =
            *rc::gen::container<Words>(rc::gen::element<std::string>("", "a", "b\n", "\n\nc"));
        Words lines;
        LineSplitter splitter{[&](const std::string& line) { lines.push_back(line); }};
        for (const std::string& piece : pieces) {
            splitter.feed(piece);
        }
        splitter.feed("end");
        splitter.finish();
        RC_ASSERT(join(lines, "\n") == join(pieces, "") + "end");
    }));
}

struct NhcChecks : ::testing::Test {
    void put(const std::string& file, std::string_view text) const {
        const std::string path = scratch.path() + "/" + file;
        ::mkdir(parent_folder(path).c_str(), 0700);
        write_file_atomically(path, text);
    }

    ScratchFolder scratch{"nhc"};
    Node node{{.proc = scratch.path()}, Deadline{30s}};
};

TEST_F(NhcChecks, CommandOutputFillsTheArrayThatIsAskedFor) {
    const Verdict verdict =
        make_check("check_cmd_output", {"-O", "LINES", "printf", "a b\\n\\nc"})(node);
    EXPECT_EQ(verdict.array_name, "LINES");
    EXPECT_THAT(verdict.array, ElementsAre("a b", "c"));
    node.variables["NVIDIA_SMI_HEALTHMON"] = "echo GPU 0";
    EXPECT_THAT(make_check("check_nvsmi_healthmon", {})(node).array, ElementsAre("GPU 0"));
    EXPECT_THAT(error_of([] {
                    make_check("check_cmd_output", {"-O", "a;b", "true"});
                }),
                HasSubstr("not the name of a variable"));
}

TEST_F(NhcChecks, TheCodeIsTheNumberOfOffendersWithA) {
    for (const int pid : {7, 8, 9}) {
        put(fmt::format("{}/stat", pid), "7 (x) R 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 55 4096 1\n");
    }
    EXPECT_EQ(make_check("check_ps_mem", {"-A", "-a", "4"})(node).code, 3);
    EXPECT_EQ(make_check("check_ps_mem", {"-A", "4"})(node).code, 1);
    put("net/udp", "0: 0:35 0:0 07 0 0 0 0 0 11\n1: 0:36 0:0 07 0 0 0 0 0 12\n");
    EXPECT_EQ(make_check("check_net_socket", {"-!", "-a", "-p", "udp"})(node).code, 2);
}

TEST_F(NhcChecks, AStatusThatEndsEarlyHasNoRealUser) {
    const UniqueFd proc = open_file(scratch.path(), O_RDONLY | O_DIRECTORY);
    const ListedProcess process{proc.get(), 7};
    put("7/status", "Name:\tsleep\nUid:\t500\t0\t0\t0\n");
    EXPECT_EQ(process.real_user(), 500U);
    for (const char* text : {"", "Name:\tsleep\n", "Name:\tsleep\nUid:", "Name:\tsleep\nUid:\t"}) {
        put("7/status", text);
        EXPECT_EQ(process.real_user(), std::nullopt) << text;
    }
}

TEST_F(NhcChecks, HardwareVariablesAreSet) {
    put("cpuinfo", "processor : 0\nphysical id : 3\nsiblings : 8\ncpu cores : 4\n");
    put("meminfo", "MemTotal: 900 kB\nMemFree: 5 kB\nCached: 2 kB\nSwapTotal: 60 kB\n");
    set_hardware_variables(node);
    Words values;
    for (const char* name :
         {"SOCKETS", "CORES", "THREADS", "RAM_TOTAL", "RAM_FREE", "SWAP_TOTAL", "SWAP_FREE"}) {
        values.push_back(node.variable(std::string{"HW_"} + name));
    }
    EXPECT_EQ(join(values, " "), "1 4 8 900 7 60 0");
}

TEST_F(NhcChecks, SystemUsersFollowTheVariables) {
    put("login.defs", "#SYS_UID_MAX 1\nUID_MIN 1000\nSYS_UID_MAX\t499\n");
    node.variables["LOGIN_DEFS_SRC"] = scratch.path() + "/login.defs";
    EXPECT_EQ(node.highest_system_id(), 499U);
    EXPECT_FALSE(node.is_system_user(500));
    node.variables["NHC_AUTH_USERS"] = "500";
    EXPECT_TRUE(node.is_system_user(500));
    node.variables["MAX_SYS_UID"] = "9";
    EXPECT_FALSE(node.is_system_user(10));
}

}  // namespace
}  // namespace cairn::testing
