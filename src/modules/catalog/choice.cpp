// SPDX-License-Identifier: GPL-2.0-or-later
// Which file a name stands for. doc/modules.md states the rules.
#include <algorithm>

#include "modules/catalog/catalog.hpp"
#include "modules/session.hpp"

namespace cairn::modules {
namespace {

using Hiding = Standing::Hiding;

bool is_marked(std::string_view weight) {
    return weight[weight.rfind('/') + 1] >= tree_default;
}

/// "1/2" for ".1/.2".
std::string without_dots(std::string version) {
    for (std::size_t at = 0; (at = version.find("/.", at)) != std::string::npos;) {
        version.erase(++at, 1);
    }
    return version.starts_with('.') ? version.substr(1) : version;
}

}  // namespace

std::string Catalog::weight_of(const Version& version) {
    std::string weight = version.weight;
    const Rules& general = general_rules();
    for (const auto& [name, mark] : general.defaults) {
        if (name.starts_with(version.name)) {
            const std::string target = version.tree->rules().follow(general.follow(name));
            if (char& first = weight[weight.rfind('/') + 1]; target == version.full_name()) {
                first = std::max(first, mark);
            }
        }
    }
    return weight;
}

bool Catalog::first_tree_wins() {
    const auto& trees = path();
    return session_.settings.on("LMOD_TMOD_FIND_FIRST") ||
           std::any_of(trees.begin(), trees.end(),
                       [](Tree* tree) { return tree->has_nested_versions(); });
}

Catalog::Choice Catalog::exact(const Versions& versions, std::string_view wanted,
                               bool first_tree_wins) {
    Choice best;
    for (const Version* version : versions) {
        if (version->version != wanted ||
            (best.version != nullptr &&
             (first_tree_wins || version->weight <= best.version->weight))) {
            continue;
        }
        if (Standing standing = standing_of(*version);
            standing.hiding != Hiding::hard && version->tree->is_modulefile(version->file)) {
            best = {version, weight_of(*version), std::move(standing)};
        }
    }
    return best;
}

Catalog::Choice Catalog::highest(const Versions& versions, bool by_weight, bool first_tree_wins) {
    std::vector<Choice> ranked;
    ranked.reserve(versions.size());
    for (const Version* version : versions) {
        ranked.push_back({version, weight_of(*version)});
    }
    // The versions of one tree lie together.
    for (auto start = ranked.begin(); start != ranked.end();) {
        const auto end = std::find_if(start, ranked.end(), [&](const Choice& other) {
            return first_tree_wins && other.version->tree != start->version->tree;
        });
        std::stable_sort(start, end, [&](const Choice& a, const Choice& b) {
            return by_weight ? a.weight > b.weight : a.version->order > b.version->order;
        });
        start = end;
    }
    const Hiding most_hidden = session_.shows_hidden("all") ? Hiding::hidden : Hiding::soft;
    for (Choice& choice : ranked) {
        choice.standing = standing_of(*choice.version);
        const Hiding allowed = by_weight && is_marked(choice.weight) ? Hiding::hidden : most_hidden;
        if (choice.standing.hiding <= allowed &&
            choice.version->tree->is_modulefile(choice.version->file)) {
            return std::move(choice);
        }
    }
    return {};
}

Catalog::Choice Catalog::choose_version(const Versions& versions, const Request& request,
                                        bool first_tree_wins) {
    const Settings& settings = session_.settings;
    const std::string_view wanted = version_in(request.name, versions.front()->name);
    const bool plain = request.selector == Request::Selector::best;
    if (!wanted.empty() || (plain && settings.on("LMOD_EXACT_MATCH"))) {
        if (Choice choice = exact(versions, wanted, first_tree_wins);
            choice.version != nullptr || (plain && settings.on("LMOD_EXACT_MATCH"))) {
            return choice;
        }
    }
    std::string_view start = wanted;
    if (start == "default" || start.ends_with("/default")) {
        start = start.substr(0, start.size() - std::min(start.size(), sizeof "default"));
    }
    const bool partial = settings.on("LMOD_EXTENDED_DEFAULT");
    Versions fitting;
    for (const Version* version : versions) {
        if (!wanted.empty() && settings.on("LMOD_DOT_HIDDEN_LOAD_ALIAS") &&
            without_dots(version->version) == wanted) {
            return exact(versions, version->version, first_tree_wins);
        }
        if ((start.empty() || (abbreviates(start, version->version) &&
                               (partial || version->version[start.size()] == '/'))) &&
            request.admits_order(version->order)) {
            fitting.push_back(version);
        }
    }
    Choice choice =
        highest(fitting, request.selector != Request::Selector::latest, first_tree_wins);
    return choice.version != nullptr || !wanted.empty() ? choice
                                                        : exact(fitting, "", first_tree_wins);
}

Catalog::Choice Catalog::choose_module(const Request& request) {
    std::map<std::size_t, Versions> by_name_length;
    for (Tree* tree : path()) {
        for (const std::vector<Version>* versions : tree->modules_along(request.name)) {
            for (const Version& version : *versions) {
                by_name_length[version.name.size()].push_back(&version);
            }
        }
    }
    if (by_name_length.empty()) {
        return {};
    }
    const Versions& longest = by_name_length.rbegin()->second;
    Choice best = choose_version(longest, request, false);
    if (by_name_length.size() == 1 && longest.front()->tree == longest.back()->tree) {
        return best;
    }
    Choice first;
    for (auto name = by_name_length.begin();
         name != by_name_length.end() && first.version == nullptr; ++name) {
        first = choose_version(name->second, request, true);
    }
    // Learning which rule holds means reading every folder, so it is left until they disagree.
    return first.version == best.version || (best.version != nullptr && !first_tree_wins()) ? best
                                                                                            : first;
}

const Version* Catalog::default_among(const Versions& versions) {
    const Version* best = highest(versions, true, false).version;
    const bool one_tree = versions.front()->tree == versions.back()->tree;
    return !one_tree && first_tree_wins() ? highest(versions, true, true).version : best;
}

std::optional<std::string> Catalog::best_virtual(const std::string& name, bool only_default) {
    std::optional<std::string> best;
    std::string best_weight;
    for (Tree* tree : path()) {
        for (const auto& [full_name, target] : tree->rules().virtuals) {
            if (!full_name.starts_with(name + '/')) {
                continue;
            }
            std::string weight = version_order(version_in(full_name, name));
            for (const Rules* rules : {&tree->rules(), &general_rules()}) {
                weight.front() = rules->defaults.contains(full_name) ? rules->defaults.at(full_name)
                                                                     : weight.front();
            }
            if (weight > best_weight && (is_marked(weight) || !only_default)) {
                best = full_name;
                best_weight = weight;
            }
        }
    }
    return best;
}

std::optional<Found> Catalog::look_up(const Request& request) {
    Request target = request;
    target.name = follow_aliases(request.name);
    Choice choice = choose_module(target);
    std::string alias = target.name == request.name ? "" : request.name;
    if (choice.version == nullptr) {
        const auto stand_in = best_virtual(target.name, false);
        target.name = stand_in ? follow_aliases(*stand_in) : "";
        choice = stand_in ? choose_module(target) : Choice{};
        alias = stand_in.value_or("");
    } else if (alias.empty() && choice.standing.hiding == Hiding::hidden &&
               target.name == choice.version->name) {
        alias = best_virtual(target.name, true).value_or("");
    }
    if (choice.version == nullptr) {
        return std::nullopt;
    }
    const Version& version = *choice.version;
    const auto& broken = version.tree->rules().broken_folders;
    if (const auto rc = broken.find(version.name);
        rc != broken.end() && target.name != version.full_name()) {
        throw Failure{"the default version of " + version.name +
                      " is unknown, as its rc file is broken: " + rc->second};
    }
    const bool as_typed = request.selector == Request::Selector::best;
    Found found{
        {version.name, version.version, as_typed ? target.name : version.full_name(), version.file},
        alias,
        std::move(choice.weight),
        std::move(choice.standing)};
    // A virtual module goes by its own version.
    if (found.standing.hiding == Hiding::hidden && alias.starts_with(version.name + '/') &&
        (version.tree->rules().virtuals.contains(alias) ||
         general_rules().virtuals.contains(alias))) {
        found.module.version = version_in(alias, version.name);
    }
    return found;
}

std::optional<Found> Catalog::find(const Request& request, Search search) {
    auto found = look_up(request);
    if (found || search == Search::quick) {
        return found;
    }
    for (Tree* tree : path()) {
        tree->read_all_rules();
    }
    return look_up(request);
}

std::optional<std::string> Catalog::next_file(const Modulefile& module) {
    const std::string full_name = module.full_name();
    bool passed = false;
    for (Tree* tree : path()) {
        for (const std::vector<Version>* versions : tree->modules_along(full_name)) {
            for (const Version& version : *versions) {
                if (version.full_name() == full_name && tree->is_modulefile(version.file)) {
                    if (passed) {
                        return version.file;
                    }
                    passed = version.file == module.file;
                }
            }
        }
    }
    return std::nullopt;
}

}  // namespace cairn::modules
