// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/render.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/encoding.hpp"
#include "common/local_time.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

std::string change_text(const Change& change) {
    return one_line(fmt::format("{:<11} {}: {}{}", change.kind, change.target, change.detail,
                                !change.local_edit     ? ""
                                : change.saved.empty() ? "; edited on the node"
                                                       : "; the local edit is saved"));
}

Json change_json(const Change& change) {
    Json object = Json::object();
    object.set("kind", change.kind)
        .set("target", change.target)
        .set("detail", change.detail)
        .set("local_edit", change.local_edit)
        .set("saved", text_or_null(change.saved));
    return object;
}

std::string counted(std::size_t count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string summary(const Outcome& outcome, bool is_dry) {
    if (!outcome.fact("held").empty()) {
        return fmt::format("HELD: nothing is done while {} exists, unless with --force",
                           outcome.fact("held"));
    }
    Words parts{outcome.changes.empty() ? "no changes" : counted(outcome.changes.size(), "change")};
    if (!outcome.deferred.empty()) {
        parts.push_back(fmt::format("{} put off until the node is idle", outcome.deferred.size()));
    }
    if (!outcome.problems.empty()) {
        parts.push_back(counted(outcome.problems.size(), "problem"));
    }
    std::string text = fmt::format("{}: {}",
                                   outcome.status != 0       ? "FAILED"
                                   : outcome.changes.empty() ? "OK"
                                   : is_dry                  ? "WOULD UPDATE"
                                                             : "UPDATED",
                                   join(parts, ", "));
    if (!outcome.fact("undone").empty()) {
        return text + ", to undo run " + outcome.fact("undone");
    }
    return outcome.fact("type").empty()
               ? text
               : fmt::format("{} -> {}/{}", text, outcome.fact("cluster"), outcome.fact("type"));
}

std::string time_text(std::time_t time) {
    return local_time(time, "%FT%T%z");
}

}  // namespace

std::string outcome_text(const Outcome& outcome, bool is_dry) {
    std::string text;
    for (const Change& change : outcome.changes) {
        text += change_text(change) + '\n';
    }
    for (const Change& change : outcome.deferred) {
        text += change_text(change) + " (put off)\n";
    }
    text += outcome.text + (outcome.text.empty() || outcome.text.ends_with('\n') ? "" : "\n");
    if (const std::string kernel = outcome.fact("reboot"); !kernel.empty()) {
        text += fmt::format(
            "A reboot is needed for the kernel {}{}\n", kernel,
            outcome.fact("reboot_asked").empty() ? "" : "; Slurm has been asked for one");
    }
    return text + summary(outcome, is_dry) + '\n';
}

Words remark_lines(const Outcome& outcome) {
    Words lines;
    for (const std::string& warning : outcome.warnings) {
        lines.push_back(one_line("warning: " + warning));
    }
    std::transform(outcome.problems.begin(), outcome.problems.end(), std::back_inserter(lines),
                   one_line);
    return lines;
}

Json outcome_json(const Outcome& outcome, bool is_dry) {
    const auto as_text = [](const std::string& text) { return Json{text}; };
    Json object = Json::object();
    for (const char* const name : {"host", "cluster", "type", "directory", "commit", "reboot"}) {
        object.set(name, text_or_null(outcome.fact(name)));
    }
    for (const char* const name : {"run", "undone"}) {
        const auto number = parse_integer<int>(outcome.fact(name));
        object.set(name, number ? Json{*number} : Json{});
    }
    object.set("ok", outcome.status == 0)
        .set("dry_run", is_dry)
        .set("held", !outcome.fact("held").empty())
        .set("changes", json_array(outcome.changes, change_json))
        .set("deferred", json_array(outcome.deferred, change_json))
        .set("problems", json_array(outcome.problems, as_text))
        .set("warnings", json_array(outcome.warnings, as_text))
        .set("output", outcome.text);
    return object;
}

std::string log_text(Tree& tree, const PathFilter& filter, bool as_json, Reporter& report) {
    std::vector<int> numbers = run_numbers(tree);
    std::reverse(numbers.begin(), numbers.end());
    std::string text;
    Json entries = Json::array();
    for (const int number : numbers) {
        report.step("reading the journal of run", std::to_string(number));
        Run run;
        report.attempt([&] { run = read_run(tree, number); });
        std::string heading = fmt::format("run {}  {}  {}{}\n", number, time_text(run.time),
                                          run.undoes != 0 ? fmt::format("undoes run {}", run.undoes)
                                          : run.commit.empty() ? "no commit"
                                                               : "commit " + run.commit,
                                          run.ended ? "" : "  (did not end)");
        for (const Entry& entry : run.entries) {
            Change change = entry.change;
            if (entry.fate == Entry::Fate::failed || (change.kind.empty() && filter.only.empty()) ||
                !(filter.admits(change.target) || filter.admits(entry.path()))) {
                continue;
            }
            change.kind = change.kind.empty() ? "implied" : change.kind;
            const bool is_sure = entry.fate == Entry::Fate::done;
            text += fmt::format("{}  {}{}\n", std::exchange(heading, ""), change_text(change),
                                is_sure ? "" : " (perhaps not done)");
            if (!change.saved.empty() && tree.status(clean_path(change.saved))) {
                text += one_line("              before: " + tree.outside(change.saved)) + '\n';
            }
            Json object = change_json(change);
            object.set("run", number)
                .set("time", run.time)
                .set("commit", text_or_null(run.commit))
                .set("done", is_sure);
            entries.append(std::move(object));
        }
    }
    return as_json ? Json::object().set("changes", std::move(entries)).text() + '\n' : text;
}

}  // namespace cairn::sync
