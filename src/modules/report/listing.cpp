// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/report/listing.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>

#include "common/text.hpp"
#include "modules/report/layout.hpp"

namespace cairn::modules {

bool Query::matches(Session& session, std::string_view text, const std::string& pattern) const {
    const auto same = [](unsigned char a, unsigned char b) {
        return std::tolower(a) == std::tolower(b);
    };
    return regexp ? session.matches(text, pattern)
                  : std::search(text.begin(), text.end(), pattern.begin(), pattern.end(), same) !=
                        text.end();
}

bool Query::selects(Session& session, std::string_view text) const {
    return patterns.empty() ||
           std::any_of(patterns.begin(), patterns.end(),
                       [&](const auto& pattern) { return matches(session, text, pattern); });
}

std::string Legend::mark(const std::string& name, const std::string& full_name,
                         const Standing& standing, const Properties& properties,
                         const std::vector<std::string>& more) {
    std::vector<std::string> marks;
    const auto add = [&](const std::string& mark, const std::string& meaning,
                         std::string_view colour) {
        marks.push_back(painted(mark, colour, session_.colour));
        meanings_.try_emplace(mark, meaning);
    };
    if (standing.hiding != Standing::Hiding::none) {
        standing.hiding == Standing::Hiding::soft ? add("s", "hidden, but can be the default", "")
                                                  : add("H", "hidden", "");
    }
    if (standing.ban != Standing::Ban::none) {
        standing.ban == Standing::Ban::now ? add("F", "forbidden", "red")
                                           : add("NF", "soon to be forbidden", "yellow");
    }
    for (const auto& [kind, tags] : properties) {
        const Value& display =
            session_.property_kinds()[kind]["displayT"][join({tags.begin(), tags.end()}, ":")];
        std::string mark = display["short"].words();
        std::erase_if(mark, [](char c) { return c == '(' || c == ')'; });
        if (!mark.empty()) {
            add(mark, display["doc"].words(), display["color"].text);
        }
    }
    for (const std::string& mark : more) {
        mark == "L"   ? add(mark, "loaded", "yellow")
        : mark == "D" ? add(mark, "the default", "")
                      : marks.push_back(mark);
    }
    std::string text =
        session_.has_hook("colorize_fullName")
            ? session_.call_hook("colorize_fullName", {full_name, name}).result.words()
            : "";
    if (text.empty()) {
        text = painted(full_name, "hidden",
                       session_.colour && standing.hiding != Standing::Hiding::none);
    }
    return marks.empty() ? text : text + " (" + join(marks, ",") + ')';
}

std::string Legend::text() const {
    std::string lines = meanings_.empty() ? "" : "\n  Where:\n";
    for (const auto& [mark, meaning] : meanings_) {
        lines += fmt::format("   {:<4}{}\n", mark + ':', meaning);
    }
    return lines;
}

bool is_listed(const Standing& standing, bool shows_hidden) {
    return standing.hiding == Standing::Hiding::none ||
           (shows_hidden && standing.hiding != Standing::Hiding::hard);
}

bool comes_before(const Version& a, const Version& b, bool ignore_case) {
    const int by_letters = ignore_case ? ::strcasecmp(a.name.c_str(), b.name.c_str()) : 0;
    const int by_name = by_letters != 0 ? by_letters : a.name.compare(b.name);
    return by_name != 0 ? by_name < 0 : std::tie(a.order, a.version) < std::tie(b.order, b.version);
}

std::string terse_suffix(const Session& session, const Standing& standing) {
    const std::string suffix =
        std::string{standing.hiding == Standing::Hiding::none ? "" : " <H>"} +
        (standing.ban == Standing::Ban::now    ? " <F>"
         : standing.ban == Standing::Ban::soon ? " <NF>"
                                               : "");
    return !suffix.empty() && session.settings.on("LMOD_TERSE_DECORATIONS") ? suffix : "";
}

Json module_json(const Modulefile& module, const Standing& standing, const Properties& properties) {
    Json tags = Json::object();
    for (const auto& [kind, values] : properties) {
        tags.set(kind.c_str(), json_array(values));
    }
    Json json = Json::object();
    json.set("name", module.name)
        .set("version", module.version)
        .set("full_name", module.full_name());
    json.set("file", module.file).set("hidden", standing.hiding != Standing::Hiding::none);
    json.set("forbidden", standing.ban == Standing::Ban::now).set("properties", std::move(tags));
    return json;
}

std::string with_advice(Session& session, std::string_view kind, std::string text,
                        std::string_view advice) {
    if (!session.has_hook("msgHook")) {
        return advice.empty() || session.quiet() ? text += '\n'
                                                 : text += fmt::format("\n{}\n\n", advice);
    }
    const auto [result, argument] = session.call_hook("msgHook", {kind, Value::list({text})});
    return result.is_table() ? join(result.texts(), "") : text;
}

}  // namespace cairn::modules
