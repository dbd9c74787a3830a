// SPDX-License-Identifier: GPL-2.0-or-later
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "../chooser.hpp"
#include "../testing.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/files/accounts.hpp"
#include "sync/files/block.hpp"
#include "sync/lines.hpp"
#include "sync/packages/grub.hpp"
#include "sync/run.hpp"

namespace cairn::testing {
namespace {

using namespace sync;
using ::testing::HasSubstr;
namespace fs = std::filesystem;

const std::string begin_marker = "#----------begin-sync-losf-\n";
const std::string end_marker = "#------------end-sync-losf-\n";

/// A random tree and configuration over a few names, so that rules, links and files get in each
/// other's way.
class RandomSite {
  public:
    explicit RandomSite(unsigned seed) : choose_{seed} {
        const std::string references = scratch_.path() + "/config/const_files/C/t";
        make_folders(references);
        make_folders(root_);
        // The other runs wait for their stamps.
        request_.thorough = seed % 10 != 0;
        for (int count = 0; count < 7; ++count) {
            plant(root_ + path());
        }
        for (const char* const name : {"/a", "/b", "/c", "/a.h"}) {
            std::ofstream{references + name} << choose_.text_of({"x\n", "@v@", "@"}, 3);
            ::chmod((references + name).c_str(), choose_.below(2) == 0 ? 0644 : 0700);
        }
        const std::vector<std::pair<std::string, Words>> sections{
            {"ConfigFiles", {"yes", "yes", "delete"}},
            {"PartialConfigFiles", {"partial"}},
            {"SoftLinks", {"/a", "b", "../c", "/b/a"}},
            {"Permissions", {"0700", "0755", "2750"}}};
        config = "[VarSub]\nv = value\n";
        for (int count = 0; count < 5; ++count) {
            const auto& [name, values] = sections[choose_.below(sections.size())];
            const std::string key =
                path() + (name == "Permissions" ? choose_.one_of({"", "/"}) : "");
            const std::string level = choose_.one_of({"", "/t"});
            config += fmt::format("[{}{}]\n{} = {}\n", name, level, key, choose_.one_of(values));
        }
        std::ofstream{request_.config_dir + "/config.C"} << config;
        std::ofstream{request_.config_dir + "/config.machines"}
            << "[Cluster-Names]\nclusters = C\n[C]\ndomainname = d\nt = h\n";
    }

    Outcome run(bool is_dry = false) {
        request_.dry_run = is_dry;
        return collect([&](Reporter& report) { run_sync(request_, {}, report); });
    }

    Outcome undo() {
        return collect([&](Reporter& report) { undo_run(request_, std::nullopt, report); });
    }

    /// Without sync's own state.
    [[nodiscard]] std::map<std::string, std::string> contents() const {
        std::map<std::string, std::string> found;
        for (const auto& item : fs::recursive_directory_iterator{root_}) {
            if (const std::string name = item.path().string().substr(root_.size());
                !name.starts_with("/var")) {
                found[name] =
                    fmt::format("{:o} {}", static_cast<int>(item.symlink_status().permissions()),
                                item.is_symlink()     ? "-> " + fs::read_symlink(item).string()
                                : item.is_directory() ? "/"
                                                      : read_file(item.path()));
            }
        }
        return found;
    }

    std::string config;

  private:
    static Outcome collect(const std::function<void(Reporter&)>& body) {
        Outcome outcome;
        Reporter report{[&](const Records& message) { outcome.add(message); }};
        try {
            body(report);
        } catch (const ConfigError& error) {
            outcome.add({"fault", error.what()});
        }
        return outcome;
    }

    std::string path() {
        const Words names{"/a", "/b", "/c"};
        const std::string first = choose_.one_of(names);
        return first + choose_.text_of(names, 2);
    }

    void plant(const fs::path& place) {
        for (fs::path above = place; above != root_; above = above.parent_path()) {
            std::error_code absent;
            if (const auto status = fs::symlink_status(above, absent);
                fs::exists(status) && (above == place || !fs::is_directory(status))) {
                return;
            }
        }
        make_folders(place.parent_path());
        if (const std::size_t kind = choose_.below(4); kind == 0) {
            fs::create_symlink(choose_.one_of({"/a", "b", "..", "/c/a"}), place);
        } else if (kind == 1) {
            make_folders(place);
        } else {
            std::ofstream{place} << choose_.text_of(
                {"x\n", "y", begin_marker + end_marker, begin_marker}, 2);
        }
    }

    Chooser choose_;
    ScratchFolder scratch_{"cairn-sync-test"};
    std::string root_ = scratch_.path() + "/root";
    Request request_{.config_dir = scratch_.path() + "/config", .host = "h.d", .root = root_};
};

TEST(Sync, ASecondRunChangesNothingAndUndoRestoresAll) {
    ::umask(022);
    int with_changes = 0;
    const char* const wanted = std::getenv("CAIRN_SYNC_SEEDS");
    for (unsigned seed = 0;
         seed < parse_integer<unsigned>(wanted == nullptr ? "" : wanted).value_or(400); ++seed) {
        RandomSite site{seed};
        const auto before = site.contents();
        SCOPED_TRACE(
            fmt::format("seed {}\n{}{}", seed, site.config, ::testing::PrintToString(before)));
        const Outcome foretold = site.run(true);
        ASSERT_EQ(site.contents(), before);
        const Outcome first = site.run();
        const auto after = site.contents();
        ASSERT_EQ(foretold.changes.empty(), first.changes.empty());
        ASSERT_EQ(first.changes.empty(), after == before);
        const Outcome second = site.run();
        ASSERT_TRUE(second.changes.empty()) << second.changes.front().target;
        ASSERT_EQ(site.contents(), after);
        if (!first.changes.empty()) {
            ++with_changes;
            ASSERT_EQ(site.undo().problems, Words{});
            ASSERT_EQ(site.contents(), before);
        }
    }
    EXPECT_GT(with_changes, 100);
}

TEST(Block, KeepsWhatIsOutsideOrRefuses) {
    Chooser choose{1};
    int refused = 0;
    for (int round = 0; round < 2000; ++round) {
        const std::string file =
            choose.text_of({"a\n", "b\r\n", "#\n", begin_marker, end_marker}, 5);
        const std::string body = choose.text_of({"x\n", "#\n", "\n"}, 8);
        const auto begin = file.find(begin_marker);
        const auto end = file.find(end_marker);
        if (begin != file.rfind(begin_marker) || end != file.rfind(end_marker) || begin > end ||
            (end == std::string::npos && begin != end)) {
            ASSERT_THROW(with_block(file, "f", body, "r"), ConfigError) << file;
            ++refused;
            continue;
        }
        const std::string synced = with_block(file, "f", body, "r");
        ASSERT_EQ(block_of(synced, "f"), body);
        ASSERT_EQ(with_block(synced, "f", body, "r"), synced);
        ASSERT_TRUE(synced.starts_with(file.substr(0, begin)));
        ASSERT_TRUE(end == std::string::npos || synced.ends_with(file.substr(end)));
    }
    EXPECT_GT(refused, 100);
}

TEST(Block, LeavesOneThatLosFWroteAlone) {
    const std::string file =
        begin_marker + "#\n# LosF Partially\n# b\n# c\n# d\n#\nx\n" + end_marker;
    EXPECT_EQ(with_block(file, "f", "x", "r"), file);
    EXPECT_THAT(error_of([&] { with_block("", "f", "x\n" + end_marker, "r"); }),
                HasSubstr("r:2: "));
}

TEST(Variables, ContractIsTheInverseOfExpand) {
    const Variables variables{.values = {{"a", "1"}, {"b", "@a@"}},
                              .header = "# @losf_synced_file_location@ @a@"};
    EXPECT_EQ(variables.expand("x@y@a@@b@\nz @losf_synced_file_notice@\n", "here"),
              "x@y1@a@\n# here 1\n");
    Chooser choose{2};
    for (int round = 0; round < 2000; ++round) {
        const std::string original =
            choose.text_of({"@a@\n", "1\n", "@b@ x\n", "@\n", "@losf_synced_file_notice@\n"}, 6);
        const std::string expanded = variables.expand(original, "here");
        ASSERT_EQ(variables.contract("new\n" + expanded, original, "here"), "new\n" + original);
    }
    EXPECT_EQ(variables.contract("@a@\n", "x\n", "here"), std::nullopt);
}

TEST(Configuration, AnyTextIsReadOrRefusedByItsLine) {
    const Identity identity{.host = "h", .cluster = "C", .type = "t", .types = {"t"}};
    const Words pieces{"\n[Users]\n",
                       "\n[Permissions/t]\n",
                       "\n[Repositories]\n",
                       "\n[OS Packages]\n",
                       "\n[Custom Packages]\n",
                       "\n[Custom Packages/Aliases]\n",
                       "\nt=",
                       "\n/a=",
                       "uid=",
                       "version=",
                       "1",
                       "\"",
                       "\\",
                       " ",
                       "@t",
                       "/",
                       ":",
                       "RELOCATE:"};
    Chooser choose{3};
    int accepted = 0;
    for (int round = 0; round < 5000; ++round) {
        const std::string text = pieces[choose.below(6)] + choose.text_of(pieces, 6);
        try {
            const LosfFile file = parse_losf_ini(text, "f");
            PackageWishes wishes;
            Words warnings;
            if (text.starts_with("\n[OS") || text.starts_with("\n[Custom")) {
                const bool is_os = text[2] == 'O';
                read_package_lists(is_os ? file : LosfFile{}, is_os ? LosfFile{} : file, identity,
                                   wishes, warnings);
            } else {
                parse_desired(file, identity);
            }
            ++accepted;
        } catch (const ConfigError& error) {
            ASSERT_THAT(error.what(), ::testing::ContainsRegex("^f:[0-9]+: ")) << text;
        }
    }
    EXPECT_GT(accepted, 500);
}

TEST(Accounts, ASecondEditChangesNothing) {
    Chooser choose{4};
    const Words names{"a", "b", "c"};
    const Words ids{"1", "2", "3", "4"};
    for (int round = 0; round < 3000; ++round) {
        const AccountTexts before{"a:x:1:b\nb:x:2:\n", "a:!::b\n", "a:*:::::::\n",
                                  "# note\na:x:1:1::/:/s\nb:x:2:1::/:/s"};
        std::vector<Account> users;
        std::vector<Account> groups;
        for (const std::string& name : names) {
            if (choose.below(2) == 0) {
                users.push_back({name,
                                 {},
                                 choose.below(4) == 0,
                                 {{"uid", choose.one_of(ids)},
                                  {"gid", choose.one_of(names)},
                                  {"groups", choose.one_of(names)}}});
            }
            if (choose.below(2) == 0) {
                groups.push_back(
                    {name,
                     {},
                     choose.below(4) == 0,
                     {{"gid", choose.one_of(ids)}, {"members", choose.one_of(names)}}});
            }
        }
        const AccountEdits first = edit_accounts(before, users, groups);
        const AccountEdits second = edit_accounts(first.texts, users, groups);
        ASSERT_EQ(second.texts, first.texts) << round;
        ASSERT_EQ(first.changes.empty(), first.texts == before) << round;
        ASSERT_TRUE(first.texts[3]->starts_with("# note\n"));
    }
}

TEST(Lines, HoldAnyBytes) {
    const Records fields{"", std::string{"a\0\t\n%41\r", 8}, ""};
    EXPECT_EQ(decode_line(encode_line(fields)), fields);
    EXPECT_EQ(stored_lines("f\t1\nwhole\ncut", "f", "file").size(), 1U);
    // The state holds such numbers.
    EXPECT_EQ(fingerprint("nine byte"), 0x32bf179c990da7d3U);
}

TEST(Grub, KnowsKernelsAndTheirOrder) {
    EXPECT_TRUE(is_newer_release("4.18.0-348.7.1.el8_5.x86_64", "4.18.0-348.el8.x86_64"));
    EXPECT_TRUE(is_newer_release("6.1.0-10-amd64", "6.1.0-9-amd64"));
    EXPECT_TRUE(is_newer_release("6.1.1-1", "6.1-9"));
    EXPECT_FALSE(is_newer_release("6.01-1", "6.1-1"));
    EXPECT_TRUE(is_kernel_package("kernel-rt-modules-extra"));
    EXPECT_FALSE(is_kernel_package("kernel-mft"));
    EXPECT_FALSE(heeds_saved_entry("set default=\"0\"\nset saved_entry=\"${prev_saved_entry}\""));
    EXPECT_TRUE(heeds_saved_entry("   set default=\"${saved_entry}\""));
}

TEST(Grub, FindsTheEntryThatStaysWithAKernel) {
    const std::string menu = R"(function load {
}
menuentry 'Debian' $menuentry_id_option 'gnulinux-simple-u' {
  linux /boot/vmlinuz-6.1.0-9 ro
}
submenu 'Advanced options' $menuentry_id_option 'gnulinux-advanced-u' {
  menuentry 'Debian, 6.1.0-9 (recovery mode)' $menuentry_id_option 'gnulinux-6.1.0-9-recovery-u' {
    linux /boot/vmlinuz-6.1.0-9 single
  }
  menuentry 'Debian, 6.1.0-9' --class os $menuentry_id_option 'gnulinux-6.1.0-9-advanced-u' {
    linux /boot/vmlinuz-6.1.0-9 ro
  }
}
menuentry "Old one" {
  linux16 /vmlinuz-3.10
})";
    EXPECT_EQ(menu_entry_for(menu, "6.1.0-9"), "gnulinux-advanced-u>gnulinux-6.1.0-9-advanced-u");
    EXPECT_EQ(menu_entry_for(menu, "3.10"), "Old one");
    EXPECT_EQ(menu_entry_for(menu, "6.1.0"), std::nullopt);
    EXPECT_EQ(with_saved_entry(with_saved_entry("", "longer"), "x"), with_saved_entry("", "x"));
    EXPECT_THAT(error_of([] { with_saved_entry("", std::string(1000, 'x')); }),
                HasSubstr("no room"));
}

}  // namespace
}  // namespace cairn::testing
