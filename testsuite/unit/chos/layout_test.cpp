// SPDX-License-Identifier: GPL-2.0-or-later
#include "chos/layout.hpp"

#include <rapidcheck.h>

#include <array>
#include <filesystem>

#include "../testing.hpp"
#include "chos/host_access.hpp"
#include "chos/host_files.hpp"
#include "common/file.hpp"

namespace cairn::testing {
namespace {

namespace fs = std::filesystem;
using namespace chos;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = Entry::Kind;

class ChosLayout : public ::testing::Test {
  protected:
    ChosLayout() {
        for (const char* folder :
             {"host/home/slurm", "host/etc/slurm", "host/usr/lib/slurm", "host/opt/site",
              "host/local", "host/run", "host/var", "image/usr/lib/old", "image/etc",
              "image/home/builder", "image/data"}) {
            fs::create_directories(top + "/" + folder);
        }
        write_file_atomically(host + "/etc/passwd", "");
        write_file_atomically(host + "/opt/site/real.conf", "");
        write_file_atomically(image + "/etc/release", "");
        fs::create_symlink("home/slurm", host + "/scratch");
        fs::create_symlink("usr/lib", host + "/lib");
        fs::create_symlink("usr/lib", image + "/lib");
    }

    static std::string show(const Layout& layout, const std::string& path) {
        Entries all = layout.entries();
        all.merge(layout.mirror());
        const auto found = all.find(path);
        if (found == all.end()) {
            return "absent";
        }
        constexpr std::array names{"folder", "folder", "link ", "file ",
                                   "image",  "host ",  "cover "};
        return names.at(static_cast<std::size_t>(found->second.kind)) + found->second.text;
    }

    ScratchFolder scratch{"chos"};
    std::string top = fs::canonical(scratch.path());
    std::string host = top + "/host";
    std::string image = top + "/image";
};

TEST_F(ChosLayout, MountsNothingFromBelowAClosedOrAUsersFolder) {
    fs::create_directory(host + "/opt/site/app");
    for (const auto& [mode, expected] :
         {std::pair{0755, "host " + host}, {0750, "link /local"}, {0775, "link /local"}}) {
        fs::permissions(host + "/opt", fs::perms{0755});
        fs::permissions(host + "/opt/site", static_cast<fs::perms>(mode));
        Layout layout{image, host};
        layout.bind("/opt/site/app");
        EXPECT_EQ(show(layout, "/opt/site/app"), expected + "/opt/site/app");
    }
}

TEST_F(ChosLayout, ShowsWhereATopLinkLeads) {
    fs::create_directory(host + "/var/people");
    fs::permissions(host + "/var", fs::perms{0755});
    fs::create_symlink("var/people", host + "/people");
    fs::create_symlink("/var", host + "/all");
    const Layout layout{image, host};
    EXPECT_EQ(show(layout, "/people"), "link var/people");
    EXPECT_EQ(show(layout, "/var/people"), "host " + host + "/var/people");
    EXPECT_EQ(show(layout, "/var"), "folder");
}

TEST_F(ChosLayout, TakesTheSystemFromTheImageAndTheRestFromTheHost) {
    const Layout layout{image, host};
    EXPECT_EQ(show(layout, "/usr"), "image");
    EXPECT_EQ(show(layout, "/data"), "image");
    EXPECT_EQ(show(layout, "/lib"), "link usr/lib");
    EXPECT_EQ(show(layout, "/opt"), "absent");
    EXPECT_EQ(show(layout, "/home"), "host " + host + "/home");
    EXPECT_EQ(show(layout, "/scratch"), "link home/slurm");
    EXPECT_EQ(show(layout, "/local"), "folder");
}

TEST_F(ChosLayout, OpensOnlyTheFoldersAboveWhatItShares) {
    Layout layout{image, host};
    for (const char* path : {"/etc/passwd", "/lib/slurm/", "/home/slurm", "/absent", "", "/"}) {
        layout.share(path);
    }
    EXPECT_EQ(show(layout, "/etc/passwd"), "link /local/etc/passwd");
    EXPECT_EQ(show(layout, "/etc/release"), "link /.chos/image/etc/release");
    EXPECT_EQ(show(layout, "/usr/lib/slurm"), "link /local/usr/lib/slurm");
    layout.bind("/opt/site");
    EXPECT_EQ(show(layout, "/opt/site"), "host " + host + "/opt/site");
    EXPECT_TRUE(layout.image_has("/lib/old"));
    EXPECT_FALSE(layout.image_has("/lib/new/file"));
    EXPECT_EQ(show(layout, "/usr/lib/old"), "image");
    EXPECT_EQ(show(layout, "/home/slurm"), "absent");
    EXPECT_EQ(show(layout, "/absent"), "absent");
    EXPECT_THAT(error_of([&] { layout.share("/local"); }), HasSubstr("a meaning of its own"));
}

TEST_F(ChosLayout, FollowsTheHostsLinkOutOfASharedFolder) {
    fs::create_symlink("../../opt/site/real.conf", host + "/etc/slurm/slurm.conf");
    Layout layout{image, host};
    layout.bind("/etc/slurm");
    layout.share("/etc/slurm/slurm.conf");
    EXPECT_EQ(show(layout, "/opt/site/real.conf"), "link /local/opt/site/real.conf");
}

TEST_F(ChosLayout, NeverPlansAWriteThroughALinkOrIntoAMount) {
    EXPECT_TRUE(rc::check([&] {
        const auto target = rc::gen::element<std::string>("/home", "/local/etc", "../../..", "/etc",
                                                          "var", "/usr/lib/..", "/.chos/image/etc",
                                                          "new/deep", "/etc/release");
        fs::remove(image + "/var");
        fs::create_symlink(*target, image + "/var");
        Layout layout{image, host};
        try {
            layout.add("/var/spool/x", {Kind::file, "text"});
        } catch (const Error& error) {
            RC_ASSERT(std::string{error.what()}.find("is in the way") != std::string::npos);
        }
        for (const auto& entry : layout.entries()) {
            const std::string parent = parent_folder(entry.first);
            RC_ASSERT(entry.first.find("/..") == std::string::npos);
            RC_ASSERT(parent == "/" || show(layout, parent) == "folder");
            RC_ASSERT(parent != "/local" && parent != "/.chos/image");
        }
    }));
}

TEST_F(ChosLayout, RefusesWhatIsNoImage) {
    fs::create_directory(image + "/.chos");
    EXPECT_THAT(error_of([&] { Layout(image, host); }), HasSubstr("kept for Cairn"));
    EXPECT_THAT(error_of([&] { Layout(image + "/data", host); }),
                HasSubstr("is the image mounted?"));
}

TEST_F(ChosLayout, FindsWhatSlurmsFilesName) {
    const std::string folder = host + "/etc/slurm";
    write_file_atomically(
        folder + "/slurm.conf",
        "#TaskProlog=/no\r\nClusterName=x pluginDir = /a:/b # /c\r\nINCLUDE %c.part\n"
        "NodeName=n TaskProlog=/no\nAuthInfo=ttl=5,socket=/run/m\n");
    write_file_atomically(folder + "/x.part", "SlurmdSpoolDir=\"/spool here/%n\" TaskProlog=/t\n");
    write_file_atomically(folder + "/plugstack.conf", "required /s.so a=1\noptional near.so\n");
    EXPECT_THAT(slurm_files(folder),
                ElementsAre(folder, folder + "/slurm.conf", folder + "/x.part", "/spool here", "/t",
                            "/a", "/b", "/run/m", folder + "/plugstack.conf", "/s.so"));
    write_file_atomically(folder + "/x.part",
                          "\xEF\xBB\xBFPluginDir=/c:\\ # x\n/d\\\n  SrunProlog=/p\n"
                          "include slurm.conf\nA=\\\\\nSrunEpilog=/e \\");
    write_file_atomically(folder + "/plugstack.conf", "required /s.so \\\nrequired /u.so\n");
    EXPECT_THAT(slurm_files(folder), ::testing::IsSupersetOf({"/c", "/d", "/p", "/e", "/u.so"}));
}

TEST(ChosPath, HoldsTheCommandFolderOnceAndOnlyInside) {
    EXPECT_EQ(search_path("/a:/.chos/bin::/b", true), "/.chos/bin:/a::/b");
    EXPECT_EQ(search_path("/.chos/bin:/a", false), "/a");
}

}  // namespace
}  // namespace cairn::testing
