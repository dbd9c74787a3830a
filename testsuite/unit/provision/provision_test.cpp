// SPDX-License-Identifier: GPL-2.0-or-later
#include <fmt/core.h>

#include "../chooser.hpp"
#include "../testing.hpp"
#include "common/encoding.hpp"
#include "common/file.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "inventory/csv.hpp"
#include "inventory/dhcp.hpp"
#include "inventory/life.hpp"
#include "inventory/sheet.hpp"
#include "provision/kickstart/condition.hpp"
#include "provision/kickstart/forms.hpp"
#include "provision/kickstart/graph.hpp"
#include "provision/kickstart/script.hpp"
#include "provision/status/page.hpp"

namespace cairn::testing {
namespace {

using namespace inventory;
using namespace provision;
using ::testing::HasSubstr;
using ::testing::Not;

/// In memory, on a network with 13 free addresses.
Inventory small_inventory() {
    Settings settings{
        .folder = "/nonexistent", .network = Network::parse("10.1.0.0/28"), .head = 0x0A010001};
    return {settings, Access::rehearse};
}

TEST(Csv, WhatIsWrittenIsReadBack) {
    Chooser chooser{1};
    for (int round = 0; round < 500; ++round) {
        Words cells{"first"};
        for (std::size_t count = chooser.below(5); count > 0; --count) {
            cells.emplace_back(trim(chooser.text_of({"a", ",", "\"", "\n", " ", ";", "ä"}, 6)));
        }
        const auto rows = parse_csv(decode_csv(format_csv_row(cells), "f"), ',', "f");
        ASSERT_EQ(rows.size(), 1U);
        ASSERT_EQ(rows[0].cells, cells);
    }
}

TEST(Sheet, AnyTextIsImportedOrRefusedWithItsFile) {
    Chooser chooser{2};
    Inventory inventory = small_inventory();
    int imported = 0;
    for (int round = 0; round < 1000; ++round) {
        const std::string text =
            "name,mac,rack\n" +
            chooser.text_of(
                {"n1", "n2", ",", ",", "\n", "\r", "\"", ";", "\xFF", "=", "7", "020000000001"}, 8);
        const Transaction never_committed{inventory.database()};
        try {
            const std::size_t added = import_sheet(inventory, text, "f", {}).added.size();
            ASSERT_EQ(inventory.nodes().size(), added);
            imported += added > 0 ? 1 : 0;
        } catch (const UsageError& error) {
            ASSERT_THAT(error.what(), HasSubstr("f:"));
        }
    }
    EXPECT_GT(imported, 50);
}

TEST(Inventory, EachNodeGetsTheHighestFreeAddress) {
    Chooser chooser{3};
    Inventory inventory = small_inventory();
    std::map<std::string, Ipv4> held;
    std::set<Ipv4> free;
    for (Ipv4 host = 2; host < 15; ++host) {
        free.insert(0x0A010000 + host);
    }
    for (int round = 0; round < 600; ++round) {
        const std::string name = fmt::format("n{}", chooser.below(26));
        if (held.contains(name)) {
            inventory.remove(name);
            free.insert(held.extract(name).mapped());
        } else if (free.empty()) {
            ASSERT_THAT(error_of([&] { inventory.add({{"name", name}}); }), HasSubstr("no free"));
        } else {
            held[name] = free.extract(*free.rbegin()).value();
            ASSERT_EQ(inventory.add({{"name", name}}).ip, format_ip(held[name]));
        }
    }
}

TEST(Values, AMacHasOneForm) {
    for (const char* const form : {"02:AB:00:01:02:0f", "02-ab-00-01-02-0F", "02ab.0001.020f",
                                   "02AB0001020F", "2:ab:0:1:2:f", "02ab00-01020f"}) {
        EXPECT_EQ(checked_mac(form), "02:ab:00:01:02:0f");
    }
    for (const char* const form : {"02:ab:00:01:02", "02:ab:00:01:02:0f:00", "2ab0001020f",
                                   "02:ab:00:01:02:0g", "02a:b00:01:02:0f", "", "::::::"}) {
        EXPECT_THROW(checked_mac(form), UsageError) << form;
    }
}

TEST(Dhcp, OnlyAWholeDiscoverCounts) {
    std::string packet(28 + 236, '\0');
    packet[0] = 0x45;
    packet.replace(28, 3, "\x01\x01\x06");
    packet.replace(56, 6, "\x02\xAB\x03\x04\x05\x06");
    packet += std::string{"\x63\x82\x53\x63"} + '\0' + "\x3C\x09PXEClient\x35\x01\x01";
    const auto request = parse_address_request(packet);
    ASSERT_TRUE(request);
    EXPECT_EQ(request->mac, "02:ab:03:04:05:06");
    EXPECT_TRUE(request->is_pxe);
    for (std::size_t size = 0; size < packet.size(); ++size) {
        EXPECT_FALSE(parse_address_request(packet.substr(0, size)));
    }
    Chooser chooser{4};
    for (int round = 0; round < 5000; ++round) {
        std::string damaged = packet;
        damaged[round % 2 == 0 ? 0 : 264 + chooser.below(19)] =
            static_cast<char>(chooser.below(256));
        EXPECT_EQ(parse_address_request(damaged).value_or(*request).mac, request->mac);
    }
}

TEST(Life, NoOrderOfEventsInstallsTwiceOrGivesASecretTwice) {
    Chooser chooser{5};
    Inventory inventory = small_inventory();
    Database& database = inventory.database();
    inventory.add({{"name", "n1"}});
    bool is_asked = false;
    bool has_secret = true;
    for (int round = 0; round < 3000; ++round) {
        const Node node = inventory.get("n1");
        ASSERT_EQ(node.boot == "install", is_asked);
        const std::size_t event = chooser.below(6);
        if (event == 0) {
            is_asked = inventory.change("n1", {{"boot", "install"}}).boot == "install";
        } else if (event == 1 && node.boot == "install") {
            record_network_boot(database, node, "bios", std::chrono::hours{1});
            has_secret = false;
        } else if (event == 2 && record_installation_start(database, node)) {
            is_asked = false;
        } else if (event == 3 && take_once(database, node, "key")) {
            ASSERT_FALSE(std::exchange(has_secret, true));
        } else if (event == 4) {
            record_installation_end(database, node, true);
            has_secret = true;
        } else if (event == 5) {
            record_report(database, node, {"n1", {1, 1, 1, 1000}});
            has_secret = true;
        }
    }
    EXPECT_EQ(events_of(database, inventory.get("n1")).size(), 51U);
}

TEST(Life, AReportKeepsItsDetailsOnOneLine) {
    const Report read =
        Report::parse(Report{"n1", {2, 4, 8, 900}, "failed", "a\nnode n2", 3, "/x"}.text());
    EXPECT_EQ(read.node, "n1");
    EXPECT_EQ(read.health_detail, "a node n2");
    EXPECT_EQ(read.drift, 3);
    EXPECT_THROW(Report::parse("cairn-report 2\n"), UsageError);
}

TEST(Condition, FollowsPython2) {
    const Attributes attributes{{"seven", "7"}, {"version", "7.0"},  {"on", "Yes"},
                                {"off", "n"},   {"name", "compute"}, {"empty", ""}};
    for (const char* const text : {" seven == 7",
                                   "version>=7",
                                   "seven == version",
                                   "on",
                                   "on == 1",
                                   "not off",
                                   "absent < -5",
                                   "absent is None",
                                   "empty is not None",
                                   "name > 99",
                                   "name != 'login'",
                                   "6 < seven <= 7",
                                   "off and absent or on",
                                   "not seven == 6",
                                   "name in ['nas', \"compute\",]",
                                   "name not in ('a', 'b')",
                                   "'put' in name",
                                   "(off or seven) == 7",
                                   "seven <> 8",
                                   "on == True"}) {
        EXPECT_TRUE(evaluate_condition(text, attributes)) << text;
    }
    for (const char* const text :
         {"absent", "empty", "off", "seven == '7'", "absent == 0", "absent >= 0", "8 < seven < 9",
          "not (seven >= 7)", "seven > 7", "seven != 7"}) {
        EXPECT_FALSE(evaluate_condition(text, attributes)) << text;
    }
    for (const char* const text :
         {"seven = 7", "seven ==", "(on", "on off", "'x", "f(1)", "1 + 1", "and", "7x"}) {
        EXPECT_THROW(evaluate_condition(text, attributes), UsageError) << text;
    }
    EXPECT_THAT(error_of([&] { evaluate_condition(std::string(100'000, '('), attributes); }),
                HasSubstr("nested"));
}

TEST(Condition, NegationInvertsWhateverCanBeRead) {
    Chooser chooser{6};
    const Attributes attributes{{"a", "1"}, {"b", "x"}};
    int read = 0;
    for (int round = 0; round < 5000; ++round) {
        const std::string text =
            chooser.text_of({"a ", "b ", "c ", "1 ", "'x'", "(", ")", "not ", "and ", "or ",
                             "==", "<", "is ", "in ", "[", "'", "-"},
                            5);
        std::optional<bool> value;
        if (error_of([&] { value = evaluate_condition(text, attributes); }); value) {
            ASSERT_NE(evaluate_condition("not (" + text + ")", attributes), *value) << text;
            ++read;
        }
    }
    EXPECT_GT(read, 200);
}

TEST(Graph, EveryOrderHoldsOrACycleIsNamed) {
    Chooser chooser{7};
    const Words names{"a", "b", "c", "d", "e", "f", "g"};
    for (int round = 0; round < 500; ++round) {
        std::string text = "<graph><edge from='a'><to>" + join(names, "</to><to>") + "</to></edge>";
        std::array<std::array<bool, 7>, 7> before{};
        for (std::size_t count = chooser.below(9); count > 0; --count) {
            const std::size_t head = chooser.below(7);
            const std::size_t tail = chooser.below(7);
            before.at(head).at(tail) = true;
            text += fmt::format("<order head='{}' tail='{}'/>", names[head], names[tail]);
        }
        bool has_cycle = false;
        for (std::size_t at = 0; at < 343; ++at) {
            const auto [via, from, to] = std::array{at / 49, at / 7 % 7, at % 7};
            before[from][to] = before[from][to] || (before[from][via] && before[via][to]);
            has_cycle = has_cycle || before[from][from];
        }
        const Element root = parse_document(text + "</graph>", "g");
        Graph graph;
        graph.add(root);
        if (has_cycle) {
            ASSERT_THAT(error_of([&] { std::ignore = graph.walk("a", {}); }),
                        HasSubstr("g:1: the order has a cycle"));
            continue;
        }
        const auto steps = graph.walk("a", {});
        ASSERT_EQ(steps.size(), 7U);
        for (std::size_t at = 0; at < 49; ++at) {
            ASSERT_FALSE(at / 7 < at % 7 &&
                         before.at(steps[at % 7].name[0] - 'a').at(steps[at / 7].name[0] - 'a'))
                << text;
        }
    }
}

TEST(Xml, AnyTextIsReadOrRefusedWithItsFile) {
    Chooser chooser{8};
    for (int round = 0; round < 3000; ++round) {
        const std::string text =
            chooser.one_of({"", "<!DOCTYPE k [<!ENTITY e '&x;<a/>'>]>",
                            "<!DOCTYPE k SYSTEM 'x' [<!ATTLIST k a CDATA '&y;'>]>"}) +
            "<k>" +
            chooser.text_of({"<a b='&x;'/>", "<a>", "</a>", "&x;", "&e;", "&", "\n", "\xE9",
                             "\xEF\xB7\x90", "\xEF\xB7\x91", "<![CDATA[&x;]]>"},
                            6) +
            "</k>";
        try {
            for (const Element& child : parse_document(text, "f").children) {
                fill_entities(child.text, [](const std::string& name, int) { return name; });
            }
        } catch (const ConfigError& error) {
            ASSERT_THAT(error.what(), HasSubstr("f:"));
        }
    }
}

TEST(Script, NoBodyEndsItsSection) {
    Chooser chooser{9};
    for (int round = 0; round < 2000; ++round) {
        const std::string body = chooser.text_of({"%end", "%post", "%", " ", "\t", "\n", "x"}, 6);
        const std::string section = script_section("post", "/bin/sh", {}, body);
        Words keywords;
        for (const std::string_view line : split(section, '\n')) {
            if (const auto words = split_words(line);
                !words.empty() && (words[0] == "%end" || words[0] == "%post")) {
                keywords.emplace_back(words[0]);
            }
        }
        ASSERT_EQ(keywords, (Words{"%post", "%end"})) << body;
    }
}

TEST(Forms, GiveEachNodeWhatItWouldGetAlone) {
    Chooser chooser{10};
    const ScratchFolder roll{"cairn-roll"};
    make_folders(roll.path() + "/nodes");
    make_folders(roll.path() + "/include");
    write_file_atomically(roll.path() + "/include/n1", "only for n1");
    const Words sections{
        "<post>echo &hostname; <var name='rank'/></post>",
        "<main><network>--hostname=&hostname;</network><zerombr>&hostname;</zerombr></main>",
        "<post cond='rank > 1'>high</post>",
        "<post cond=\"'&hostname;' == 'n1'\">first</post>",
        "<package>&hostname;</package><package>n1</package>",
        "<post><sinclude file='&hostname;'/></post>",
        "<post>\n%&hostname;\n</post>",
        "<post>&hostname;\n%end</post>",
        "<post><file name='x' vars='expanded'>EOF\n&hostname;</file></post>",
        "<debug>&rank;</debug>"};
    for (int round = 0; round < 100; ++round) {
        const std::string text = chooser.text_of(sections, 3);
        write_file_atomically(roll.path() + "/nodes/compute.xml",
                              "<kickstart>" + text + "</kickstart>");
        KickstartForms forms{{roll.path()}, "/nonexistent"};
        Rolls rolls{{roll.path()}, "/nonexistent"};
        for (const char* const name : {"n2", "n1", "end", "yes", "EOF_1", "$x"}) {
            const KickstartRequest request{
                {with_built_ins({{"appliance", "compute"},
                                 {"hostname", name},
                                 {"rank", std::to_string(chooser.below(4))}})}};
            ASSERT_EQ(forms.text_for(request), make_kickstart(rolls, request).text) << text;
        }
    }
}

TEST(Page, NothingThatANodeSaysIsMarkup) {
    const std::string hostile = "<x y='\"'>\xFF\xC2\x9B";
    Snapshot snapshot{.health_history = {{hostile, 1, hostile, hostile}}, .slurm_fault = hostile};
    Node node{.name = hostile, .appliance = hostile};
    node.state = {
        .health = "failed", .health_detail = hostile, .drift = 1, .drift_detail = hostile};
    snapshot.nodes = {{node, &state_kinds[4], hostile}, {node, &state_kinds[4], hostile}};
    const auto fold = [](const Words& names) { return join(names, ","); };
    for (const std::string& page :
         {cluster_page(snapshot, fold), node_page(snapshot.nodes[0], snapshot.health_history)}) {
        EXPECT_THAT(page, HasSubstr("&#60;x y=&#39;&#34;&#39;&#62;"));
        EXPECT_THAT(page, Not(HasSubstr("<x")));
        EXPECT_THAT(page, Not(HasSubstr("\xC2\x9B")));
        EXPECT_TRUE(is_utf8(page));
    }
}

}  // namespace
}  // namespace cairn::testing
