// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "aprun/step.hpp"
#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/slurm_files.hpp"
#include "common/text.hpp"
#include "health/checks/checks.hpp"
#include "health/cluster/cross_checks.hpp"
#include "health/cluster/launcher_output.hpp"
#include "health/cluster/modules.hpp"
#include "health/hardware/checks.hpp"
#include "health/node.hpp"
#include "health/server_address.hpp"
#include "health/shell/callbacks.hpp"
#include "health/shell/site.hpp"
#include "health/site/plugin_result.hpp"
#include "image/sources/install.hpp"
#include "image/sources/script.hpp"
#include "modules/engine/shell_dump.hpp"
#include "modules/engine/survey.hpp"
#include "modules/report/loaded.hpp"
#include "modules/state/value_stack.hpp"
#include "modules/tcl/arguments.hpp"
#include "placement/spans.hpp"
#include "provision/comps.hpp"
#include "setup/calls.hpp"
#include "setup/lines.hpp"
#include "support.hpp"
#include "sync/packages/simulation.hpp"

namespace cairn::testing {
namespace {

using namespace health;

/// It must not matter where the pipe cuts the text.
void read_launcher_output(Text text) {
    for (const auto kind : {Launcher::Kind::srun, Launcher::Kind::clush}) {
        const auto read = [&](std::size_t cut) {
            Streams streams;
            streams.add(text.substr(0, cut));
            streams.add(text.substr(cut));
            Answers answers{{"n1", {}}};
            streams.fill_in(answers, kind);
            require(answers.size() == 1);
            return std::tuple{streams.ended(), answers["n1"].output, answers["n1"].remark};
        };
        require(read(0) == read(text.size() / 2));
        complaints(telling_first(text), kind);
    }
    read_probe_output({.output = std::string{text}}, 2);
}

void read_command_output(Text text) {
    for (const SlurmLine& setting : running_settings(text)) {
        std::ignore = setting.value();
    }
    sync::simulated_installs(text);
    sync::simulated_removals(text);
    sync::simulated_upgrades(text);
    const placement::Span span =
        placement::SwitchLevel{text, 0, 10'000}.span_of({"n1", "n2", "n9"});
    require(span.fewest <= span.used);
}

/// From a line such as "check_hw_eth eth0".
Check make_check(Text line) {
    static const checks::Registrations all = [] {
        checks::Registrations joined = checks::dmi_checks();
        for (const auto& more :
             {checks::tool_checks(), checks::hw_checks(), checks::usage_checks()}) {
            joined.insert(joined.end(), more.begin(), more.end());
        }
        return joined;
    }();
    const Words words = as_arguments(line);
    const auto found = std::ranges::find(all, words.front(), &Registration::name);
    require(found != all.end());
    return found->make({words.begin() + 1, words.end()});
}

/// The first byte chooses the check, and a stand-in for its tool prints the rest.
void read_tool_output(Text text) {
    static const std::vector<Check> readers{make_check("check_dmi_data_match -h 1 *:*Version:*"),
                                            make_check("check_hw_mcelog"),
                                            make_check("check_moab_sched -v 7.* -a x*"),
                                            make_check("check_moab_rm"),
                                            make_check("check_moab_torque"),
                                            make_check("check_nvsmi_healthmon")};
    static const std::string tools = [] {
        std::string folder;
        for (const std::string tool : {"dmidecode", "mcelog", "mdiag", "qmgr", "nvidia-smi"}) {
            folder = as_folder(tool, "#!/bin/sh\nexec /bin/cat \"${0%/*}/output\"\n");
            check_system(::chmod(path_in(folder, tool).c_str(), 0700), "cannot make a tool");
        }
        return folder;
    }();
    if (text.empty()) {
        return;
    }
    as_folder("output", text.substr(1));
    Node node{{.may_repair = false}, Deadline{std::chrono::hours{1}}};
    node.variables["PATH"] = tools;
    readers[static_cast<unsigned char>(text.front()) % readers.size()](node);
}

struct KernelFiles {
    Check check;
    /// Below both /proc and /sys.
    std::string folder;
    Words files;
};

/// The first byte chooses the check. The rest is its files, with bars between them.
void read_kernel_files(Text text) {
    static const std::vector<KernelFiles> readers{
        {hardware::make_ib_ports({"--min-rate=40"}),
         "class/infiniband/a/ports/1",
         {"state", "phys_state", "rate", "link_layer"}},
        {make_check("check_hw_ib 40"),
         "class/infiniband/a/ports/1",
         {"state", "phys_state", "rate"}},
        {hardware::make_pcie_link({}),
         "bus/pci/devices/0000:01:00.0",
         {"class", "vendor", "current_link_width", "max_link_width", "current_link_speed",
          "max_link_speed"}},
        {hardware::make_edac_errors({}),
         "devices/system/edac/mc/mc0",
         {"ue_count", "ce_count", "../../../../../uptime"}},
        {make_check("check_hw_cpuinfo 1 2 4"), ".", {"cpuinfo"}},
        {make_check("check_hw_mem 1g 2g"), ".", {"meminfo"}},
        {make_check("check_hw_eth eth0"), "net", {"dev"}},
        {make_check("check_ps_loadavg 1 2 3"), ".", {"loadavg"}},
        {make_clean_ipc({"--all-users"}), "sysvipc", {"sem", "shm", "msg"}}};
    if (text.empty()) {
        return;
    }
    const KernelFiles& reader = readers[static_cast<unsigned char>(text.front()) % readers.size()];
    auto parts = split(text.substr(1), '|');
    parts.resize(reader.files.size(), parts.back());
    std::string root;
    for (std::size_t at = 0; at < parts.size(); ++at) {
        root = as_folder(path_in(reader.folder, reader.files[at]), parts[at]);
    }
    Node node{{.may_repair = false, .proc = root, .sys = root}, Deadline{std::chrono::hours{1}}};
    node.variables["COUNTER_DIR"] = root;
    reader.check(node);
}

/// As a plugin's output, and as the fields of a message from bash, with bars between them.
void read_site_check(Text text) {
    for (const Text ends : {"|\n", ""}) {
        const Verdict verdict = read_result("p", {.output = std::string{text}}, ends);
        require(verdict.message.size() < 1100 && verdict.message.find('\n') == Text::npos);
    }
    const auto fields = split(text, '|');
    Records message{fields.begin(), fields.end()};
    require_well_formed(message);
    // No check is to run, and nothing is to be logged.
    if (message[0] == "check") {
        message[2].insert(0, "absent_");
    } else if (message[0] == "syslog") {
        return;
    }
    Node node{{.may_repair = false}, Deadline{std::chrono::hours{1}}};
    Callbacks callbacks{"f", node};
    callbacks.answer(message);
    std::ignore = callbacks.verdict("f", 1, std::string{text});
}

/// As a shell's dumps, the site's notices, a note in the index, and the stack of pushenv.
void read_module_texts(Text text) {
    using namespace modules;
    statements_in_dumps(text);

    const std::string stack = "__LMOD_STACK_A=" + c_string(text);
    const std::array<const char*, 3> variables{stack.c_str(), "A=b", nullptr};
    Environment environment{variables.data()};
    const Version version{};
    if (const auto read = read_note(text, version, environment)) {
        std::ignore = std::tuple{read->whatis(), read->fact("a"), read->folders(),
                                 read->extensions(), read->properties()};
    }
    push_value(environment, "A", "c");
    pop_value(environment, "A");
    pop_value(environment, "A");

    try_each({[] {}, [&] { read_notices(as_file(text)); }});
}

/// As plugstack.conf and as a PAM service.
void read_setup_lines(Text text) {
    // Without a slash, an include stays in the scratch folder.
    std::string local{text};
    std::ranges::replace(local, '/', '_');
    as_folder("site/plugstack.conf", local);
    const std::string folder = as_folder("site/pam/sshd", local) + "/site";
    const auto site =
        setup::Site::read(folder + "/slurm.conf", folder + "/cairn.conf", folder + "/pam");
    plugstack_faults(site);
    pam_faults(site);
}

/// As a site's prolog, a recipe's script, a server, a Tcl command's words, and rpm's headers.
void read_small_formats(Text text) {
    setup::call_in_script({"/nonexistent/cairn", "check"}, text, "f");
    const auto server = parse_server(text, "1");
    require(!server || !server->host.empty());

    static const std::array<const char*, 1> no_variables{};
    static modules::Session session{modules::Shell::named("bash").value(), no_variables.data(),
                                    [](Text) {}};
    modules::TclCall call{session, nullptr, "setenv", as_arguments(text)};
    modules::plain_version(std::string{text});
    bool respect = false;
    try_each({[&] { take_options(call, respect); },
              [&] {
                  image::Script{"f", std::string{text}};
              },
              [&] { require(image::settle_rpm_headers(text, 7).size() == text.size()); }});
}

/// As NHC's sysconfig file, a listing of jobs or of steps, and a file of package groups.
void read_listings(Text text) {
    for (const auto& [first, second] : listed_pairs(text)) {
        require(!first.empty() && !second.empty());
    }
    aprun::step_of_srun(text, "login.example.org", 7);
    Scope scope;
    try_each({[&] { take_assignments(text, "f", scope); },
              [&] { require(provision::groups_in(text, "f").size() < text.size()); }});
}

}  // namespace

Targets system_targets() {
    using namespace std::string_literals;
    return {
        {"small-formats",
         {read_small_formats,
          "\x8e\xad\xe8\x01\0\0\0\0\0\0\0\1\0\0\0\4\0\0\3\xf0\0\0\0\4\0\0\0\0\0\0\0\1time"
          "#!/bin/sh -e\r\nexit\n/nonexistent/cairn check -d , --mode load 1.02 [::1]:7"s}},
        {"listings",
         {read_listings,
          "A=1\r\nexport B=\"$A ${A}\" # c\n12 n[1-2]\nStepId=3.0 SrunHost:Pid=login:7\n"
          "<comps><group/></comps>\n"}},
        {"site-check", {read_site_check, "check|2|check_a|b|xA=1|-B=2"}},
        {"module-texts",
         {read_module_texts, "v\0P=/a\0-\0v\0P=/b:/a:/c\0f\0g=g() { x; }\0c\0g=complete -F g\0"s}},
        {"setup-lines",
         {read_setup_lines,
          "session required \\\n pam_chos.so on_failure=deny conf=a # b\n@include common-session\n"
          "required spank_modules.so\ninclude p*\noptional spank_chos.so\r\n"}},
        {"launcher-output",
         {read_launcher_output,
          "n1: cairn-answer\tn1\t\nn1: {}\t0\t\nn1: e\tcairn-end\n"
          "srun: error: Task launch failed on node n2: n2 is down\ncairn-probe ok 1.5 2\n"}},
        {"command-output",
         {read_command_output,
          "Prolog[0] = /p\nSwitchName=s Level=0 Nodes=n[1-4]\nRemv a:all [1]\n"
          "Inst b [1] (2 Debian:12 [amd64])\n---> Package c.noarch 1:2-1 will be an upgrade\n"}},
        {"tool-output",
         {read_tool_output,
          "0Handle 0x0001, DMI type 0, 24 bytes\nBIOS\n\tVersion: 7.1.2\n\tList:\n\t\tx\n"
          "corrected memory errors:\n\t3 in 24h\nRM[a] State: Active\nALERT: y\n"
          "set server scheduling = True\n"}},
        {"kernel-files",
         {read_kernel_files,
          "64: ACTIVE|5: LinkUp|40 Gb/sec (4X QDR)|InfiniBand|0x030000|8.0 GT/s|processor : 0\n"
          "physical id : 0\nsiblings : 4\ncpu cores : 2\nMemTotal: 9 kB\nSwapTotal: 0 kB\n"
          "|key semid perms cuid ctime\n0 1 600 7 9\n"}},
    };
}

}  // namespace cairn::testing
