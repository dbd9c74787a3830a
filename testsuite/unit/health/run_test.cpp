// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <fmt/core.h>
#include <rapidcheck.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "../testing.hpp"
#include "common/file.hpp"
#include "health/engine.hpp"
#include "health/job_output.hpp"
#include "health/job_report.hpp"
#include "health/response/drain.hpp"
#include "health/response/memory.hpp"
#include "health/words.hpp"

namespace cairn::testing {
namespace {

namespace fs = std::filesystem;
using namespace health;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string show(const Verdict& verdict) {
    return fmt::format("{} {}", name_of(verdict.status), verdict.message);
}

/// The steps are named c0, c1...
std::vector<std::string> run(std::vector<Step> steps, std::chrono::milliseconds timeout,
                             const RunOptions& options = {}) {
    for (std::size_t at = 0; at < steps.size(); ++at) {
        steps[at].name = fmt::format("c{}", at);
        steps[at].where = {"f", 7};
    }
    const Report report = run_plan({.steps = steps, .timeout = timeout}, {}, options);
    std::vector<std::string> lines{report.healthy() ? "healthy" : "not healthy"};
    for (const Result& result : report.results) {
        lines.push_back(show(result.verdict));
    }
    return lines;
}

const Step passes{.check = [](Node&) { return Verdict{Status::passed, "fine"}; }};
const Step fails{.check = [](Node&) { return Verdict{Status::failed, "bad"}; }};
const Step hangs{.check = [](Node&) { return Verdict{static_cast<Status>(::pause())}; }};

Step needing(const std::string& name, Step step = passes) {
    step.needs = {name};
    return step;
}

TEST(Engine, TakesNoErrorCrashOrHangForAPassAndGoesOn) {
    const Step throws{.check = [](Node&) -> Verdict { throw Error{"no data"}; }};
    const Step crashes{
        .check = [](Node&) { return Verdict{static_cast<Status>(::raise(SIGKILL))}; }};
    EXPECT_THAT(run({passes}, 30s), ElementsAre("healthy", "passed fine"));
    EXPECT_THAT(run({throws, passes}, 30s),
                ElementsAre("not healthy", "unknown no data", "passed fine"));
    EXPECT_THAT(run({crashes, passes}, 30s),
                ElementsAre("not healthy", "unknown crashed: killed by signal 9", "passed fine"));
    const std::string stuck = "failed stuck at the deadline of 3 s, on line 7 of f";
    EXPECT_THAT(run({hangs, needing("c0"), hangs, passes}, 3s),
                ElementsAre("not healthy", stuck, "skipped not run, because c0 on line 7 failed",
                            stuck, "passed fine"));
    EXPECT_EQ(error_of<UsageError>([] {
                  run_plan({.faults = {{{"f", 2}, "bad"}}}, {});
              }),
              "f:2: bad");
}

TEST(Engine, SkipsWhatDependsOnAFailureUnlessToldNotTo) {
    const std::vector steps{fails, needing("c0"), needing("c1"), passes, needing("c3")};
    EXPECT_THAT(run(steps, 30s), ElementsAre("not healthy", "failed bad",
                                             "skipped not run, because c0 on line 7 failed",
                                             "skipped not run, because c1 on line 7 did not pass",
                                             "passed fine", "passed fine"));
    EXPECT_THAT(run(steps, 30s, {.honour_dependencies = false}).at(3), "passed fine");
    EXPECT_THAT(run(steps, 30s, {.stop_at_failure = true}).at(4), StartsWith("skipped"));
}

TEST(Engine, RunsADependentCheckOnceASlowOneHasPassed) {
    const Step slow{.check = [](Node&) {
        std::this_thread::sleep_for(1500ms);
        return Verdict{Status::passed, "late"};
    }};
    EXPECT_THAT(run({slow, needing("c0"), passes}, 30s),
                ElementsAre("healthy", "passed late", "passed fine", "passed fine"));
}

/// A node whose /proc is a folder of plain files.
class Checks : public ::testing::Test {
  protected:
    Checks() {
        surroundings.proc = scratch.path();
        put("sysvipc/sem", "key semid perms nsems uid gid cuid cgid otime ctime\n");
        put("sysvipc/shm", "key shmid perms cuid ctime\n");
        put("sysvipc/msg", "key msqid perms cuid ctime\n");
    }

    void put(const std::string& name, const std::string& text) {
        const std::string path = scratch.path() + "/" + name;
        fs::create_directories(parent_folder(path));
        write_all(open_file(path, O_WRONLY | O_CREAT | O_APPEND, 0644).get(), text, path);
    }

    std::string check(const std::string& line) {
        const auto words = split_command(line, {{"D", scratch.path()}});
        Node node{surroundings, Deadline{30s}};
        node.variables["MAX_SYS_UID"] = "999";
        return show(make_check(words.front(), {words.begin() + 1, words.end()})(node));
    }

    ScratchFolder scratch{"health"};
    Surroundings surroundings;
};

TEST_F(Checks, CleanIpcBlamesOnlyWhatNoJobOrSystemUserOwns) {
    // The creator counts: user 54321 has given this array to root.
    put("sysvipc/sem", "0 5 600 1 0 0 54321 0 0 1000\n0 6 600 1 0 0 0 0 0 1000\n");
    put("sysvipc/shm", "0 7 1600 54321 1000\n");
    EXPECT_EQ(check("clean_ipc"), "failed 1 leftover semaphore array (id 5 of uid 54321)");
    EXPECT_THAT(check("clean_ipc --sem-arrays 1"), StartsWith("passed"));
    EXPECT_THAT(check("clean_ipc --sem-arrays=1 --all-users"), StartsWith("failed 2 leftover"));

    Job job{.id = 9, .started = 1000};
    surroundings.jobs_of = [&](uid_t, auto) { return std::vector{job}; };
    EXPECT_THAT(check("clean_ipc"), StartsWith("passed"));
    surroundings.starting_job = 9;
    EXPECT_THAT(check("clean_ipc"), StartsWith("failed"));
    job.started = 999;
    EXPECT_THAT(check("clean_ipc"), StartsWith("passed"));
}

TEST_F(Checks, CleanIpcNamesAColumnThatIsMissing) {
    write_file_atomically(scratch.path() + "/sysvipc/sem", "perms\n600\n");
    EXPECT_EQ(error_of([&] { check("clean_ipc"); }),
              scratch.path() + "/sysvipc/sem gives no id on line 2");
}

TEST_F(Checks, CleanIpcForgivesAJobThatEndsMeanwhile) {
    put("sysvipc/msg", "0 5 600 54321 1000\n");
    surroundings.jobs_of = [&](uid_t, auto) {
        write_file_atomically(scratch.path() + "/sysvipc/msg", "key msqid perms cuid ctime\n");
        return std::vector<Job>{};
    };
    EXPECT_THAT(check("clean_ipc"), StartsWith("passed"));
}

TEST_F(Checks, ProcessCheckIsNotMisledByNames) {
    // Any session but the test's own, which is 0 where its leader is outside the PID namespace.
    const pid_t session = ::getsid(0) + 1;
    const auto add = [&](int pid, const char* name, char state, int parent, uid_t user) {
        put(fmt::format("{}/stat", pid),
            fmt::format("{} ({}) {} {} 0 {} 0 0 0 0 0 0 0 0 0 0 0 0 0 0 55 0\n", pid, name, state,
                        parent, session));
        return ::chown(fmt::format("{}/{}", scratch.path(), pid).c_str(), user, 0) == 0;
    };
    if (!add(10, "slurmstepd", 'S', 1, 0)) {
        GTEST_SKIP() << "needs root";
    }
    add(11, "task", 'R', 10, 54321);
    add(12, "daemonized", 'S', 1, 54321);
    add(20, "slurmstepd", 'S', 1, 54322);
    add(21, "a) Z 10 (\n", 'S', 20, 54322);
    add(22, "dead", 'Z', 20, 54322);
    EXPECT_EQ(check("process_check"),
              "failed 2 stray processes (\"slurmstepd\" pid 20 of uid 54322, \"a) Z 10 (\\x0a\" "
              "pid 21 of uid 54322)");
    EXPECT_THAT(check("process_check --exclude 'a*' --exclude /stepd/"), StartsWith("passed"));
}

TEST_F(Checks, FsMountTakesBothOfNhcsForms) {
    put("self/mounts", "none /dev devtmpfs rw,errors=remount-ro 0 0\nnfs:/a\\040b / nfs ro 0 0\n");
    EXPECT_THAT(check("check_fs_mount_rw /dev '/(none|udev)/' 'dev*' '*errors*'"),
                StartsWith("passed"));
    EXPECT_THAT(check("check_fs_mount_ro -s 'nfs:/a b' -tnfs -F /"), StartsWith("passed"));
    EXPECT_EQ(check("check_fs_mount_ro -f /dev -f / -f /x"),
              "failed /dev is mounted read-write, /x is not mounted");
    EXPECT_EQ(check("check_fs_mount / '' '!nfs'"), "failed / has the type \"nfs\", not \"!nfs\"");
}

TEST_F(Checks, FileTestNeedsEveryFlagOnEveryFile) {
    put("empty", "");
    put("full", "x");
    fs::create_symlink("absent", scratch.path() + "/link");
    EXPECT_THAT(check("check_file_test -f -r -O $D/empty $D/full"), StartsWith("passed"));
    EXPECT_THAT(check("check_file_test -f -s $D/full $D/empty"),
                HasSubstr("/empty is not larger than 0"));
    EXPECT_THAT(check("check_file_test -x $D/full"), StartsWith("failed"));
    EXPECT_THAT(check("check_file_test -L $D/link"), StartsWith("passed"));
    EXPECT_THAT(check("check_file_test -e $D/link"), StartsWith("failed"));
    EXPECT_THAT(check("check_file_test -! -f -s $D/empty"), StartsWith("passed"));
    EXPECT_THAT(check("check_file_test -! -f $D/full"),
                HasSubstr("is a regular file, but must not be"));
}

TEST(JobReport, SurvivesAmongOtherTextInAComment) {
    EXPECT_TRUE(
        rc::check([](const std::string& comment, const std::string& one, const std::string& other) {
            const JobReport first = make_job_report(277, "n2", 5, {one, other + "%41;[]|"});
            const JobReport second = make_job_report(277, "n1", 6, {other});
            std::string text = add_job_report(comment + "[cairn-check/1 277", second);
            text = add_job_report(add_job_report(text, make_job_report(27, "n3", 5, {"x"})), first);
            RC_ASSERT(text.starts_with(comment));
            RC_ASSERT(add_job_report(text, first) == text);
            RC_ASSERT(find_job_reports(text + first.encode(), 277) == (std::vector{first, second}));
        }));
}

TEST(JobReport, HasAStableStoredFormAndABoundedSize) {
    EXPECT_EQ(make_job_report(277, "n1", 60, {"a: x;y\n", "b: z"}).encode(),
              "[cairn-check/1 277 n1 1970-01-01T00:01:00Z 0 0;a: x%3By?;b: z]");
    std::string comment;
    for (int node = 0; node < 100; ++node) {
        comment = add_job_report(
            comment, make_job_report(1, std::to_string(node), 0, {50, std::string(9999, 'x')}));
    }
    EXPECT_LT(comment.size(), 25000U);
}

TEST(JobReport, LeavesTheSpoolAfterAMonth) {
    const ScratchFolder scratch{"health"};
    const std::string spool = scratch.path() + "/new/spool";
    const JobReport report = make_job_report(27, "n1", 0, {"a: b"});
    spool_job_report(spool, report);
    EXPECT_THAT(find_job_reports(read_spool(spool, 27), 27), ElementsAre(report));
    EXPECT_EQ(read_spool(spool, 2), "");
    fs::last_write_time(*fs::directory_iterator{spool},
                        fs::file_time_type::clock::now() - 24h * 31);
    spool_job_report(spool, make_job_report(28, "n1", 0, {"a: b"}));
    EXPECT_EQ(read_spool(spool, 27), "");
}

TEST(DrainReason, IsKnownAgain) {
    // Slurm stores reasons, so the checksum must never change.
    const std::string stored = "Job 277 FAILED clean_ipc: 1 ?? [9c6be]";
    EXPECT_EQ(drain_reason(Occasion::prolog, 277, "clean_ipc: 1 \xff\n"), stored);
    EXPECT_EQ(parse_reason("NHC:  " + stored).value().occasion, Occasion::prolog);
    EXPECT_FALSE(parse_reason(stored + " leave it"));
    EXPECT_FALSE(parse_reason(std::string{stored}.replace(26, 1, "2")));
    for (const auto occasion :
         {Occasion::prolog, Occasion::epilog, Occasion::periodic, Occasion::nhc}) {
        const ReasonParts parts = parse_reason(drain_reason(occasion, 277, "clean_ipc: x")).value();
        EXPECT_EQ(parts.occasion, occasion);
        EXPECT_EQ(parts.check, "clean_ipc");
    }
    for (const char* foreign : {"", "Job 277 FAILED twice: ask ops", "Health check", "nhc: x"}) {
        EXPECT_FALSE(parse_reason(foreign)) << foreign;
    }
}

TEST(Memory, OpensFormatVersion1AndRefusesALaterOne) {
    const Memory memory{"a\tb", {{"/f", 2}}, {{"c", 60}}, {{"mail /f", "failed c;"}}};
    const std::string text =
        "cairn-check-state 1\nreason\t\ta%09b\nclean\t/f\t2\nbraked\tc\t60\n"
        "told\tmail /f\tfailed c;\n";
    EXPECT_EQ(memory.encode(), text);
    EXPECT_EQ(Memory::decode(text + "cut sho", "s"), memory);
    EXPECT_THAT(error_of([] { Memory::decode("cairn-check-state 2\n", "s"); }),
                HasSubstr("s:1: a later version"));
    EXPECT_TRUE(rc::check([](const std::string& key, const std::string& value) {
        const Memory any{value, {{key, 1}}, {}, {{key, value}}};
        RC_ASSERT(Memory::decode(any.encode(), "s") == any);
    }));
}

/// A cluster in which other nodes run the whole of their own drain before any of a node's calls.
class RacingCluster : public Controller {
  public:
    explicit RacingCluster(std::size_t size) : reasons_(size) {}

    void fail_next_node() {
        const std::string node = std::to_string(next_++);
        drain_node(*this, node, {{"c_c", drain_reason(Occasion::periodic, 0, "c_c: x")}},
                   {{25, 1}, is_cairns_reason, {}, 0ms});
    }
    [[nodiscard]] bool all_have_failed() const { return next_ == reasons_.size(); }
    [[nodiscard]] std::size_t drained() const {
        return reasons_.size() - std::count(reasons_.begin(), reasons_.end(), "");
    }

    NodeRecord look_at(const std::string& node) override {
        return {.drained = !reason(node).empty(), .reason = reason(node)};
    }
    Census take_census() override {
        race();
        return {reasons_.size(), reasons_};
    }
    void drain(const std::string& node, const std::string& text) override {
        race();
        reason(node) = text;
    }
    void resume(const std::string& node, const NodeRecord& /*record*/) override {
        race();
        reason(node).clear();
    }

  private:
    std::string& reason(const std::string& node) { return reasons_.at(std::stoul(node)); }
    void race() {
        while (!all_have_failed() && *rc::gen::arbitrary<bool>()) {
            fail_next_node();
        }
    }

    std::vector<std::string> reasons_;
    std::size_t next_ = 0;
};

TEST(Brake, IsNeverPassedHoweverNodesRace) {
    EXPECT_TRUE(rc::check([] {
        const auto size = *rc::gen::inRange<std::size_t>(1, 40);
        RacingCluster cluster{size};
        while (!cluster.all_have_failed()) {
            cluster.fail_next_node();
        }
        RC_ASSERT(cluster.drained() >= 1U);
        RC_ASSERT(cluster.drained() <= std::max<std::size_t>(1, size / 4));
    }));
}

TEST(JobOutput, IsNamedAsSlurmNamesIt) {
    BatchJob job{.id = 12,
                 .array_id = 10,
                 .name = "%j",
                 .user_name = "u",
                 .batch_host = "n1",
                 .working_directory = "/w"};
    const auto path = [&](const char* pattern) {
        job.output_pattern = pattern;
        return output_path(job);
    };
    EXPECT_EQ(path(""), "/w/slurm-12.out");
    EXPECT_EQ(path("/o/%A.%a.%J.%n.%2t.%N.%s.%u.%x"), "/o/12.4294967294.12.0.00.n1.batch.u.%j");
    EXPECT_EQ(path("%4j%%j%99j%q%"), "/w/0012%j0000000012%q%");
    EXPECT_EQ(path("/a\\%j.%j"), "/a%j.%j");
    job.array_task = 3;
    EXPECT_EQ(path(""), "/w/slurm-10_3.out");
}

TEST(JobOutput, GetsEachReportOnce) {
    const ScratchFolder scratch{"health"};
    const std::string path = scratch.path() + "/out";
    append_as_user(path, "one\n", ::geteuid(), ::getegid(), 30s);
    restore_reports(open_file(path, O_WRONLY | O_APPEND).get(), {"one\n", "two\n"});
    EXPECT_EQ(read_file(path), "one\ntwo\n");

    const std::string pipe = scratch.path() + "/pipe";
    ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
    EXPECT_NO_THROW(append_as_user(pipe, "one\n", ::geteuid(), ::getegid(), 30s));
}

}  // namespace
}  // namespace cairn::testing
