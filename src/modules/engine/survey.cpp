// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/engine/survey.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "common/text.hpp"
#include "modules/catalog/packing.hpp"
#include "modules/engine/effects.hpp"
#include "modules/engine/watchdog.hpp"

namespace cairn::modules {
namespace {

/// A note is this mark and then, packed: the module's full name and name, the variables that it
/// read, and the fields of its description.
constexpr char described = 'd';
constexpr int most_route_steps = 100000;
constexpr std::size_t most_warnings = 10;

/// A large tree takes some ten MiB of small objects. Where the kernel grants huge pages for them,
/// a listing takes a sixth less time.
void ask_for_huge_pages() {
    constexpr std::size_t size = std::size_t{24} << 20;
    ::mallopt(M_MMAP_THRESHOLD, size + size / 4);
    ::mallopt(M_TRIM_THRESHOLD, 2 * size);
    void* const block = ::valloc(size);
    ::madvise(block, size, MADV_HUGEPAGE);
    std::free(block);
}

Description::Texts unpack_all(std::string_view packed) {
    Description::Texts texts;
    while (!packed.empty()) {
        texts.push_back(unpack(packed));
    }
    return texts;
}

/// Gathers what a file's statements tell of it.
struct Notes {
    void take(const Statement& statement) {
        const Verb verb = statement.verb;
        if (verb == Verb::help) {
            help += statement.text();
        } else if (verb == Verb::whatis) {
            pack(whatis, statement.text());
        } else if ((verb == Verb::prepend_path || verb == Verb::append_path) &&
                   statement.word(0) == "MODULEPATH" && statement.arguments[1].truth()) {
            for (const std::string_view folder : split(statement.word(1), ':')) {
                pack(folders, folder);
            }
        } else if (verb == Verb::extensions) {
            for (const Value& list : statement.arguments) {
                for (const std::string_view name : split(list.text, ',')) {
                    pack(extensions, trim(name));
                }
            }
        } else if (verb == Verb::add_property) {
            pack(properties, statement.word(0));
            pack(properties, statement.word(1));
        }
    }

    std::string help;
    std::string whatis;
    std::string folders;
    std::string extensions;
    std::string properties;
};

}  // namespace

std::optional<Description> read_note(std::string_view note, const Version& version,
                                     const Environment& environment) {
    if (!note.starts_with(described)) {
        return std::nullopt;
    }
    note.remove_prefix(1);
    if (unpack(note) != version.name) {
        return std::nullopt;
    }
    for (std::string_view variables = unpack(note); !variables.empty();) {
        const Setting& now = environment.seen(unpack(variables));
        if (const std::string_view then = unpack(variables);
            then.empty() ? now.has_value() : now != then.substr(1)) {
            return std::nullopt;
        }
    }
    return Description{&version,     unpack(note), !unpack(note).empty(), unpack(note),
                       unpack(note), unpack(note), unpack(note),          unpack(note)};
}

Description::Texts Description::whatis() const {
    return unpack_all(packed_whatis);
}

Description::Texts Description::folders() const {
    return unpack_all(packed_folders);
}

Description::Texts Description::extensions() const {
    Texts names = unpack_all(packed_extensions);
    std::erase(names, "");
    return names;
}

std::string_view Description::fact(std::string_view key) const {
    for (std::string_view rest = packed_whatis; !rest.empty();) {
        const std::string_view line = unpack(rest);
        if (const std::size_t colon = line.find(':');
            colon != std::string_view::npos &&
            equal_ignoring_case(trim(line.substr(0, colon)), key)) {
            return trim(line.substr(colon + 1));
        }
    }
    return {};
}

Properties Description::properties() const {
    Properties all;
    for (std::string_view rest = packed_properties; !rest.empty();) {
        auto& tags = all[std::string{unpack(rest)}];
        for (const std::string_view tag : split(unpack(rest), ':')) {
            tags.emplace(tag);
        }
    }
    return all;
}

Survey::Survey(Session& session, bool whole) : session_{session} {
    Catalog& catalog = session.catalog;
    ask_for_huge_pages();
    catalog.use_indexes();
    std::vector<Tree*> trees = catalog.path();
    for (std::size_t next = 0; next < trees.size(); ++next) {
        // Warnings about rc files must be seen.
        errors_.reset();
        for (const Version* version : trees[next]->all()) {
            const Description& description = modules_.emplace_back(describe(*version));
            for (const std::string_view folder :
                 whole ? description.folders() : Description::Texts{}) {
                Tree* const opened = &catalog.tree(tidy_path(folder, session.home()));
                openers_[opened].push_back(version);
                if (std::find(trees.begin(), trees.end(), opened) == trees.end()) {
                    trees.push_back(opened);
                }
            }
        }
    }
    errors_.reset();
    output_.reset();
    input_.reset();
    catalog.save_indexes(true);
}

std::string Survey::evaluate(const Version& version, Inputs& inputs) {
    if (!output_) {
        input_.emplace(STDIN_FILENO);
        output_.emplace(STDOUT_FILENO);
    }
    if (!errors_) {
        errors_.emplace(STDERR_FILENO);
    }
    Notes notes;
    std::vector<std::string> own_variables;
    Frame frame{{version.name, version.version, version.full_name(), version.file},
                Mode::spider,
                {},
                &inputs};
    frame.perform = [&](const Statement& statement) {
        if (statement.verb <= Verb::pushenv && !inputs.variables.contains(statement.word(0))) {
            own_variables.push_back(statement.word(0));
        }
        pretend_to_set(session_, statement);
        notes.take(statement);
    };
    const Session::Scope scope{session_, frame};
    const Environment::Mark mark = session_.environment.mark();
    std::string problem;
    bool is_broken = false;
    try {
        session_.evaluate();
    } catch (const SystemError& error) {
        // The caller may be let in later without any change to the file.
        problem = error.what();
        inputs.unknown = true;
    } catch (const Error& error) {
        problem = error.what();
        // Tcl looks through its library for a command that it does not know.
        is_broken = (!inputs.unknown || problem.find("invalid command name") != std::string::npos ||
                     problem.find("still running after") != std::string::npos) &&
                    std::all_of(inputs.variables.begin(), inputs.variables.end(),
                                [](const auto& read) { return read.second.has_value(); });
    }
    if (stop_watching_children()) {
        problem = version.file + ": a program that it started did not end in time";
        is_broken = true;
    }
    if (session_.has_hook("load_spider")) {
        frame.inputs = nullptr;
        session_.call_hook("load_spider", {Value::table()
                                               .with("fn", version.file)
                                               .with("modFullName", version.full_name())
                                               .with("sn", version.name)});
    }
    session_.environment.roll_back(mark);
    std::string variables;
    for (const auto& [name, value] : inputs.variables) {
        if (!inputs.unknown &&
            std::find(own_variables.begin(), own_variables.end(), name) == own_variables.end()) {
            pack(variables, name);
            pack(variables, value ? '=' + *value : "");
        }
    }
    std::string note{described};
    for (const std::string_view field : std::initializer_list<std::string_view>{
             version.name, variables, problem, is_broken ? "broken" : "", notes.help, notes.whatis,
             notes.folders, notes.extensions, notes.properties}) {
        pack(note, field);
    }
    return note;
}

Description Survey::describe(const Version& version) {
    Index* const index = version.tree->index();
    Index::Slot* const slot = index == nullptr ? nullptr : &index->slot(version.file);
    if (slot != nullptr && !session_.has_hook("decorate_module")) {
        if (const auto known = read_note(slot->note, version, session_.environment)) {
            return *known;
        }
    }
    if (const auto limit = session_.survey_limit;
        limit.count() > 0 && std::chrono::steady_clock::now() - start_ > limit) {
        session_.catalog.save_indexes(false);
        throw Failure{"--spider_timeout has passed. Another try goes on from here.",
                      "e_Spdr_Timeout"};
    }
    Inputs inputs;
    const std::string& note = notes_.emplace_back(evaluate(version, inputs));
    if (slot != nullptr && !inputs.unknown) {
        index->store(*slot, note);
    }
    return read_note(note, version, session_.environment).value_or(Description{&version});
}

std::vector<Survey::Route> Survey::find_routes(const Tree* tree, std::vector<const Tree*>& visited,
                                               int& budget) {
    const std::string base_path = session_.table.base_path.value_or("");
    const auto base = split(base_path, ':');
    if (!openers_.contains(tree) ||
        std::find(base.begin(), base.end(), tree->path()) != base.end()) {
        return {Route{}};
    }
    std::vector<Route> routes;
    visited.push_back(tree);
    for (const Version* opener : openers_.at(tree)) {
        if (--budget > 0 &&
            std::find(visited.begin(), visited.end(), opener->tree) == visited.end()) {
            for (Route& route : find_routes(opener->tree, visited, budget)) {
                route.push_back(opener->full_name());
                routes.push_back(std::move(route));
            }
        }
    }
    visited.pop_back();
    const auto& path = session_.table.path;
    if (routes.empty() && std::find(path.begin(), path.end(), tree->path()) != path.end()) {
        routes.emplace_back();
    }
    return routes;
}

const std::vector<Survey::Route>& Survey::routes_to(const Tree* tree) {
    if (!routes_.contains(tree)) {
        std::vector<const Tree*> visited;
        int budget = most_route_steps;
        routes_[tree] = find_routes(tree, visited, budget);
    }
    return routes_.at(tree);
}

void Survey::warn_of_broken_files() const {
    std::size_t count = 0;
    for (const Description& description : modules_) {
        if (description.is_broken && ++count <= most_warnings) {
            session_.warn(std::string{description.problem});
        }
    }
    if (count > most_warnings) {
        session_.warn(
            fmt::format("{} more modulefiles are broken; \"module --json spider\" names them",
                        count - most_warnings));
    }
}

}  // namespace cairn::modules
