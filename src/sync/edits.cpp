// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/edits.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

#include "common/paths.hpp"
#include "sync/config/references.hpp"
#include "sync/files/accounts.hpp"
#include "sync/files/block.hpp"
#include "sync/lines.hpp"
#include "sync/target.hpp"

namespace cairn::sync {
namespace {

using Type = Item::Type;

/// A node's version of a managed file that is not the configuration's.
struct Variant {
    Item node;
    Item wanted;
    /// The run that replaced and saved it, or 0 if it is still in place.
    int run = 0;
    bool is_edit = false;
    bool is_stale = false;
};

/// For each path, the last change of its content, and the run that made it.
std::map<std::string, std::pair<int, Entry>> last_replacements(Tree& tree, Reporter& report) {
    std::map<std::string, std::pair<int, Entry>> last;
    for (const int number : run_numbers(tree)) {
        report.step("reading the journal of run", std::to_string(number));
        Run run = read_run(tree, number);
        for (auto entry = run.entries.rbegin(); entry != run.entries.rend(); ++entry) {
            if (entry->fate != Entry::Fate::failed && !entry->path().empty() &&
                entry->change.kind != "permissions") {
                last.try_emplace(entry->change.target, number, *entry);
            }
        }
    }
    return last;
}

/// Without `only`, a saved version counts only if it was an edit.
std::map<std::string, Variant> find_variants(Target& target, const Desired& desired,
                                             const Words& only) {
    Tree& tree = target.tree;
    const PathFilter filter{only};
    require_managed(desired, only);
    FilePlan plan = plan_files(desired, tree, target.state.baselines, filter, target.report);
    for (const std::string& text : plan.problems) {
        target.report.problem(text);
    }
    std::map<std::string, Variant> variants;
    for (Edit& edit : plan.edits) {
        if (!edit.change.kind.empty() || is_account_path(edit.path)) {
            variants[edit.path] = {std::move(edit.before), std::move(edit.after), 0,
                                   edit.change.local_edit, edit.is_stale};
        }
    }
    for (const auto& [path, last] : last_replacements(tree, target.report)) {
        const auto& [run, entry] = last;
        const auto rule = desired.paths.find(path);
        if (variants.contains(path) || !filter.admits(path) || entry.change.saved.empty() ||
            rule == desired.paths.end() || !rule->second.reference ||
            (only.empty() && !entry.change.local_edit)) {
            continue;
        }
        Variant variant{entry.item_before(), tree.look(path, Tree::Depth::content), run,
                        entry.change.local_edit, entry.is_stale};
        const auto saved = tree.read(clean_path(entry.change.saved));
        if (!saved) {
            continue;
        }
        variant.node.content = *saved;
        if (rule->second.kind == PathRule::Kind::partial) {
            variant.wanted.content = with_block(*saved, path, text_of(desired, rule->second), "");
        }
        if (variant.node.content != variant.wanted.content) {
            variants[path] = std::move(variant);
        }
    }
    return variants;
}

std::string unified_diff(Target& target, const Words& labels, const std::string& old,
                         const std::string& now) {
    // In memory, so that a diff leaves no copy behind.
    const UniqueFd first{
        check_system(::memfd_create("old", MFD_CLOEXEC), "cannot make a file in memory")};
    write_all(first.get(), old, "a file in memory");
    const milliseconds timeout = std::chrono::minutes{1};
    target.report.step("comparing", labels.front(), timeout);
    const ProcessResult result =
        run_process({.argv = {"diff", "--unified", "--label", labels[0], "--label", labels[1],
                              fmt::format("/proc/{}/fd/{}", ::getpid(), first.get()), "-"},
                     .input = now,
                     .timeout = timeout});
    if (result.outcome != ProcessResult::Outcome::exited || result.code > 1) {
        throw Error{fmt::format("{}: diff {}", labels.front(), result.describe())};
    }
    return result.output;
}

std::string describe(Target& target, const std::string& path, const PathRule& rule,
                     const Variant& variant) {
    const auto& [node, wanted, run, is_edit, is_stale] = variant;
    const Words labels{
        path + " (configuration)",
        run == 0 ? path + (is_edit ? " (edited on the node)" : " (on the node)")
                 : fmt::format("{} ({}saved by run {})", path, is_edit ? "local edit, " : "", run)};
    const auto name = [](const Item& item) {
        return item.type == Type::link     ? "a link to " + item.content
               : item.type == Type::folder ? std::string{"a directory"}
                                           : std::string{item.exists() ? "a file" : "absent"};
    };
    if (node.type != wanted.type || (node.type == Type::link && node.content != wanted.content)) {
        return fmt::format("{}: is {}, and is to be {}\n", path, name(node), name(wanted));
    }
    const std::string attributes = run == 0 ? describe_attributes(node, wanted) : "";
    std::string text = attributes.empty() ? "" : fmt::format("{}: {}\n", path, attributes);
    if (node.content == wanted.content) {
        return text;
    }
    if (is_secret(path, rule, node, wanted)) {
        return text + labels[1] + ": differs; the content is secret and not shown\n";
    }
    if (node.content.find('\0') != std::string::npos ||
        wanted.content.find('\0') != std::string::npos) {
        return text + labels[1] + ": differs; the content is binary\n";
    }
    return text + unified_diff(target, labels, wanted.content, node.content);
}

void adopt(const Request& request, const Desired& desired, const std::string& path,
           const Variant& variant, bool for_this_host, Reporter& report) {
    const PathRule& rule = desired.paths.at(path);
    const Reference& reference = *rule.reference;
    const auto edited = rule.kind == PathRule::Kind::partial
                            ? block_of(variant.node.content, path)
                            : std::optional<std::string_view>{variant.node.content};
    if (!edited) {
        throw Error{path + " has no marked block to adopt"};
    }
    if (variant.is_stale && !request.force) {
        throw Error{
            fmt::format("{} has changed since the version of {} that was edited; adopting would "
                        "lose that change, unless --force says so",
                        reference.name, path)};
    }
    const std::string source = path_in(desired.identity.directory, reference.name);
    report.step("reading", source);
    const std::string original = read_file(source, largest_file);
    const auto text = rule.is_credential
                          ? std::optional{std::string{*edited}}
                          : desired.variables.contract(std::string{*edited}, original,
                                                       header_location(reference));
    if (!text) {
        throw Error{
            fmt::format("the edit of {} names a variable, which a sync would replace", path)};
    }
    const std::string suffix = "." + desired.identity.host;
    std::error_code failure;
    const std::string real = for_this_host && !source.ends_with(suffix)
                                 ? source + suffix
                                 : std::filesystem::canonical(source, failure).string();
    if (failure) {
        throw SystemError{"cannot write " + source, failure.value()};
    }
    if (!request.dry_run) {
        report.step("writing", real);
        Tree folder{parent_folder(real)};
        const std::string name = "/" + last_part(real);
        const Item before = folder.look(name, Tree::Depth::extended);
        const bool is_root = ::geteuid() == 0;
        folder.replace(name, before,
                       {Type::file, reference.mode, is_root ? reference.owner : ::geteuid(),
                        reference.group, *text, before.extended});
        folder.flush();
    }
    report.text(fmt::format("{} {} the edit of {}\n", real,
                            request.dry_run ? "would take" : "now has", path));
}

}  // namespace

void show_differences(const Request& request, Reporter& report) {
    report.step("opening", request.root);
    Target target{request.root, report};
    const Desired desired = read_desired(identify_host(request, report), report);
    target.begin({});
    for (const auto& entry : find_variants(target, desired, request.only)) {
        report.attempt([&] {
            const auto rule = desired.paths.find(entry.first);
            report.text(describe(target, entry.first,
                                 rule == desired.paths.end() ? PathRule{} : rule->second,
                                 entry.second));
        });
    }
}

void adopt_edits(const Request& request, bool for_this_host, Reporter& report) {
    report.step("opening", request.root);
    Target target{request.root, report};
    const Desired desired = read_desired(identify_host(request, report), report);
    target.begin({});
    const auto variants = find_variants(target, desired, request.only);
    for (const std::string& path : request.only) {
        report.attempt([&] {
            const auto rule = desired.paths.find(path);
            if (rule == desired.paths.end() || !rule->second.reference) {
                throw Error{path + " is not a file with a reference copy"};
            }
            const auto found = variants.find(path);
            if (found == variants.end() || found->second.node.type != Type::file ||
                found->second.node.content == found->second.wanted.content) {
                throw Error{path + " has no local edit"};
            }
            const Variant& variant = found->second;
            const bool is_first_sight = variant.run == 0 && !target.state.baselines.contains(path);
            if (!variant.is_edit && !is_first_sight && !request.force) {
                throw Error{path +
                            " has no local edit, only an older version; --force adopts that"};
            }
            adopt(request, desired, path, variant, for_this_host, report);
        });
    }
}

}  // namespace cairn::sync
