// SPDX-License-Identifier: GPL-2.0-or-later
// Loads and unloads modules, and keeps the loaded ones in step with MODULEPATH.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "modules/session.hpp"

namespace cairn::modules {

/// A module to load. What is not given follows from who asks.
struct Wish {
    Request request;
    /// See Loaded.
    std::optional<int> users;
    std::optional<int> depth;
    std::optional<std::string> loaded_by;
    std::vector<std::string> chosen;
    Catalog::Search search = Catalog::Search::thorough;

    /// To load the module again, as it was.
    static Wish again(const Loaded& entry);
};

std::vector<Wish> wishes_for(const std::vector<Request>& requests);

class Loader {
  public:
    explicit Loader(Session& session);

    [[nodiscard]] Session& session() const { return session_; }

    /// A module that is not found is no error here: see `require`. Returns whether all are active.
    bool load(const std::vector<Wish>& wishes, Mode mode = Mode::load);
    /// Notes that these must be active when the command ends.
    void require(const std::vector<Wish>& wishes);
    /// Those of them that are not.
    [[nodiscard]] std::vector<Request> missing();

    void unload(const std::vector<Request>& requests);
    /// The same, but sticky modules come back unless `force` is given.
    void unload_unless_sticky(const std::vector<Request>& requests, bool force);
    void purge(bool force);

    /// The innermost module is of this family.
    void join_family(const std::string& family);

    /// Call after each change of MODULEPATH.
    void path_changed();
    /// Looks up each module again by the name that it was asked for by. One whose file is another
    /// is reloaded, or each one if `all`; one without a file becomes inactive.
    void reconcile(bool all = false);

    /// Whether modules follow MODULEPATH. A collection is restored as it was saved.
    bool follows_path = true;
    /// Whether something may have taken away what another module depends on.
    bool needs_checking = false;
    /// The full names of the modules that were loaded, with their files.
    std::map<std::string, std::string> loaded;

  private:
    struct Requirement {
        Request request;
        bool by_user;
        /// The module that the request came to, if any.
        std::string name;
    };

    bool load_one(const Wish& wish, Mode mode);
    void replace(const Wish& wish, Found found, Mode mode);
    void bring_in(const Wish& wish, const Found& found, Mode mode);
    bool evaluate_for_load(Frame& frame, const Standing& standing);
    void refuse_cycle(const Modulefile& module) const;
    void refuse_conflict(const Modulefile& module) const;
    void take_out(const Loaded& entry);
    void forget_inactive(const std::string& name);
    void reload(const Loaded& entry);
    void settle();

    Session& session_;
    std::map<std::string, Requirement> required_;
    /// Not found at their turn. They get another when the hierarchy has moved.
    std::vector<Wish> deferred_;
    std::vector<Loaded> sticky_;
    /// For each module that is being loaded, the members of its families that it replaces.
    std::map<std::string, std::vector<std::string>> rivals_;
    std::map<std::string, int> load_counts_;
    bool is_storm_ = false;
    bool path_changed_ = false;
    bool hierarchy_moved_ = false;
    bool is_purging_ = false;
    int family_swaps_ = 0;
    int reconciling_ = 0;
};

}  // namespace cairn::modules
