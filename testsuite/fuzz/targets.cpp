// SPDX-License-Identifier: GPL-2.0-or-later
#include "targets.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <numeric>

#include "admission/admission.hpp"
#include "alps-emulator/claim.hpp"
#include "alps-emulator/request.hpp"
#include "alps-emulator/wire.hpp"
#include "aprun/options.hpp"
#include "aprun/srun.hpp"
#include "chos/choice.hpp"
#include "chos/environments.hpp"
#include "chos/login_options.hpp"
#include "chos/user_file.hpp"
#include "common/channel.hpp"
#include "common/encoding.hpp"
#include "common/file.hpp"
#include "common/host_list.hpp"
#include "common/node_ids.hpp"
#include "common/paths.hpp"
#include "common/slurm_files.hpp"
#include "common/text.hpp"
#include "cray/state_files.hpp"
#include "health/arguments.hpp"
#include "health/checks/checks.hpp"
#include "health/checks/lines.hpp"
#include "health/checks/process_table.hpp"
#include "health/checks/values.hpp"
#include "health/cluster/agent.hpp"
#include "health/cluster/config.hpp"
#include "health/cluster/survey.hpp"
#include "health/hardware/growth.hpp"
#include "health/hardware/xid.hpp"
#include "health/job_output.hpp"
#include "health/job_report.hpp"
#include "health/mask.hpp"
#include "health/plan.hpp"
#include "health/reason.hpp"
#include "health/response/memory.hpp"
#include "health/shell/source_text.hpp"
#include "health/words.hpp"
#include "image/packages.hpp"
#include "image/revision.hpp"
#include "image/sources/addon_manifest.hpp"
#include "image/sources/layered_tree.hpp"
#include "image/sources/recipe.hpp"
#include "image/tag_history.hpp"
#include "inventory/dhcp.hpp"
#include "inventory/hardware.hpp"
#include "inventory/life.hpp"
#include "inventory/sheet.hpp"
#include "libasil/client.hpp"
#include "libasil/topology.hpp"
#include "modules/catalog/index.hpp"
#include "modules/catalog/packing.hpp"
#include "modules/command/invocation.hpp"
#include "modules/job/loader.hpp"
#include "modules/job/request.hpp"
#include "modules/state/names.hpp"
#include "modules/state/path_list.hpp"
#include "modules/state/table_format.hpp"
#include "modules/usage/entry.hpp"
#include "modules/usage/reader.hpp"
#include "modules/usage/tally.hpp"
#include "placement/arrangement.hpp"
#include "placement/settings.hpp"
#include "provision/agent/head.hpp"
#include "provision/kickstart/condition.hpp"
#include "provision/kickstart/directives.hpp"
#include "provision/kickstart/script.hpp"
#include "provision/server/http.hpp"
#include "provision/server/served_tree.hpp"
#include "provision/server/settings.hpp"
#include "rpm/table.hpp"
#include "schedule/replay/trace.hpp"
#include "schedule/window.hpp"
#include "support.hpp"
#include "sync/config/desired.hpp"
#include "sync/config/machines.hpp"
#include "sync/config/variables.hpp"
#include "sync/files/accounts.hpp"
#include "sync/files/block.hpp"
#include "sync/history.hpp"
#include "sync/journal.hpp"
#include "sync/lines.hpp"
#include "sync/packages/grub.hpp"
#include "sync/packages/manager.hpp"

namespace cairn::testing {
namespace {

void read_small_values(Text text) {
    try_each({[&] { aprun::parse_counts(text, 3); }, [&] { placement::parse_axes(text); },
              [&] { modules::parse_since(text, 1'700'000'000); },
              [&] { provision::parse_endpoint(text, 80); },
              [&] { inventory::Network::parse(text); }, [&] { inventory::checked_mac(text); },
              [&] { inventory::Hardware::parse(text); },
              [&] { inventory::parse_attributes(as_arguments(text)); },
              [&] { chos::parse_login_options(split_words(text)); },
              [&] {
                  health::parse_long_options(as_arguments(text), {"--all", "--port="});
              },
              [&] { image::parse_node_types(text, "f"); }, [&] { sync::parse_packages(text); }});
}

void read_messages(Text text) {
    Channel between_processes{as_socket(text)};
    const emulator::Channel with_emulator{as_socket(text)};
    const Deadline deadline{std::chrono::hours{1}};
    try_each({[&] {
                  while (between_processes.receive()) {
                  }
              },
              [&] {
                  while (with_emulator.receive(deadline, 1 << 20)) {
                  }
              }});
}

void read_cray_state(Text text) {
    const std::string lines{text};
    try_each({[&] {
                  cray::Journal{as_folder("cairn_reservations", "cairn-reservations 1\n" + lines)}
                      .load();
              },
              [&] {
                  cray::load_node_order(
                      as_folder("cairn_node_order", "cairn-node-order 1\n" + lines));
              }});
}

void read_order(Text text) {
    using namespace placement;
    const Settings settings{.order = Ordering{Ordering::Kind::file, as_file(text)}};
    lay_out({"nid00001", "nid00002", "login"}, settings, {});
}

Targets common_targets() {
    return {
        {"small-values", {read_small_values, "2:8:16:4096"}},
        {"messages", {read_messages, std::string{"1\0a\0", 4}}},
        {"cray-state", {read_cray_state, "7\t12\tann\n"}},
        {"cairn-conf",
         {[](Text text) { Config::parse(text, "f"); }, "[check]\ntimeout = \"3 s\" # x\n[sync]\n"}},
        {"values",
         {[](Text text) {
              parse_duration(text);
              percent_decode(text);
              from_base64(text);
              require(is_utf8(one_line(text)));
              parse_nid_list(text);
          },
          "12-14,20"}},
        {"hosts",
         {[](Text text) { expand_hosts(text, 10'000); }, "nid[00001-00016,20],r[1-2]n[1-3]"}},
        {"slurm-conf",
         {[](Text text) {
              // Without a slash, an include stays in the scratch folder.
              std::string local{text};
              std::ranges::replace(local, '/', '_');
              const auto lines = read_slurm_lines(as_folder("slurm/a", local) + "/slurm/a");
              for (const SlurmLine& line : slurm_settings(lines)) {
                  std::ignore = line.value();
                  const auto again = read_slurm_lines(as_file("x" + slurm_escape(line.text) + "x"));
                  require(again.size() == 1 && again[0].text == "x" + line.text + "x");
              }
          },
          "NodeName = \"n[1-2]\" \\\n CPUs=1 # x\nClusterName=A\nInclude %c*\n"}},
        {"basil",
         {[](Text text) { basil::read_inventory(as_file(text), 1 << 20); },
          "<BasilResponse protocol='1.0'><ResponseData method='QUERY' "
          "status='SUCCESS'><Inventory><NodeArray>"
          "<Node node_id='1' name='c0-0c0s0n1' architecture='XT' role='BATCH' "
          "state='UP'><ProcessorArray>"
          "<Processor ordinal='0' architecture='x86_64' "
          "clock_mhz='2400'/></ProcessorArray><MemoryArray>"
          "<Memory type='OS' page_size_kb='4' "
          "page_count='1000'/></MemoryArray><LabelArray/></Node></NodeArray>"
          "<ReservationArray><Reservation reservation_id='7' user_name='u' "
          "account_name='a'/></ReservationArray>"
          "</Inventory></ResponseData></BasilResponse>"}},
        {"coordinates",
         {[](Text text) { basil::parse_topology(text, "f"); }, "nid\tx\ty\tz\n1\t0\t1\t2\n"}},
        {"arrangement",
         {[](Text text) {
              const std::string again = format_arrangement(placement::parse_arrangement(text, "f"));
              require(format_arrangement(placement::parse_arrangement(again, "f")) == again);
          },
          "0\tlua:/a\t2\t1\t3\t0\t1\t1\nn1\t1\tc0\t1\t2\t0\nlogin\t\t"}},
        {"order-file", {read_order, "# cairn-order 1\nLogin # x\nnid[2-2],1\n"}},
        {"aprun",
         {[](Text text) { aprun::parse_options(as_arguments(text)); },
          "-n 4 -N2 -cc 0-3,x:5 -m 2G -L 1-4 -e A=b a.out : -n 1 b.out"}},
        {"trace",
         {[](Text text) { schedule::parse_trace(text, "f"); },
          "; MaxProcs: 8\n1 0 5 60 4 -1 -1 4 100 -1 1 1 1 1 1 1 -1 -1\n"}},
        {"sacct",
         {[](Text text) { schedule::parse_trace(text, "f", {.size = 8}); },
          "JobID|Submit|Start|End|NNodes|Timelimit|State\n1|2011-11-14T09:30:00|2011-11-14T09:31:"
          "00|2011-11-14T10:00:00|2|1-00:00:00|COMPLETED\n"}},
        {"window",
         {[](Text text) {
              std::ignore = schedule::Window::parse("w", text).openings(0, 1'000'000);
          },
          "at=06:00 utc for=2h nodes=3 account=met"}},
        {"chos-list",
         {[](Text text) {
              chos::Environments{text, "f", "/store"};
          },
          "%SHELLS\nsl5:/os/sl5\nr:image:r@production\ndefault:/os/sl5\n"}},
        {"chos-user",
         {[](Text text) { require(chos::name_in_user_file(text, "f").find('\n') == Text::npos); },
          "# mine\r\n\n sl5 # old\n"}},
        {"chos-choice",
         {[](Text text) { std::ignore = chos::Choice::decode(text).revision(); },
          chos::Choice{}.encode()}},
        {"alps-request",
         {[](Text text) { emulator::parse_request(text, emulator::Dialect::v1_2); },
          "<BasilRequest protocol='1.1' method='RESERVE'><ReserveParamArray user_name='u' "
          "batch_id='1'>"
          "<ReserveParam architecture='XT' width='2' "
          "depth='1'><NodeParamArray><NodeParam>1-4</NodeParam>"
          "</NodeParamArray></ReserveParam></ReserveParamArray></BasilRequest>"}},
        {"alps-claim",
         {[](Text text) {
              const auto parts = split(text, ' ');
              emulator::Fields claim{{parts.begin(), parts.end()}};
              emulator::Fields grant = claim;
              try_each(
                  {[&] { emulator::decode_claim(claim); }, [&] { emulator::decode_grant(grant); }});
          },
          "0 0 0 a.out 4 2 1 0 1-4"}},
        {"rpm-table",
         {[](Text text) { rpm::read_table(as_file(text)); },
          "[site]\nformat = 1\nname = SITE\n[compiler]\nflag = g\nmodule = gcc/12\ncc = "
          "gcc\n[mpi]\nflag = m\nmodule = mpich/4\n"}},
    };
}

void read_check_values(Text text) {
    using namespace health;
    std::vector<Remark> notes;
    const ExpandNames expand = [](const std::string& names) { return expand_hosts(names, 100); };
    try_each({[&] {
                  parse_arguments(as_arguments(text), "0f:", {"--all", "--name="});
              },
              [&] { read_nodefile(text, "f", expand, notes); },
              [&] {
                  checks::Limit{std::string{text}, checks::read_size};
              },
              [&] { checks::read_count(text); }, [&] { checks::read_time(text); },
              [&] { checks::read_shell_number(text); }, [&] { checks::read_decimal(text); }});
}

/// Users choose the names of processes, mounts and sockets.
void read_proc_files(Text text) {
    using namespace health;
    std::string proc;
    for (const char* file :
         {"1/stat", "1/cmdline", "1/comm", "self/mounts", "net/tcp", "net/tcp6", "net/unix"}) {
        proc = as_folder(file, text);
    }
    Node node{{.may_repair = false, .proc = proc}, Deadline{std::chrono::hours{1}}};
    node.mounts();
    checks::make_net_socket({"-p", "/^(tcp|unix)$/", "-a"})(node);
    const UniqueFd folder = open_file(proc, O_PATH | O_DIRECTORY);
    checks::ListedProcess process{folder.get(), 1};
    process.program();
    process.status();
}

Targets health_targets() {
    using namespace health;
    return {
        {"check-values", {read_check_values, "-0f 1.5G --name=1m30s"}},
        {"proc-files",
         {read_proc_files,
          "1 (a\\040b) S 0 1 1 0 -1 0 0 0 0 0 1 2 0 0 20 0 1 0 5 9 3\n"
          "0: 0100007F:0016 00000000:0000 0A 0:0 0:0 0 0 0 7\n"}},
        {"job-options",
         {[](Text text) {
              output_path({.id = 7,
                           .array_task = 1,
                           .name = "%x",
                           .working_directory = "/w",
                           .output_pattern = std::string{text}});
              admission::gres_count(text, "gpu");
          },
          "%4j.%%.%x,gres:gpu:k20:2K,gpu:1(S:0)"}},
        {"nhc-conf",
         {[](Text text) {
              read_nhc_conf(text, "f", {"n1.x", "n1"}, {.only_lint = true});
          },
          "* || export A=1\n{n[1-4]} || check_fs_free -f /tmp 3%\n/^n/ || check_hw_physmem 1g "
          "${A}tb 5%\n"}},
        {"shell-words",
         {[](Text text) {
              outline_of(text);
              defined_functions(text);
              split_command(text, {{"A", "b c"}});
          },
          "x \"$A\" '${A}' \\; y"}},
        {"mask",
         {[](Text text) { std::ignore = Mask::for_hosts(text).matches("n01.cluster"); },
          "!{n[01-16,20].cluster,x}"}},
        {"cluster-checker",
         {[](Text text) { read_cluster_config(text, "f"); },
          "<cluster><nodefile>/n</nodefile><test><clean_ipc/></test></cluster>"}},
        {"job-report",
         {[](Text text) {
              parse_reason(text);
              for (const JobReport& report : find_job_reports(text, 7)) {
                  add_job_report(std::string{text}, report);
                  std::ignore = report.text();
              }
          },
          "Job 7 FAILED x: y [3fa1c] [cairn-check/1 7 n1 1321263000 0 0;a: b;c: d]"}},
        {"node-answer",
         {[](Text text) {
              const Answer answer{true, std::string{text}};
              text.starts_with("{\"facts") ? void(read_agent_answer(answer))
                                           : void(read_node_report(answer));
          },
          R"({"healthy":false,"checks":[{"name":"a","status":"failed","message":"m","line":1}],"facts":{}})"}},
        {"xid",
         {[](Text text) {
              hardware::parse_xid(text);
              checks::as_dmesg_prints(text);
          },
          "4,1,5,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus."}},
        {"counters",
         {[](Text text) {
              for (auto& [name, history] : hardware::parse_counters(text, "b")) {
                  history.advance(1000, 7200, 3600);
              }
          },
          "cairn-counters 1 b\nmc0 7 6000 5940 3\n"}},
        {"check-state",
         {[](Text text) { Memory::decode(text, "f"); },
          "cairn-check-state 1\nclean\t/etc/nhc.conf\t2\n"}},
    };
}

constexpr std::size_t tar_block = 512;

std::string tar_header(Text name, char type, Text link = "") {
    std::string header(tar_block, '\0');
    for (const auto& [at, field] : std::map<std::size_t, Text>{
             {0, name}, {100, "755"}, {156, {&type, 1}}, {157, link}, {257, {"ustar\00000", 8}}}) {
        header.replace(at, field.size(), field);
    }
    return header;
}

/// Mends the checksums, which no mutation would get past.
void read_archive(Text text) {
    std::string bytes{text};
    for (std::size_t at = 0; at + tar_block <= bytes.size(); at += tar_block) {
        if (bytes.compare(at + 257, 5, "ustar") == 0) {
            bytes.replace(at + 148, 8, 8, ' ');
            const auto* const block = reinterpret_cast<const unsigned char*>(&bytes[at]);
            bytes.replace(at + 148, 6,
                          fmt::format("{:06o}", std::accumulate(block, block + tar_block, 0)));
        }
    }
    Text rest = bytes;
    image::LayeredTree tree;
    image::ArchiveReader{1 << 20}.read([&] { return std::exchange(rest, {}); }, "f",
                                       [&](image::Member& member) {
                                           tree.begin_layer();
                                           if (!tree.apply_whiteout(member.entry.path)) {
                                               tree.add(member);
                                           }
                                       },
                                       image::ArchiveReader::EndMark::optional);
    std::ignore = tree.entries();
}

/// Adds the checksum, likewise.
void read_module_index(Text text) {
    const std::string root = as_folder("index", "");
    std::string body;
    modules::pack(body, root);
    body += text;
    std::string head = "cairn-module-index 1\n";
    modules::pack(head, std::to_string(std::hash<Text>{}(body)));
    modules::Index{as_folder("index", head + body), root + "/index"}.slot(root + "/a");
}

/// The text is a variable, its counts, its priorities and an entry, with bars between them.
void read_path_list(Text text) {
    using modules::PathList;
    auto parts = split(text, '|');
    parts.resize(4);
    PathList list{parts[0], ":", parts[1], parts[2]};
    for (const std::string& entry : modules::path_entries(parts[3], ":", "/h")) {
        list.add(entry, PathList::End::front, 1, PathList::Repeat::moves);
        list.add(entry, PathList::End::back, 0, PathList::Repeat::doubles);
        list.release(entry, PathList::End::back, PathList::Repeat::doubles);
    }
    std::ignore = std::tuple{list.text(), list.counts(), list.priorities()};
}

Targets image_and_module_targets() {
    using namespace image;
    using namespace modules;
    return {
        {"archive",
         {read_archive, tar_header("d", '5') + tar_header("l", '2', "d") + tar_header("l/f", '0') +
                            tar_header("h", '1', "d/f") + tar_header("d/.wh.f", '0')}},
        {"module-index", {read_module_index, std::string{"\1\0\0\0a", 5}}},
        {"path-list", {read_path_list, "/a::/b/.|/a:2;/b:1|/a:-100.0|~/c//:/a"}},
        {"module-command",
         {[](Text text) {
              try_each({[&] { parse_module(as_arguments(text)); },
                        [&] { parse_ml(as_arguments(text)); }});
          },
          "-t --width=80 av gcc/12"}},
        {"manifest",
         {[](Text text) {
              const Manifest read = parse_manifest(text, "f");
              require(parse_manifest(join(format_manifest(read), ""), "f") == read);
          },
          "cairn-manifest 1\n/ d 755 0 0 0 0\n/a l 777 0 0 1 2 b\n/c c 600 0 0 0 0 1 3\n/d h "
          "/c\n/f f 644 0 0 0 0 8192 " +
              std::string(64, 'a') + " 1 0 4096 user.x=y\n"}},
        {"revision",
         {[](Text text) {
              const Revision read = parse_revision(text, "f");
              require(parse_revision(format_revision(read), "f") == read);
          },
          format_revision({.author = "a", .message = "b c", .parts = {Digest{}}})}},
        {"tag-history",
         {[](Text text) { std::ignore = TagHistory::parse(text, "f", 2).previous(); },
          "cairn-tag-history 1\ntag 5 0 1 a\ntag 6 1 2 a\n"}},
        {"recipe",
         {[](Text text) { parse_recipe(text, "/nonexistent/f"); },
          "[image]\nname = a\nepoch = 2020-01-01\n[packages]\ntool = mmdebstrap\nrelease = "
          "bookworm\ninstall = a, b\n"}},
        {"addon",
         {[](Text text) { parse_addon_manifest(text, "f"); },
          "[addon]\nformat = 1\nname = a\ntypes = g*\n[file]\npath = /x\nmode = 0400\nowner = "
          "a:b\n"}},
        {"dpkg-status",
         {[](Text text) { parse_dpkg_status(text); },
          "Package: a\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n\n"}},
        {"module-table",
         {[](Text text) { parse_table(text, "f"); },
          "_ModuleTable_ = {MTversion = 3, family = {}, mT = {a = {fn = \"/m/a/1.lua\", fullName = "
          "\"a/1\", loadOrder = 1, propT = {}, stackDepth = 0, status = \"active\", userName = "
          "[[a]],},}, mpathA = {\"/m\",},}"}},
        {"module-name",
         {[](Text text) {
              version_order(text);
              std::ignore = modules::Request::named(text).admits("1.2");
              JobRequest::parse(text);
          },
          "@climate,gcc/12.2rc1"}},
        {"module-changes", {[](Text text) { decode_changes(text); }, ""}},
        {"module-usage",
         {[](Text text) {
              read_log(as_file(text), {[](const UsageEntry&) {}, [](const std::string&) {}});
              parse_entry(text);
          },
          format_entry({})}},
    };
}

void read_sync_records(Text text) {
    using namespace sync;
    const std::string folder{state_folder.substr(1)};
    as_folder(folder + "/state", format_line("cairn-sync-state").append(text));
    Tree tree{
        as_folder(folder + "/runs/1/journal", format_line("cairn-sync-journal").append(text))};
    Reporter unheard{[](const Records&) {}};
    load_state(tree, unheard);
    for (const Entry& entry : read_run(tree, 1).entries) {
        if (!entry.path().empty()) {
            std::ignore = entry.item_before();
        }
    }
}

/// The text is a reference copy, a bar, and what the node's file has been edited to.
void read_template(Text text) {
    static const sync::Variables variables{.values = {{"a", "1"}, {"b", "@a@\n"}}, .header = "h\n"};
    const Text original = text.substr(0, text.find('|'));
    const std::string edited{text.substr(std::min(original.size() + 1, text.size()))};
    std::ignore = variables.expand(std::string{original}, "f");
    if (const auto contracted = variables.contract(edited, original, "f")) {
        require(variables.expand(*contracted, "f") == edited);
    }
}

Targets sync_targets() {
    using namespace sync;
    static const Identity node{"c1", "Bar", "compute", {"compute"}, "/nonexistent", "/nonexistent"};
    return {
        {"losf-machines",
         {[](Text text) { identify(parse_losf_ini(text, "f"), {"c1.bar"}); },
          "[Cluster-Names]\nclusters = Bar\n[Bar]\ndomainname = bar|x\ncompute = ^c\\d+\n"}},
        {"losf-config",
         {[](Text text) { parse_desired(parse_losf_ini(text, "f"), node); },
          "[ConfigFiles]\n/etc/a = yes\n[PartialConfigFiles]\n/etc/b = partial\n[SoftLinks]\n/l = "
          "/t\n[Permissions]\n/d/ "
          "= 0755\n"
          "[Services/compute]\nsshd = on\n[Users]\nann = uid=450 gid=0 comment=\"a b\"\n"}},
        {"losf-packages",
         {[](Text text) {
              const LosfFile lists = parse_losf_ini(text, "f");
              PackageWishes wishes;
              Words warnings;
              text.starts_with("[O") ? read_package_lists(lists, {}, node, wishes, warnings)
                                     : read_package_lists({}, lists, node, wishes, warnings);
          },
          "[Custom Packages]\nALL = @t\n[Custom Packages/Aliases]\n"
          "t = t-1-1.noarch name=t version=1 release=1 arch=noarch " +
              std::string(32, 'a') + " NODEPS\n"}},
        {"sync-records",
         {read_sync_records,
          "run\t1\tc1\t\t0\nchange\tfile\t/a\t\t\t\t\tpath\t/"
          "a\tf\t644\t0\t0\t\ndone\t0\nend\tok\n"}},
        {"sync-template", {read_template, "@losf_synced_file_notice@\nx=@a@\ny\n|h\nx=1\nz\n"}},
        {"sync-line", {[](Text text) { decode_line(text); }, "a\tb%09c"}},
        {"sync-block",
         {[](Text text) { require(block_of(with_block(text, "f", "x\n", "s"), "f") == "x\n"); },
          with_block("a\n", "f", "b\n", "s")}},
        {"accounts",
         {[](Text text) {
              AccountTexts files;
              const auto parts = split(text, '|');
              std::copy_n(parts.begin(), std::min(parts.size(), files.size()), files.begin());
              edit_accounts(files,
                            {{"ann", {}, false, {{"uid", "451"}, {"gid", "0"}, {"groups", "root"}}},
                             {"old", {}, true}},
                            {{"staff", {}, false, {{"gid", "50"}}}});
          },
          "root:x:0:0::/root:/bin/sh\nold:x:5:0::/:\n|root:x:0:old\n|root:*:1::::::\n|root:::\n"}},
        {"grub",
         {[](Text text) {
              heeds_saved_entry(text);
              boots_release(text, "6.1");
              is_newer_release(text, "6.1");
              menu_entry_for(text, "6.1");
          },
          "set default=\"${saved_entry}\"\nsubmenu 'a' --id s {\nmenuentry 'b' "
          "$menuentry_id_option 'c' {\nlinux /vmlinuz-6.1 ro\n}\n}\n"}},
    };
}

void read_sheet(Text text) {
    static inventory::Inventory nodes{{.folder = "/nonexistent"}, inventory::Access::rehearse};
    const inventory::Transaction never_committed{nodes.database()};
    import_sheet(nodes, text, "f", {});
}

void read_script(Text text) {
    using namespace provision;
    static Rolls none{{}, "/nonexistent"};
    const ExpandOptions options{{{"a", "$b"}}, Evals::skip};
    Expander expander{none, options};
    script_section("post", "/bin/sh", {}, script_text(expander, parse_document(text, "f")));
}

void read_graph(Text text) {
    const provision::Element root = provision::parse_document(text, "f");
    provision::Graph graph;
    graph.add(root);
    std::ignore = graph.walk("a", {});
    std::ignore = graph.draw("a", {});
}

/// As a Range header, as a URL's path, and as the head's answer to a node.
void read_http(Text text) {
    constexpr std::uint64_t size = 1000;
    const auto range = provision::range_in(text, size);
    require(!range || range->end <= size);
    // Nothing in that folder is public.
    require(!provision::open_served(as_folder("a/private", ""), text));
    provision::parse_identity(text, "u");
}

Targets provision_targets() {
    return {
        {"http", {read_http, "bytes=1-2\ncairn-node 1\nname n1\naddon a\n"}},
        {"sheet",
         {read_sheet,
          "Host name;MAC;rack;ip.ib;attr.x\nn1;02-00-00-00-00-01;1,0;10.0.0.1;\"a;\"\"b\"\n"}},
        {"dhcp",
         {[](Text text) { inventory::parse_address_request(text); },
          "E" + std::string(27, ' ') + "\x01\x01\x06" + std::string(233, ' ') +
              "\x63\x82\x53\x63\x35\x01\x01"}},
        {"report",
         {[](Text text) { inventory::Report::parse(text); },
          inventory::Report{"n1", {1, 2, 4, 900}, "failed", "x", 1}.text()}},
        {"condition",
         {[](Text text) {
              provision::evaluate_condition(text, {{"a", "7"}});
          },
          "not (a >= 7.0 and b is None) or 'x' in ['y', -1]"}},
        {"directive",
         {[](Text text) {
              const Text tag = text.substr(0, text.find(' '));
              provision::modern_directive(std::string{tag}, text.substr(tag.size()));
          },
          "network --bootproto=dhcp --nameserver 'a, b' --dhcpclass x\n%include /a"}},
        {"node-file",
         {read_script,
          "<!DOCTYPE post [<!ENTITY e 'x&a;'>]><post>&e;<var name='v' val='1'/><file name='&a;' "
          "mode='append' vars='expanded'>EOF</file></post>"}},
        {"graph",
         {read_graph,
          "<graph><edge from='a' arch='x'><to cond='1'>b</to></edge><order head='HEAD' "
          "gen='kgen'><tail>a</tail></order></graph>"}},
    };
}

}  // namespace

const Targets& fuzz_targets() {
    static const Targets all = [] {
        Targets merged = common_targets();
        for (Targets more : {health_targets(), image_and_module_targets(), sync_targets(),
                             provision_targets(), system_targets()}) {
            merged.merge(more);
        }
        return merged;
    }();
    return all;
}

}  // namespace cairn::testing
