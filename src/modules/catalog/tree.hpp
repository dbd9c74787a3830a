// SPDX-License-Identifier: GPL-2.0-or-later
// One folder of MODULEPATH. Each folder in it is read when it is first needed, and once.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "modules/catalog/index.hpp"
#include "modules/catalog/rules.hpp"

namespace cairn::modules {

class Tree;

/// A file that is a module if `tree->is_modulefile(file)`.
struct Version {
    std::string name;
    std::string version;
    std::string file;
    /// See version_order. The weight is the same, with the mark of a default.
    std::string order;
    std::string weight;
    Tree* tree;

    [[nodiscard]] std::string full_name() const { return full_name_of(name, version); }
};

class Tree {
  public:
    /// What a tree needs from outside.
    struct Helpers {
        /// Applies an rc file to the rules, and returns the default that it names.
        std::function<std::string(const std::string& file, const std::string& folder, Rules&)>
            read_rules;
        /// The site's own patterns of files to pass over; may be absent.
        std::function<bool(std::string_view name)> ignores;
        bool allows_tcl = true;
    };

    /// A folder at `name_depth` ends a module's name, whatever it holds.
    Tree(std::string path, int name_depth, const Helpers& helpers);
    ~Tree();

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] bool exists();

    /// The versions of each module whose name starts `text`, the shortest name first.
    std::vector<const std::vector<Version>*> modules_along(std::string_view text);
    /// Every modulefile, in no order.
    std::vector<const Version*> all();
    /// Whether some module has folders of versions.
    bool has_nested_versions();

    /// Reads the rc files at the top and along the name.
    void read_rules_along(std::string_view text);
    void read_all_rules();
    [[nodiscard]] const Rules& rules() const { return rules_; }

    /// A Lua file is one by its name, and any other by its first line.
    bool is_modulefile(const std::string& file);
    /// The whole of a file that is_modulefile has read, if it has.
    [[nodiscard]] const std::string* text_of(const std::string& file) const;

    /// From now on, folders and files that have not changed are not read.
    void use_index(std::string file);
    [[nodiscard]] Index* index() { return index_ ? &*index_ : nullptr; }

  private:
    struct Folder;

    std::string entries_of(const std::string& path);
    Folder& listed(Folder& folder);
    void add_entry(Folder& folder, std::string_view name, unsigned char type);
    bool holds_modules(Folder& folder);
    bool has_subfolders(Folder& folder);
    bool is_module(Folder& folder);
    const std::string& default_of(Folder& folder);
    const std::vector<Version>& versions_of(Folder& folder);
    void gather(Folder& folder, const Version& above, std::vector<Version>& versions);
    const std::vector<Version>& versionless(Folder& folder, std::string_view file);
    /// Visits each folder that is a module or lies above one, until `visit` returns true.
    bool any_folder(Folder& folder, const std::function<bool(Folder&, bool is_module)>& visit);

    std::string path_;
    int name_depth_;
    const Helpers& helpers_;
    std::unique_ptr<Folder> top_;
    bool exists_ = false;
    std::optional<bool> nested_;
    bool has_all_rules_ = false;
    Rules rules_;
    std::optional<Index> index_;
    struct Peek {
        bool is_modulefile;
        std::optional<std::string> text;
    };
    std::unordered_map<std::string, Peek> peeks_;
};

/// How a note in the index starts if its file is not a modulefile.
constexpr char not_a_modulefile = 'n';

}  // namespace cairn::modules
