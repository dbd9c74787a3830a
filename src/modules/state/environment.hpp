// SPDX-License-Identifier: GPL-2.0-or-later
// The caller's environment, and all that a command wants to change in the caller's shell.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "modules/state/path_list.hpp"

namespace cairn::modules {

/// Nothing stands for an unset variable.
using Setting = std::optional<std::string>;

struct Definition {
    enum class Kind { alias, function, completion, exported_function };

    Kind kind;
    std::string name;
    /// Nothing removes the definition.
    Setting body;
    /// A function's form for csh, where it is an alias.
    std::string csh_body;
};

struct Changes {
    /// Sorted by name.
    std::vector<std::pair<std::string, Setting>> variables;
    std::vector<Definition> definitions;
    /// Shell code that modulefiles gave, to run after the rest.
    std::vector<std::string> code;
};

class Environment {
  public:
    /// A state to go back to.
    struct Mark {
        std::size_t journal;
        std::size_t definitions;
        std::size_t code;
    };

    /// From NAME=VALUE entries that end with a null pointer.
    explicit Environment(const char* const* inherited);

    /// The value that the caller's shell would get now. The next change invalidates it.
    [[nodiscard]] const Setting& get(std::string_view name) const;
    /// The value that modulefiles and their programs read: a pretended one, if there is one.
    [[nodiscard]] const Setting& seen(std::string_view name) const;
    [[nodiscard]] std::vector<std::string> names() const;

    /// Grows with each change.
    [[nodiscard]] std::size_t edits() const { return edits_; }

    void set(std::string_view name, Setting value);
    /// The variable as a list to change. If `counted`, its use counts are stored too.
    PathList& edit_path(std::string_view name, const std::string& delimiter, bool counted);

    /// Gives a value that never reaches the caller's shell.
    void pretend(std::string_view name, Setting value);
    /// Pretends until `end_lingering`, so that a modulefile which is being unloaded can still
    /// read what it has just removed.
    void linger(std::string_view name, Setting value);
    void end_lingering();
    void stop_pretending(std::string_view name);

    void define(Definition definition) { definitions_.push_back(std::move(definition)); }
    void run_afterwards(std::string code) { code_.push_back(std::move(code)); }

    Mark mark();
    void roll_back(const Mark& mark);

    /// Brings this process's own environment up to date, for the programs that it starts.
    void export_to_process();

    [[nodiscard]] Changes changes();

  private:
    struct Variable {
        /// While `list_is_newer`, it is made from the list on demand.
        mutable Setting text;
        mutable bool list_is_newer = false;
        std::optional<PathList> list;
        bool counted = false;
        std::optional<Setting> pretended;
        bool changed = false;
        bool exported = true;
        /// The mark since which the journal holds its earlier state.
        std::size_t saved_at = 0;
    };

    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    Variable& edit(std::string_view name);
    void store_numbers(const std::string& name, const Variable& variable);

    std::unordered_map<std::string, Variable, Hash, std::equal_to<>> variables_;
    std::vector<std::pair<Variable*, Variable>> journal_;
    std::size_t marks_ = 0;
    std::size_t edits_ = 0;
    std::vector<std::string> lingering_;
    std::vector<Definition> definitions_;
    std::vector<std::string> code_;
};

}  // namespace cairn::modules
