// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/kickstart.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>

#include "common/encoding.hpp"
#include "common/installation.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "provision/kickstart/blanks.hpp"
#include "provision/kickstart/condition.hpp"
#include "provision/kickstart/directives.hpp"
#include "provision/kickstart/script.hpp"

namespace cairn::provision {
namespace {

using inventory::attribute_or;

/// Gathers the sections of all nodes.
class Builder {
  public:
    Builder(Rolls& rolls, const KickstartRequest& request)
        : rolls_{rolls}, request_{request}, expander_{rolls, request.expand} {}

    void add_file(const Element& root) {
        if (root.name != "kickstart") {
            root.refuse("a node file must start with <kickstart>");
        }
        if (passes(root, request_.expand.attributes)) {
            expander_.visit(
                root,
                [&](std::string_view text) {
                    if (!trim(text).empty() && !request_.packages_only) {
                        expander_.warn(root.where,
                                       "text outside a section is left out: " + quote(trim(text)));
                    }
                },
                [&](const Element& element) { add_section(element); });
        }
    }

    /// Each counts once, however often it is named.
    void add_snippet(const std::string& name, const Location& where) {
        const Element* const root = rolls_.snippet(name);
        if (root == nullptr) {
            throw ConfigError{where, "there is no snippet " + quote(name) +
                                         did_you_mean(name, rolls_.snippet_names())};
        }
        if (snippets_.insert(name).second) {
            expander_.nested(*root, [&] { add_file(*root); });
        }
    }

    void finish(Kickstart& kickstart) {
        expander_.finish();
        kickstart.packages.assign(enabled_.begin(), enabled_.end());
        kickstart.warnings.insert(kickstart.warnings.end(), expander_.warnings.begin(),
                                  expander_.warnings.end());
        if (request_.packages_only) {
            return;
        }
        std::string& text = kickstart.text;
        text = "# Made by cairn kickstart from these nodes, in this order:\n";
        for (const std::string& name : kickstart.nodes) {
            text += "#   " + one_line(name) + '\n';
        }
        const Attributes& attributes = request_.expand.attributes;
        text += fmt::format("{}\n{}\n%packages {}\n", debug_, main_,
                            attribute_or(attributes, "packages_options", "--ignoremissing"));
        for (const std::string& name : enabled_) {
            text += name + '\n';
        }
        for (const std::string& name : disabled_) {
            text += enabled_.contains(name) ? "" : '-' + name + '\n';
        }
        text += "%end\n" + sections_["pre"] + sections_["post"];
        for (const auto& [order, script] : boot_) {
            text += '\n' + script_section("post", "/bin/sh", {},
                                          fmt::format("cat >> /etc/sysconfig/rocks-{} {}", order,
                                                      here_document(script)));
        }
        text += sections_["last"] + sections_["onerror"];
    }

    /// From here on, a <post> comes after all others.
    void begin_last() { is_last_ = true; }

  private:
    void add_section(const Element& element) {
        static const std::set<std::string_view> silent{"description", "changelog", "copyright",
                                                       "screen"};
        const std::string& tag = element.name;
        if (tag == "package") {
            add_package(element);
        } else if (tag == "snippet") {
            element.allow_only("name arch os release cond");
            add_snippet(expander_.attribute(element, "name"), element.where);
        } else if (silent.contains(tag) || request_.packages_only) {
            return;
        } else if (tag == "main") {
            add_main(element);
        } else if (tag == "pre" || tag == "post" || tag == "configure" || tag == "onerror") {
            add_script(element);
        } else if (tag == "ansible") {
            add_text(element, "post", "/bin/bash", {}, playbook_script(expander_, element));
        } else if (tag == "boot") {
            add_boot(element);
        } else if (tag == "debug") {
            const std::string text = expander_.text_of(element);
            for (const std::string_view line : split(trim(text), '\n')) {
                debug_ += "# " + one_line(line) + '\n';
            }
        } else {
            expander_.warn(element.where,
                           fmt::format("<{}> is no section, and is left out{}", tag,
                                       did_you_mean(tag, {"main", "package", "pre", "post",
                                                          "configure", "boot", "snippet"})));
        }
    }

    void add_package(const Element& element) {
        element.allow_only("type disable arch os release cond");
        const std::string type = to_lower(element.attribute("type"));
        if (!type.empty() && type != "meta" && type != "rpm") {
            element.refuse("the type is rpm or meta, not " + quote(type));
        }
        const std::string text = expander_.text_of(element);
        require_no_blank(text);
        const bool is_group = type == "meta" || trim(text).starts_with('@');
        for (const std::string_view piece :
             is_group ? split(trim(text), '\n') : split_words(text)) {
            const std::string name{trim(piece)};
            if (name.starts_with('%')) {
                element.refuse(quote(name) + " is not a package's name");
            }
            if (!name.empty()) {
                (element.attributes.contains("disable") ? disabled_ : enabled_)
                    .insert(is_group && !name.starts_with('@') ? '@' + name : name);
            }
        }
    }

    void add_main(const Element& main) {
        main.allow_only("arch os release cond");
        const auto add_stray = [&](std::string_view text) {
            if (!trim(text).empty()) {
                expander_.warn(main.where,
                               "text outside a command is left out: " + quote(trim(text)));
            }
        };
        expander_.visit(main, add_stray, [&](const Element& command) {
            command.allow_only(command.name == "clearpart" ? "partition arch os release cond"
                                                           : "arch os release cond");
            const std::string scheme = command.attribute("partition");
            if (!scheme.empty() &&
                scheme != attribute_or(request_.expand.attributes, "partition", scheme)) {
                return;
            }
            const std::size_t skipped = expander_.skipped;
            const Directive directive = modern_directive(command.name, expander_.text_of(command));
            main_ += expander_.skipped == skipped
                         ? directive.lines
                         : fmt::format("# {} is left out, as it needs eval\n", command.name);
            for (const std::string& remark : directive.remarks) {
                expander_.warn(command.where, remark);
            }
        });
    }

    void add_script(const Element& element) {
        element.allow_only(element.name == "configure"
                               ? "phase interpreter arg chroot arch os release cond"
                               : "interpreter arg chroot arch os release cond");
        const std::string phases = to_lower(element.attribute("phase"));
        if (!phases.empty() && std::ranges::none_of(split(phases, ','), [](std::string_view phase) {
                return trim(phase) == "pre" || trim(phase) == "post";
            })) {
            return;
        }
        std::string interpreter = expander_.attribute(element, "interpreter");
        const std::string arguments = expander_.attribute(element, "arg");
        Words options;
        for (const std::string_view word : split_words(arguments)) {
            if (word.starts_with("--interpreter=")) {
                interpreter = word.substr(word.find('=') + 1);
            } else if (!options.empty() && options.back() == "--interpreter" &&
                       !word.starts_with('-')) {
                interpreter = word;
                options.pop_back();
            } else {
                options.emplace_back(word);
            }
        }
        if (std::erase(options, "--interpreter") > 0 ||
            (element.name == "pre" && std::erase(options, "--nochroot") > 0)) {
            expander_.warn(element.where,
                           fmt::format("Anaconda would refuse arg={}, so a part is left out",
                                       quote(arguments)));
        }
        add_text(element, element.name == "configure" ? "post" : element.name,
                 interpreter.empty() ? "/bin/bash" : interpreter, options,
                 script_text(expander_, element));
    }

    void add_text(const Element& element, const std::string& kind, const std::string& interpreter,
                  const Words& options, const std::string& body) {
        if (!trim(body).empty()) {
            sections_[kind == "post" && is_last_ ? "last" : kind] +=
                fmt::format("\n# {}:{}\n{}", one_line(last_part(element.where.file)),
                            element.where.line, script_section(kind, interpreter, options, body));
        }
    }

    void add_boot(const Element& element) {
        element.allow_only("order arch os release cond");
        const std::string order = to_lower(element.attribute("order"));
        if (!order.empty() && order != "pre" && order != "post") {
            element.refuse("the order is pre or post, not " + quote(order));
        }
        boot_[order.empty() ? "pre" : order] += script_text(expander_, element) + '\n';
    }

    Rolls& rolls_;
    const KickstartRequest& request_;
    Expander expander_;
    std::set<std::string> snippets_;
    std::set<std::string> enabled_;
    std::set<std::string> disabled_;
    std::string debug_;
    std::string main_;
    Attributes sections_;
    Attributes boot_;
    bool is_last_ = false;
};

Attributes network_attributes(const inventory::Settings& settings) {
    using inventory::format_ip;
    Attributes attributes{{"cairn_server", settings.server_url()},
                          {"Kickstart_PrivateDNSDomain", settings.domain},
                          {"Kickstart_PrivateHostname", std::string{inventory::head_alias}},
                          {"Kickstart_PrivateKickstartBasedir", "files"}};
    if (settings.network) {
        const inventory::Network& network = *settings.network;
        const std::string head = format_ip(settings.head);
        for (const auto& [name, value] :
             Attributes{{"Address", head},
                        {"DNSServers", head},
                        {"NTPHost", head},
                        {"SyslogHost", head},
                        {"KickstartHost", fmt::format("{}:{}", head, settings.port)},
                        {"Gateway", format_ip(settings.router.value_or(settings.head))},
                        {"Network", format_ip(network.base)},
                        {"Netmask", format_ip(network.mask)},
                        {"NetmaskCIDR", std::to_string(std::popcount(network.mask))},
                        {"Broadcast", format_ip(network.broadcast())}}) {
            attributes["Kickstart_Private" + name] = value;
        }
    }
    return attributes;
}

}  // namespace

Attributes with_built_ins(Attributes given) {
    utsname machine{};
    ::uname(&machine);
    const std::string appliance = given.at("appliance");
    const std::string version = attribute_or(given, "version", "7.0");
    given.merge(Attributes{{"os", "linux"},
                           {"arch", machine.machine},
                           {"graph", "default"},
                           {"cairn_prefix", parent_folder(installation().bin)},
                           {"distribution", "dist"},
                           {"root", appliance},
                           {"membership", appliance},
                           {"version", version},
                           {"rocks_version_major", version.substr(0, version.find('.'))}});
    return given;
}

Attributes attributes_of(const inventory::Settings& settings, const inventory::Inheritance& shared,
                         const inventory::Node& node) {
    Attributes attributes{{"hostname", node.name},
                          {"hostaddr", node.ip},
                          {"hostmac", node.mac},
                          {"appliance", node.appliance},
                          {"membership", node.membership},
                          {"rack", node.rack ? std::to_string(*node.rack) : ""},
                          {"rank", node.rank ? std::to_string(*node.rank) : ""}};
    std::erase_if(attributes, [](const auto& entry) { return entry.second.empty(); });
    attributes.merge(shared.of(node));
    attributes.merge(network_attributes(settings));
    return attributes;
}

Kickstart list_nodes(Rolls& rolls, const Attributes& attributes) {
    const Graph& graph = rolls.graph(attributes.at("graph"));
    Kickstart kickstart{.warnings = graph.warnings};
    for (const Step& step : graph.walk(attributes.at("root"), attributes)) {
        if (rolls.node(step.name).empty()) {
            const std::string cause =
                fmt::format("no roll has the node file nodes/{}.xml{}", step.name,
                            did_you_mean(step.name, rolls.node_names()));
            step.via.file.empty() ? throw UsageError{cause} : throw ConfigError{step.via, cause};
        }
        kickstart.nodes.push_back(step.name);
    }
    return kickstart;
}

Kickstart make_kickstart(Rolls& rolls, const KickstartRequest& request) {
    Kickstart kickstart = list_nodes(rolls, request.expand.attributes);
    Builder builder{rolls, request};
    for (const std::string& name : request.first_snippets) {
        builder.add_snippet(name, {"the server"});
    }
    for (const std::string& name : kickstart.nodes) {
        for (const Element* const file : rolls.node(name)) {
            builder.add_file(*file);
        }
    }
    builder.begin_last();
    std::string named = attribute_or(request.expand.attributes, "snippets");
    std::replace(named.begin(), named.end(), ',', ' ');
    for (const std::string_view name : split_words(named)) {
        builder.add_snippet(std::string{name}, {"the attribute snippets"});
    }
    for (const std::string& name : request.last_snippets) {
        builder.add_snippet(name, {"the server"});
    }
    builder.finish(kickstart);
    return kickstart;
}

}  // namespace cairn::provision
