// SPDX-License-Identifier: GPL-2.0-or-later
// The formats of --modules and of usage records, and the settings of both.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "../testing.hpp"
#include "common/file.hpp"
#include "modules/job/loader.hpp"
#include "modules/usage/entry.hpp"
#include "modules/usage/settings.hpp"

namespace cairn::modules {
namespace {

using cairn::testing::error_of;
using ::testing::HasSubstr;

SiteSettings settings_of(const std::string& lines) {
    return site_settings(Config::parse("[modules]\n" + lines, "cairn.conf"));
}

RC_GTEST_PROP(UsageEntry, AnyTextComesBackFromBehindAnyPrefix,
              (const std::string& prefix, const std::string& user, const std::string& name,
               bool direct)) {
    UsageEntry entry{.time = *rc::gen::arbitrary<std::uint32_t>(), .occasion = Occasion::logout};
    entry.user = user;
    entry.use = {name, name + " cairn-usage/1 time=1\n", direct};
    const std::string line = format_entry(entry);
    RC_ASSERT(line.find('\n') == std::string::npos);
    const UsageEntry read = parse_entry(prefix + line + " later=1\r").value();
    RC_ASSERT(read.user == user && read.use.file == entry.use.file);
    RC_ASSERT(format_entry(read) == line);
}

TEST(UsageEntry, OneThatIsCutShortNeverCounts) {
    const std::string line = format_entry({.time = 5, .use = Use{"gcc/12", "/m/gcc/12.lua", true}});
    for (std::size_t size = line.find('=') + 1; size < line.size(); ++size) {
        EXPECT_THROW(parse_entry(line.substr(0, size)), Error) << size;
        EXPECT_EQ(parse_entry(line.substr(0, size) + line).value().time, 5);
    }
}

RC_GTEST_PROP(JobRequest, IsRefusedOrComesBackWithoutAnOption, ()) {
    const auto text = *rc::gen::container<std::string>(
        rc::gen::weightedElement<char>({{40, 'a'}, {9, ','}, {3, ' '}, {1, '@'}, {1, '-'}}));
    JobRequest request;
    try {
        request = JobRequest::parse(text);
    } catch (const UsageError&) {
        RC_ASSERT(text.find_first_of("@-") != text.npos || text.find('a') == text.npos);
        return;
    }
    RC_ASSERT(JobRequest::parse(request.text()) == request);
    for (const auto& command : request.commands()) {
        for (const auto& word : command) {
            RC_ASSERT(!word.empty() && !word.starts_with('-'));
        }
    }
}

TEST(JobRequest, HasALimit) {
    EXPECT_EQ(JobRequest::parse(std::string(longest_request, 'a')).names.size(), 1U);
    EXPECT_THAT(error_of([] { JobRequest::parse(std::string(longest_request + 1, 'a')); }),
                HasSubstr("longer than 8192 bytes"));
}

RC_GTEST_PROP(VariableChanges, ComeBack, (std::string value)) {
    std::erase(value, '\0');
    const VariableChanges changes{{"A", value}, {"B", std::nullopt}, {"C", ""}};
    const std::string records = encode_changes(changes);
    RC_ASSERT(decode_changes(records) == changes);
    RC_ASSERT_THROWS_AS(decode_changes(records + "D=cut"), Error);
}

TEST(SiteSettings, SyslogIsTheDefaultUnlessThereIsASpool) {
    EXPECT_TRUE(site_settings(Config::parse("", "cairn.conf")).occasions.empty());
    EXPECT_EQ(settings_of("").syslog_socket, "/dev/log");
    EXPECT_EQ(settings_of("spool = /s").syslog_socket, std::nullopt);
    EXPECT_EQ(settings_of("spool = /s\nsyslog = yes").syslog_socket, "/dev/log");
    EXPECT_EQ(settings_of("record = JOB, load").occasions,
              (std::set{Occasion::load, Occasion::job}));
    EXPECT_THAT(error_of([] { settings_of("record = job, logoff"); }),
                HasSubstr("cairn.conf:2: record: \"logoff\" is not"));
}

TEST(SiteSettings, ComeFromTheInstalledPlaceIfSlurmsCacheHasNoFile) {
    const ScratchFolder folder{"cairn-test"};
    ::unsetenv("CAIRN_CONF");
    ::setenv("SLURM_CONF", (folder.path() + "/cache/slurm.conf").c_str(), 1);
    auto candidates = config_candidates();
    ASSERT_EQ(candidates.size(), 2U);
    EXPECT_EQ(candidates.front(), folder.path() + "/cache/cairn.conf");
    candidates.back() = folder.path() + "/cairn.conf";
    write_file_atomically(candidates.back(), "[modules]\nspool = /s\n");
    EXPECT_EQ(read_site_settings(candidates).spool, "/s");
}

}  // namespace
}  // namespace cairn::modules
