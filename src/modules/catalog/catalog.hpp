// SPDX-License-Identifier: GPL-2.0-or-later
// What MODULEPATH offers, and which file a name stands for.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "modules/catalog/tree.hpp"

namespace cairn::modules {

class Session;

struct Found {
    Modulefile module;
    /// The name that was asked for, if it is an alias.
    std::string alias;
    std::string weight;
    Standing standing;
};

class Catalog {
  public:
    /// An alias may be set in the folder of any module. A thorough search reads all of their rc
    /// files before it gives up.
    enum class Search { quick, thorough };

    explicit Catalog(Session& session);

    /// The trees of MODULEPATH as it is now.
    const std::vector<Tree*>& path();
    Tree& tree(const std::string& path);

    std::optional<Found> find(const Request& request, Search search = Search::thorough);
    /// The next file of the same full name along MODULEPATH.
    std::optional<std::string> next_file(const Modulefile& module);
    /// Which of a name's versions, given in the order of MODULEPATH, the name alone stands for.
    const Version* default_among(const std::vector<const Version*>& versions);

    /// The rules of the system's and the user's rc files.
    const Rules& general_rules();
    /// What an alias or a symbolic version comes to; any other name, unchanged.
    std::string follow_aliases(std::string name);
    Standing standing_of(const Version& version);

    const std::string* text_of(const std::string& file) const;

    /// Makes every tree, now and later, keep an index in the caller's cache folder.
    void use_indexes();
    void save_indexes(bool complete);

  private:
    struct Choice {
        const Version* version = nullptr;
        std::string weight;
        Standing standing;
    };
    using Versions = std::vector<const Version*>;

    std::optional<Found> look_up(const Request& request);
    Choice choose_module(const Request& request);
    Choice choose_version(const Versions& versions, const Request& request, bool first_tree_wins);
    Choice exact(const Versions& versions, std::string_view wanted, bool first_tree_wins);
    Choice highest(const Versions& versions, bool by_weight, bool first_tree_wins);
    std::string weight_of(const Version& version);
    std::optional<std::string> best_virtual(const std::string& name, bool only_default);
    bool first_tree_wins();
    const Restriction* restriction_on(const Version& version, Restrictions Rules::*kind);
    std::string read_rules(const std::string& file, const std::string& folder, Rules& rules,
                           char mark);
    void give_index(Tree& tree);

    Session& session_;
    Tree::Helpers helpers_;
    std::map<std::string, std::unique_ptr<Tree>> trees_;
    std::vector<Tree*> path_;
    std::vector<std::string> path_names_;
    std::optional<Rules> general_rules_;
    std::string rule_files_;
    std::size_t rules_read_at_ = 0;
    std::string index_folder_;
};

}  // namespace cairn::modules
