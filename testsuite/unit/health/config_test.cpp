// SPDX-License-Identifier: GPL-2.0-or-later
#include <fmt/core.h>
#include <rapidcheck.h>

#include "../testing.hpp"
#include "common/text.hpp"
#include "health/mask.hpp"
#include "health/mask_cost.hpp"
#include "health/plan.hpp"
#include "health/words.hpp"

namespace cairn::testing {
namespace {

using namespace health;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Plan nhc(std::string_view text) {
    return read_nhc_conf(text, "f", {"n07.example.org", "nid00007"},
                         {.scope = {{{"INCDIR", "/nonexistent"}}}});
}

Plan xml(std::string_view text) {
    return read_cluster_checker(text, "f");
}

std::string steps_of(const Plan& plan) {
    std::vector<std::string> items;
    for (const Remark& fault : plan.faults) {
        items.push_back(fault.describe());
    }
    for (const Step& step : plan.steps) {
        if (!step.is_setting) {
            items.push_back(fmt::format("{}:{}", step.name, step.where.line));
        }
    }
    return join(items, " ");
}

TEST(Mask, MatchesInEveryForm) {
    const std::vector<std::tuple<const char*, const char*, bool>> cases{
        {"gpu*", "gpu1", true},
        {"gpu", "gpu1", false},
        {"!gpu*", "cpu1", true},
        {"@(a|b)1", "b1", true},
        {"/pu[0-9]+$/", "gpu12", true},
        {"!/^gpu/", "gpu1", false},
        {"{n[01-20].ib,login}", "n20.ib", true},
        {"{n[01-20].ib,login}", "n21.ib", false},
        {"{n[01-20].ib, login}", "login", true},
        {"{n[20-01]}", "n05", true},
        {"{n[1-10]}", "n01", true},
        {"{n[1-10]}", "n1", false},
        {"{n[01-03,07]}", "n07", true},
        {"{cluster-n[01-99]}", "cluster-nfs", false},
        {"!{a,b}", "c", true}};
    for (const auto& [mask, name, expected] : cases) {
        EXPECT_EQ(Mask::for_hosts(mask).matches(name), expected) << mask << " on " << name;
    }
}

TEST(Mask, RefusesWhatCouldNeverMatch) {
    for (const char* mask : {"", "!", "/(/", "/^n", "{n[1-2]", "{n[1-]}", "{n[1][2]}", "{a,,b}",
                             "{n]}", "{n[1}", "a,b", "a b", "n[1", "@group@"}) {
        EXPECT_THAT(error_of<UsageError>([&] { Mask::for_hosts(mask); }), HasSubstr("bad mask"))
            << mask;
    }
}

TEST(Mask, AnIntricateOneMatchesOrIsRefusedInTime) {
    for (const char* mask : {R"(/\bn[0-9]{1,40}$/)", R"(/n(0)\1/)", "@(n|m)+([0-9])"}) {
        EXPECT_TRUE(Mask::for_hosts(mask).matches("n001")) << mask;
        EXPECT_FALSE(Mask::for_hosts(mask).matches("login")) << mask;
    }
    for (const char* mask : {"/K?+++++++++++++/", "+(n|n)x", "*(*(*))x"}) {
        EXPECT_THAT(error_of<UsageError>(
                        [&] { std::ignore = Mask::for_hosts(mask).matches(std::string(60, 'n')); }),
                    HasSubstr("more than 250 ms"))
            << mask;
    }
}

TEST(Mask, ATrialThatDiesOfAnotherCauseSaysSo) {
    EXPECT_EQ(error_of<UsageError>([] { within_budget([] { return ::raise(SIGKILL) == 0; }); }),
              "it could not be tried: killed by signal 9");
}

TEST(Mask, HoldsExactlyTheNumbersOfARange) {
    EXPECT_TRUE(rc::check([](std::uint8_t one, std::uint8_t other, std::uint8_t number) {
        const Mask mask{fmt::format("{{x,n[{:03}-{:03}]}}", one, other)};
        RC_ASSERT(mask.matches(fmt::format("n{:03}", number)) ==
                  (number >= std::min(one, other) && number <= std::max(one, other)));
    }));
}

TEST(Words, SplitAsInBash) {
    const Variables variables{{"A", "x y"}, {"E", ""}};
    EXPECT_THAT(split_command(R"(c $A "$A" ${A}z $E "" '$A'b a\ b "\"\n" "/r($|,)$/" a#b * # no)",
                              variables),
                ElementsAre("c", "x", "y", "x y", "x", "yz", "", "$Ab", "a b", "\"\\n", "/r($|,)$/",
                            "a#b", "*"));
    EXPECT_THAT(split_command("export B=$A", variables), ElementsAre("export", "B=x y"));
    for (const char* text :
         {"a; b", "a | b", "a >b", "`a`", "\"$(a)\"", "$((1))", "${A:-b}", "$1", "a{b,c}", "~"}) {
        EXPECT_THAT(error_of([&] { split_command(text, variables); }), HasSubstr("shell syntax"))
            << text;
    }
    EXPECT_THAT(error_of([] { split_command("a 'b", {}); }), HasSubstr("not closed"));
    EXPECT_THAT(error_of([] { split_command("a $B", {}); }), HasSubstr("B is not set"));
    EXPECT_THAT(error_of([] { split_command("a \u201cb\u201d", {}); }), HasSubstr("typographic"));
}

TEST(Words, ReadBackAnyQuotedText) {
    EXPECT_TRUE(rc::check([](const std::string& one, const std::string& other) {
        RC_ASSERT(split_command(shell_quote(one) + " " + shell_quote(other), {}) ==
                  (std::vector{one, other}));
    }));
}

TEST(NhcConf, KeepsTheLinesForThisNodeUnderAnyOfItsNames) {
    const Plan plan =
        nhc("n07 || clean_ipc\n*.org || clean_ipc\nnid* || clean_ipc\n!n07 || clean_ipc\n"
            "gpu* || T=x\ngpu* || check_fs_mount -t $T -f /\n"
            "* || HOSTNAME=$HOSTNAME_S\n*.org || clean_ipc\n* ||\n* || # later\n");
    EXPECT_EQ(steps_of(plan), "clean_ipc:1 clean_ipc:2 clean_ipc:3");
    EXPECT_EQ(plan.total, 6U);
}

TEST(NhcConf, TakesSettings) {
    const Plan plan =
        nhc("* || export TIMEOUT=15 NHC_RM=slurm\ngpu* || TIMEOUT=9\n* || MARK_OFFLINE=0\n"
            "* || MAX_SYS_UID=499 NHC_AUTH_USERS=\"root ops\"\n* || DEBUG=1\n* || DETACHED_MODE=0");
    EXPECT_EQ(steps_of(plan), "");
    EXPECT_EQ(plan.timeout, 15s);
    EXPECT_FALSE(plan.settings.is_on("MARK_OFFLINE", true));
    EXPECT_EQ(plan.settings.variable("NHC_AUTH_USERS"), "root ops");
    EXPECT_FALSE(plan.shell);
}

TEST(NhcConf, NamesAShellLineAfterItsCheck) {
    const Plan plan =
        nhc("* || if [ -n \"${A+x}\" ]; then check_hw_eth $A; fi\n* || test -d /\n"
            "* || export B=$(echo 1)\n* || check_ps_loadavg $((B * 2))\n* || A=1 clean_ipc\n"
            "* || ping -c1 localhost\n* || echo 'check_nothing' # check_nothing\n");
    EXPECT_EQ(steps_of(plan),
              "check_hw_eth:1 shell:2 check_ps_loadavg:4 clean_ipc:5 shell:6 shell:7");
}

TEST(NhcConf, RefusesEachLineThatWouldPassSilently) {
    const std::vector<std::pair<const char*, const char*>> cases{
        {"clean_ipc", "MASK || CHECK"},
        {"|| clean_ipc", "bad mask"},
        {"other || Clean_IPC", "did you mean \"clean_ipc\"?"},
        {"* || if true; then clean_ipc", "syntax error"},
        {"* || if true; then check_hw_etj a; fi", "did you mean \"check_hw_eth\"?"},
        {"* || true && check_site_thing", "no *.nhc script defines it"},
        {"* || NEEDS=home clean_ipc", "no earlier line"},
        {"* || LABEL=home", "must be followed by a check"},
        {"* || TIMEOUT=soon", "not a whole number"},
        {"* || NHC_RM=pbs", "only slurm"},
        {"# note \\\n* || clean_ipc", "hides the check"},
        {"* || clean_ipc --all-user", "did you mean \"--all-users\"?"},
        {"* || clean_ipc --sem-arrays -1", "not a count"},
        {"* || process_check sshd", "unexpected argument"},
        {"* || check_file_test /tmp", "needs a test"},
        {"* || check_fs_mount_rw -t nfs", "-f PATH"},
        {"* || check_fs_mount_rw -f", "-f needs a value"}};
    for (const auto& [line, cause] : cases) {
        const std::string result = steps_of(nhc(std::string{"\n"} + line));
        EXPECT_THAT(result, HasSubstr("f:2: ")) << line;
        EXPECT_THAT(result, HasSubstr(cause));
    }
    std::string doubling = "* || A=x\n";
    for (int line = 0; line < 40; ++line) {
        doubling += "* || A=$A$A\n";
    }
    EXPECT_THAT(steps_of(nhc(doubling)), HasSubstr("grows past"));
}

TEST(NhcConf, StripsOneLevelOfBackslashes) {
    EXPECT_EQ(steps_of(nhc(R"(/^n0\\.$/ || clean_ipc)")), "");
    EXPECT_EQ(steps_of(nhc(R"(/^n0\.$/ || clean_ipc)")), "clean_ipc:1");
}

TEST(NhcConf, IsTheSameHoweverItWasSaved) {
    EXPECT_TRUE(rc::check([] {
        const auto space = rc::gen::element<std::string>("", " ", "\t ");
        const std::string end = *rc::gen::element<std::string>("\n", "\r\n", "\r");
        const std::string text = *rc::gen::element<std::string>("", "\xEF\xBB\xBF") + *space +
                                 "# c" + end + *space + "*" + *space + "||" + *space +
                                 "check_fs_mount \\" + *space + end + *space + "-f /" + *space +
                                 end + *space + end + "n*||clean_ipc" +
                                 *rc::gen::element<std::string>("", end, " # why");
        RC_ASSERT(steps_of(nhc(text)) == "check_fs_mount:2 clean_ipc:5");
    }));
}

TEST(NhcConf, GivesAFaultAndNoCrashForAnyText) {
    EXPECT_TRUE(rc::check([] {
        std::string text;
        for (const auto& piece :
             *rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
                 "*", "||", " ", "\n", "\\", "$", "${", "}", "{", "[", "]", "'", "\"", "-", "-f",
                 "/", "=", "A", "#", "!", "\n* || check_fs_mount ", "\n* || export "))) {
            text += piece;
        }
        for (const Remark& fault : nhc(text).faults) {
            RC_ASSERT(fault.where.line > 0 && !fault.text.empty());
        }
    }));
}

TEST(ClusterChecker, RunsTheUsualModulesUnlessExcluded) {
    EXPECT_EQ(steps_of(xml("<cluster/>")), "process_check:1 clean_ipc:1");
    const Plan plan = xml(R"(
        <?xml version="1.0"?>
        <Cluster><nodefile>nodes</nodefile>
        <exclude_module> process_check </exclude_module><exclude_module>disk_bandwidth</exclude_module>
        <include_module>clean_ipc</include_module>
        <test><disk_bandwidth><options>-i0</options></disk_bandwidth>
        <clean_ipc><sem_arrays> 1 </sem_arrays><all_users/></clean_ipc>
        <check_file_test><options>-d
           /tmp</options></check_file_test></test></Cluster>)");
    EXPECT_EQ(steps_of(plan), "clean_ipc:7 check_file_test:8");
    EXPECT_THAT(plan.notes.at(0).describe(), HasSubstr("f:3: <nodefile> has no effect"));
}

TEST(ClusterChecker, RefusesByLineWhatItWouldNotRun) {
    const std::vector<std::pair<const char*, const char*>> cases{
        {"<include_module>dgemm</include_module>", "unknown check \"dgemm\""},
        {"<test><imb_pingpong_intel_mpi><a><b/></a></imb_pingpong_intel_mpi></test>",
         "no such setting"},
        {"<exclude_module>clean_ip</exclude_module>", "did you mean"},
        {"<tests/>", "did you mean \"test\"?"},
        {"<test>clean_ipc</test>", "only elements"},
        {"<test><clean_ipc><sem_array>1</sem_array></clean_ipc></test>", "unknown option"},
        {"<test><clean_ipc><sem_arrays>one</sem_arrays></clean_ipc></test>", "not a count"},
        {"<test><clean_ipc>1</clean_ipc></test>", "only elements"},
        {"<test></tset>", "bad XML"}};
    for (const auto& [line, cause] : cases) {
        const Plan plan = xml(fmt::format("<cluster>\n{}</cluster>", line));
        ASSERT_THAT(plan.faults, ::testing::Not(IsEmpty())) << line;
        EXPECT_EQ(plan.faults[0].where.line, 2) << line;
        EXPECT_THAT(plan.faults[0].text, HasSubstr(cause));
    }
    EXPECT_THAT(steps_of(xml("<other/>")), HasSubstr("not <cluster>"));
    EXPECT_THAT(steps_of(xml("<!DOCTYPE cluster [<!ENTITY e 'x'>]><cluster>&e;</cluster>")),
                HasSubstr("DOCTYPE"));
    std::string deep;
    for (int level = 0; level < 10000; ++level) {
        deep += "<a>";
    }
    EXPECT_THAT(steps_of(xml(deep)), HasSubstr("bad XML"));
}

}  // namespace
}  // namespace cairn::testing
