// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/report/avail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "common/text.hpp"
#include "modules/engine/survey.hpp"
#include "modules/report/layout.hpp"

namespace cairn::modules {
namespace {

struct Row {
    Description description;
    Standing standing;
    /// What the name alone loads, and whether there is any other choice.
    bool is_default = false;
    bool has_rivals = false;

    [[nodiscard]] const Version& version() const { return *description.version; }
};

struct Section {
    std::string label;
    std::vector<const Row*> rows;
};

/// The modules of MODULEPATH that a query selects.
class Offer {
  public:
    /// Unless `described`, no modulefile is evaluated.
    Offer(Session& session, Query query, bool described);

    [[nodiscard]] std::vector<Section> sections(bool grouped) const;
    /// With the full name that each stands for.
    [[nodiscard]] std::map<std::string, std::string> aliases() const;
    /// The symbolic versions of a module, as full names.
    [[nodiscard]] std::vector<std::string> symbols_of(const Version& version) const;
    [[nodiscard]] std::set<std::string> extensions() const;
    [[nodiscard]] bool is_loaded(const Version& version) const;

    std::optional<Survey> survey;

  private:
    void add_virtual_modules(Tree& tree);
    void mark_defaults();
    [[nodiscard]] bool selects(const Row& row, const std::string& label) const;

    Session& session_;
    Query query_;
    std::deque<Version> virtuals_;
    std::vector<Row> rows_;
};

Offer::Offer(Session& session, Query query, bool described)
    : session_{session}, query_{std::move(query)} {
    Catalog& catalog = session.catalog;
    if (described) {
        for (const Description& description : survey.emplace(session, false).modules()) {
            rows_.push_back({description});
        }
    } else {
        catalog.use_indexes();
        for (Tree* tree : catalog.path()) {
            for (const Version* version : tree->all()) {
                rows_.push_back({{version}});
            }
        }
        catalog.save_indexes(false);
    }
    for (Row& row : rows_) {
        row.standing = catalog.standing_of(row.version());
    }
    mark_defaults();
    for (Tree* tree : catalog.path()) {
        add_virtual_modules(*tree);
    }
    for (std::string& pattern : query_.patterns) {
        pattern = query_.regexp ? pattern : catalog.follow_aliases(pattern);
    }
}

void Offer::mark_defaults() {
    const bool shows_hidden = session_.shows_hidden("avail");
    std::unordered_map<std::string_view, std::vector<Row*>> by_name;
    for (Row& row : rows_) {
        by_name[row.version().name].push_back(&row);
    }
    for (const auto& [name, rows] : by_name) {
        std::vector<const Version*> versions;
        std::size_t listed = 0;
        for (const Row* row : rows) {
            versions.push_back(&row->version());
            listed += is_listed(row->standing, shows_hidden) ? 1 : 0;
        }
        const bool needs_choice = !query_.terse || query_.defaults_only;
        const Version* const chosen =
            !needs_choice || session_.settings.on("LMOD_EXACT_MATCH") ? nullptr
            : rows.size() == 1 && rows[0]->standing.hiding == Standing::Hiding::none
                ? versions[0]
                : session_.catalog.default_among(versions);
        for (Row* row : rows) {
            row->is_default = &row->version() == chosen;
            row->has_rivals = listed > 1;
        }
    }
    std::erase_if(rows_, [&](const Row& row) { return !is_listed(row.standing, shows_hidden); });
}

void Offer::add_virtual_modules(Tree& tree) {
    for (const auto& [full_name, target] : tree.rules().virtuals) {
        if (const auto found = session_.catalog.find({full_name})) {
            const std::size_t slash = full_name.rfind('/');
            const std::string name = full_name.substr(0, slash);
            const std::string version{version_in(full_name, name)};
            const Version& own = virtuals_.emplace_back(
                Version{name, version, found->module.file, version_order(version), "", &tree});
            if (Standing standing = session_.catalog.standing_of(own);
                is_listed(standing, session_.shows_hidden("avail"))) {
                rows_.push_back(
                    {{&own}, std::move(standing), tree.rules().defaults.contains(full_name), true});
            }
        }
    }
}

bool Offer::selects(const Row& row, const std::string& label) const {
    return (!query_.defaults_only || row.is_default) &&
           (query_.patterns.empty() || query_.selects(session_, row.version().full_name()) ||
            (query_.regexp && query_.selects(session_, row.version().name)) ||
            (session_.settings.on("LMOD_MPATH_AVAIL") && query_.selects(session_, label)));
}

std::vector<Section> Offer::sections(bool grouped) const {
    Value labels = Value::table();
    for (const Tree* tree : session_.catalog.path()) {
        labels.with(tree->path(), tree->path());
    }
    if (grouped && query_.style != "system" && session_.has_hook("avail")) {
        labels = session_.call_hook("avail", {labels}).argument;
    }
    std::vector<Section> sections;
    for (const Tree* tree : session_.catalog.path()) {
        const std::string label =
            labels[tree->path()].is_text() ? labels[tree->path()].text : tree->path();
        auto section = std::find_if(sections.begin(), sections.end(),
                                    [&](const Section& each) { return each.label == label; });
        if (section == sections.end()) {
            section = sections.insert(section, {label});
        }
        for (const Row& row : rows_) {
            if (row.version().tree == tree && selects(row, label)) {
                section->rows.push_back(&row);
            }
        }
    }
    std::erase_if(sections, [](const Section& section) { return section.rows.empty(); });
    const bool ignore_case = session_.settings.on("LMOD_CASE_INDEPENDENT_SORTING");
    for (Section& section : sections) {
        std::stable_sort(section.rows.begin(), section.rows.end(), [&](const Row* a, const Row* b) {
            return comes_before(a->version(), b->version(), ignore_case);
        });
    }
    return sections;
}

std::map<std::string, std::string> Offer::aliases() const {
    Catalog& catalog = session_.catalog;
    std::vector<const Rules*> all{&catalog.general_rules()};
    for (const Tree* tree : catalog.path()) {
        all.push_back(&tree->rules());
    }
    std::map<std::string, std::string> aliases;
    for (const Rules* rules : all) {
        for (const auto& [alias, first_target] : rules->aliases) {
            const std::string target = catalog.follow_aliases(alias);
            if (!rules->virtuals.contains(alias) &&
                (query_.selects(session_, alias) || query_.selects(session_, target))) {
                aliases.emplace(alias, target);
            }
        }
    }
    return aliases;
}

std::vector<std::string> Offer::symbols_of(const Version& version) const {
    std::vector<std::string> symbols;
    for (const Rules* rules : {&session_.catalog.general_rules(), &version.tree->rules()}) {
        for (auto symbol = rules->versions.lower_bound(version.name);
             symbol != rules->versions.end() && symbol->first.starts_with(version.name); ++symbol) {
            if (rules->follow(symbol->second) == version.full_name()) {
                symbols.push_back(symbol->first);
            }
        }
    }
    return symbols;
}

std::set<std::string> Offer::extensions() const {
    std::set<std::string> names;
    for (const Row& row : rows_) {
        for (const std::string_view extension : row.description.extensions()) {
            if (query_.selects(session_, extension)) {
                names.emplace(extension.substr(0, extension.rfind('/')));
            }
        }
    }
    return names;
}

bool Offer::is_loaded(const Version& version) const {
    const Loaded* const entry = session_.table.find(version.name);
    return entry != nullptr && entry->active() && entry->module.file == version.file;
}

std::string as_json(const Offer& offer) {
    Json modules = Json::array();
    for (const Section& section : offer.sections(false)) {
        for (const Row* row : section.rows) {
            const Version& version = row->version();
            Json json = module_json({version.name, version.version, "", version.file},
                                    row->standing, row->description.properties());
            json.set("folder", section.label)
                .set("default", row->is_default)
                .set("loaded", offer.is_loaded(version));
            modules.append(
                std::move(json.set("description", row->description.fact("Description"))));
        }
    }
    Json aliases = Json::object();
    for (const auto& [alias, target] : offer.aliases()) {
        aliases.set(alias.c_str(), target);
    }
    return Json::object()
               .set("modules", std::move(modules))
               .set("aliases", std::move(aliases))
               .text() +
           '\n';
}

std::string as_terse(Session& session, const Offer& offer, const Query& query) {
    std::string text;
    for (const auto& [alias, target] : offer.aliases()) {
        text += fmt::format("{}(@{})\n", alias, target);
    }
    for (const Section& section : offer.sections(false)) {
        text += section.label + ":\n";
        std::string_view last_name;
        for (const Row* row : section.rows) {
            const Version& version = row->version();
            if (query.patterns.empty() && !query.defaults_only && !version.version.empty() &&
                std::exchange(last_name, version.name) != version.name) {
                text += version.name + "/\n";
            }
            for (const std::string& symbol : offer.symbols_of(version)) {
                text += fmt::format("{}(@{})\n", symbol, version.full_name());
            }
            text += version.full_name() + terse_suffix(session, row->standing) + '\n';
            for (const std::string_view extension : row->description.extensions()) {
                text += fmt::format("#    {}\n", extension);
            }
        }
    }
    return text;
}

std::string as_text(Session& session, const Offer& offer, const Query& query) {
    std::string text;
    std::vector<std::string> cells;
    const auto end_section = [&](std::string_view label) {
        text += cells.empty()
                    ? ""
                    : '\n' + rule(label, session.width) + in_columns(cells, session.width);
        cells.clear();
    };
    for (const auto& [alias, target] : offer.aliases()) {
        const auto found = session.catalog.find({alias});
        cells.push_back(alias + " -> " +
                        (found ? found->module.full_name() : target + " (not available)"));
    }
    end_section("Global Aliases");
    Legend legend{session};
    for (const Section& section : offer.sections(true)) {
        for (const Row* row : section.rows) {
            const Version& version = row->version();
            std::vector<std::string> marks;
            if (offer.is_loaded(version)) {
                marks.emplace_back("L");
            }
            if (row->is_default && row->has_rivals && !query.defaults_only) {
                marks.emplace_back("D");
            }
            for (const std::string& symbol : offer.symbols_of(version)) {
                marks.emplace_back(version_in(symbol, version.name));
            }
            cells.push_back(legend.mark(version.name, version.full_name(), row->standing,
                                        row->description.properties(), marks));
        }
        end_section(section.label);
    }
    for (const std::string& name : session.settings.on("LMOD_AVAIL_EXTENSIONS")
                                       ? offer.extensions()
                                       : std::set<std::string>{}) {
        cells.push_back(painted(name, "blue", session.colour) + " (E)");
        legend.explain("E", "an extension; \"module spider NAME\" tells which module has it");
    }
    end_section("Extensions");
    return with_advice(
        session, "avail",
        text.empty() ? "No module on MODULEPATH matches.\n" : text + legend.text(),
        "\"module spider\" also finds modules that need another to be loaded first.");
}

void require_a_folder(Session& session, std::string_view command) {
    const auto& trees = session.catalog.path();
    if (std::none_of(trees.begin(), trees.end(), [](Tree* tree) { return tree->exists(); })) {
        throw Failure{"MODULEPATH names no folder that exists. Add one with \"module use FOLDER\".",
                      "e_Avail_No_MPATH", Value::table().with("name", command)};
    }
}

}  // namespace

std::string list_available(Session& session, const Query& query) {
    const Offer offer{session, query, !query.terse || query.terse_extensions};
    if (query.json || query.terse) {
        return query.json ? as_json(offer) : as_terse(session, offer, query);
    }
    require_a_folder(session, "avail");
    offer.survey->warn_of_broken_files();
    return as_text(session, offer, query);
}

std::string overview(Session& session, const Query& query) {
    const Offer offer{session, query, false};
    require_a_folder(session, "overview");
    std::string text;
    for (const Section& section : offer.sections(true)) {
        std::vector<std::string> cells;
        for (auto row = section.rows.begin(); row != section.rows.end();) {
            const std::string& name = (*row)->version().name;
            const auto next = std::find_if(row, section.rows.end(), [&](const Row* other) {
                return other->version().name != name;
            });
            cells.push_back(fmt::format("{} ({})", name, next - row));
            row = next;
        }
        text += '\n' + rule(section.label, session.width) + in_columns(cells, session.width);
    }
    return with_advice(session, "overview", text, "");
}

std::vector<std::string> loadable_names(Session& session) {
    const Offer offer{session, {.terse = true}, false};
    std::set<std::string> names;
    for (const auto& [alias, target] : offer.aliases()) {
        names.insert(alias);
    }
    for (const Section& section : offer.sections(false)) {
        for (const Row* row : section.rows) {
            names.insert({row->version().name, row->version().full_name()});
        }
    }
    return {names.begin(), names.end()};
}

}  // namespace cairn::modules
