// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/catalog/tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "modules/catalog/packing.hpp"

namespace cairn::modules {

struct Tree::Folder {
    Folder* parent;
    /// "bio/tophat"
    std::string name;
    int depth;
    bool is_listed = false;
    /// For each name without ".lua", whether the file has that ending.
    std::map<std::string, bool, std::less<>> files;
    std::map<std::string, std::unique_ptr<Folder>, std::less<>> folders;
    /// The rank in `marker_names` of the file that names the default.
    std::optional<std::size_t> marker;
    bool default_is_link = false;
    std::optional<std::string> chosen;
    std::optional<std::vector<Version>> versions;
    std::map<std::string, std::vector<Version>, std::less<>> versionless;
};

namespace {

constexpr auto marker_names =
    std::to_array<std::string_view>({"default", ".modulerc.lua", ".modulerc", ".version"});
constexpr int deepest_folder = 24;
/// Above every number, and below every mark.
constexpr const char* versionless_order = "M.*zfinal";

bool is_clutter(std::string_view name) {
    if (name.starts_with('.')) {
        for (const std::string_view other :
             {".", "..", ".git", ".gitignore", ".svn", ".lua", ".DS_Store"}) {
            if (name == other) {
                return true;
            }
        }
    }
    return name.ends_with('~') || name.starts_with('#') || name.ends_with('#') ||
           name.starts_with(".#") || name.starts_with("__") || trim(name) != name ||
           (name.starts_with('.') && name.ends_with(".swp"));
}

/// Such as the .version.1.0 that OpenHPC puts beside each modulefile.
bool is_spare_marker(std::string_view name) {
    for (const std::string_view stem : {".version", ".modulerc"}) {
        if (name.starts_with(stem) && name.find_first_of("-._", stem.size()) == stem.size()) {
            return true;
        }
    }
    return false;
}

/// Whether the link leads to a folder that it lies in.
bool leads_back(std::string path, const struct stat& target, int levels) {
    struct stat above {};
    for (; levels >= 0; --levels) {
        path = parent_folder(path);
        if (::stat(path.c_str(), &above) == 0 && above.st_ino == target.st_ino &&
            above.st_dev == target.st_dev) {
            return true;
        }
    }
    return false;
}

std::string marked(std::string order, bool is_default) {
    order.front() = is_default ? tree_default : order.front();
    return order;
}

}  // namespace

Tree::Tree(std::string path, int name_depth, const Helpers& helpers)
    : path_{std::move(path)}, name_depth_{name_depth}, helpers_{helpers}, top_{new Folder{}} {}

Tree::~Tree() = default;

bool Tree::exists() {
    listed(*top_);
    return exists_;
}

void Tree::use_index(std::string file) {
    if (!index_) {
        index_.emplace(path_, std::move(file));
    }
}

/// Each entry's type and name, packed. Empty if the folder cannot be read.
std::string Tree::entries_of(const std::string& path) {
    Index::Slot* const slot = index_ ? &index_->slot(path) : nullptr;
    if (slot != nullptr && !slot->note.empty()) {
        return std::string{slot->note};
    }
    std::string entries;
    const UniqueFd folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    alignas(dirent64) std::array<char, 65536> buffer;
    ssize_t size = -1;
    // Not readdir: opendir costs a call more, which counts on a parallel file system.
    while (folder && (size = ::getdents64(folder.get(), buffer.data(), buffer.size())) > 0) {
        for (const char* at = buffer.data(); at < buffer.data() + size;) {
            const auto& entry = *reinterpret_cast<const dirent64*>(at);
            pack(entries, static_cast<char>(entry.d_type) + std::string{entry.d_name});
            at += entry.d_reclen;
        }
    }
    if (slot != nullptr && size == 0) {
        index_->store(*slot, entries);
    }
    return entries;
}

Tree::Folder& Tree::listed(Folder& folder) {
    if (!folder.is_listed) {
        folder.is_listed = true;
        const std::string entries = entries_of(full_name_of(path_, folder.name));
        exists_ = exists_ || !entries.empty();
        for (std::string_view rest = entries; !rest.empty();) {
            if (const std::string_view entry = unpack(rest); entry.size() > 1) {
                add_entry(folder, entry.substr(1), static_cast<unsigned char>(entry.front()));
            }
        }
    }
    return folder;
}

void Tree::add_entry(Folder& folder, std::string_view name, unsigned char type) {
    const auto rank = static_cast<std::size_t>(
        std::find(marker_names.begin(), marker_names.end(), name) - marker_names.begin());
    const bool is_marker = rank < marker_names.size();
    if (!is_marker &&
        (is_clutter(name) || (helpers_.ignores ? helpers_.ignores(name) : is_spare_marker(name)))) {
        return;
    }
    const auto inner_name = [&] {
        return folder.name.empty() ? std::string{name} : full_name_of(folder.name, name);
    };
    if (type == DT_UNKNOWN || (type == DT_LNK && name != "default")) {
        const std::string path = full_name_of(path_, inner_name());
        struct stat status {};
        if ((name == "default" ? ::lstat : ::stat)(path.c_str(), &status) != 0 ||
            (S_ISDIR(status.st_mode) && leads_back(path, status, folder.depth))) {
            return;
        }
        type = IFTODT(status.st_mode);
    }
    if (type == DT_DIR && folder.depth < deepest_folder) {
        folder.folders.emplace(name, new Folder{&folder, inner_name(), folder.depth + 1});
    }
    if (is_marker && (type == DT_REG || type == DT_LNK)) {
        folder.marker = std::min(rank, folder.marker.value_or(rank));
        folder.default_is_link = folder.default_is_link || type == DT_LNK;
    }
    if (type == DT_REG && (!is_marker || name == "default")) {
        if (name.ends_with(".lua")) {
            folder.files[std::string{name.substr(0, name.size() - 4)}] = true;
        } else if (helpers_.allows_tcl) {
            folder.files.emplace(name, false);
        }
    }
}

bool Tree::is_modulefile(const std::string& file) {
    if (file.ends_with(".lua")) {
        return true;
    }
    if (const auto found = peeks_.find(file); found != peeks_.end()) {
        return found->second.is_modulefile;
    }
    Index::Slot* const slot = index_ ? &index_->slot(file) : nullptr;
    if (slot != nullptr && !slot->note.empty()) {
        return slot->note.front() != not_a_modulefile;
    }
    const UniqueFd opened{::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    std::array<char, 16384> buffer;
    const ssize_t size = opened ? ::read(opened.get(), buffer.data(), buffer.size()) : -1;
    const std::string_view text{buffer.data(),
                                static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
    Peek peek{text.starts_with("#%Module") || text.starts_with("\xef\xbb\xbf#%Module")};
    if (peek.is_modulefile && text.size() < buffer.size()) {
        peek.text = text;
    }
    if (slot != nullptr && size >= 0) {
        index_->store(*slot, {peek.is_modulefile ? 'y' : not_a_modulefile});
    }
    return peeks_.emplace(file, std::move(peek)).first->second.is_modulefile;
}

const std::string* Tree::text_of(const std::string& file) const {
    const auto found = peeks_.find(file);
    return found != peeks_.end() && found->second.text ? &*found->second.text : nullptr;
}

bool Tree::holds_modules(Folder& folder) {
    const auto& files = listed(folder).files;
    return std::any_of(files.begin(), files.end(), [](const auto& file) { return file.second; }) ||
           std::any_of(files.begin(), files.end(),
                       [&](const auto& file) {
                           return is_modulefile(path_ + '/' + folder.name + '/' + file.first);
                       }) ||
           has_subfolders(folder);
}

bool Tree::has_subfolders(Folder& folder) {
    const auto& folders = listed(folder).folders;
    return std::any_of(folders.begin(), folders.end(),
                       [&](const auto& inner) { return holds_modules(*inner.second); });
}

bool Tree::is_module(Folder& folder) {
    return folder.parent != nullptr &&
           (listed(folder).marker || folder.depth == name_depth_ || !has_subfolders(folder));
}

const std::string& Tree::default_of(Folder& folder) {
    if (folder.chosen) {
        return *folder.chosen;
    }
    std::string& chosen = folder.chosen.emplace();
    if (!listed(folder).marker) {
        return chosen;
    }
    const std::string file =
        full_name_of(full_name_of(path_, folder.name), marker_names[*folder.marker]);
    if (*folder.marker > 0) {
        chosen = helpers_.read_rules(file, folder.name, rules_);
        return chosen;
    }
    std::array<char, 4096> buffer;
    const ssize_t size =
        folder.default_is_link ? ::readlink(file.c_str(), buffer.data(), buffer.size()) : 0;
    const std::string target =
        size > 0 ? Request::named({buffer.data(), static_cast<std::size_t>(size)}).name : "default";
    return chosen = full_name_of(folder.name, target.substr(target.rfind('/') + 1));
}

void Tree::gather(Folder& folder, const Version& above, std::vector<Version>& versions) {
    const std::string& chosen = default_of(folder);
    const auto is_default = [&](const std::string& entry) {
        if (chosen.empty()) {
            return false;
        }
        const auto stands_for = rules_.virtuals.find(chosen);
        const std::string& target =
            stands_for == rules_.virtuals.end() ? chosen : stands_for->second;
        // .version may name a version further down, and .modulerc one without its module's name.
        const std::string name = full_name_of(folder.name, entry);
        return target == name || target == entry || target.starts_with(name + '/');
    };
    const std::string start = path_ + '/' + folder.name + '/';
    for (const auto& [file, is_lua] : folder.files) {
        std::string order = version_order(file);
        std::string weight = above.weight + marked(order, is_default(file));
        std::string path;
        path.reserve(start.size() + file.size() + sizeof ".lua");
        ((path += start) += file) += is_lua ? ".lua" : "";
        versions.push_back({above.name, above.version + file, std::move(path),
                            above.order + std::move(order), std::move(weight), this});
    }
    for (const auto& [name, inner] : folder.folders) {
        std::string order = version_order(name);
        order.resize(std::min(order.size(), order.rfind(".*zfinal")));
        gather(listed(*inner),
               {above.name, above.version + name + '/', "", above.order + order + '/',
                above.weight + marked(order, is_default(name)) + '/'},
               versions);
    }
}

const std::vector<Version>& Tree::versions_of(Folder& folder) {
    if (!folder.versions) {
        folder.versions.emplace().reserve(folder.files.size());
        gather(folder, {.name = folder.name}, *folder.versions);
    }
    return *folder.versions;
}

const std::vector<Version>& Tree::versionless(Folder& folder, std::string_view file) {
    auto& versions = folder.versionless[std::string{file}];
    if (versions.empty()) {
        const std::string name =
            folder.name.empty() ? std::string{file} : full_name_of(folder.name, file);
        versions.push_back({name, "",
                            path_ + '/' + name + (folder.files.find(file)->second ? ".lua" : ""),
                            versionless_order, versionless_order, this});
    }
    return versions;
}

std::vector<const std::vector<Version>*> Tree::modules_along(std::string_view text) {
    std::vector<const std::vector<Version>*> modules;
    Folder* folder = top_.get();
    for (const std::string_view part : split(text, '/')) {
        const auto inner = listed(*folder).folders.find(part);
        const bool has_file = folder->files.contains(part);
        const bool has_folder = inner != folder->folders.end();
        if (has_folder && is_module(*inner->second) &&
            (!has_file || holds_modules(*inner->second))) {
            modules.push_back(&versions_of(*inner->second));
            break;
        }
        if (has_file) {
            modules.push_back(&versionless(*folder, part));
        }
        if (!has_folder) {
            break;
        }
        folder = inner->second.get();
    }
    std::erase_if(modules, [](const auto* versions) { return versions->empty(); });
    return modules;
}

bool Tree::any_folder(Folder& folder, const std::function<bool(Folder&, bool)>& visit) {
    const bool ends_name = is_module(listed(folder));
    return visit(folder, ends_name) ||
           (!ends_name &&
            std::any_of(folder.folders.begin(), folder.folders.end(),
                        [&](const auto& inner) { return any_folder(*inner.second, visit); }));
}

std::vector<const Version*> Tree::all() {
    std::vector<const Version*> found;
    const auto add = [&](const std::vector<Version>& versions) {
        for (const Version& version : versions) {
            if (is_modulefile(version.file)) {
                found.push_back(&version);
            }
        }
    };
    any_folder(*top_, [&](Folder& folder, bool ends_name) {
        default_of(folder);
        if (ends_name) {
            add(versions_of(folder));
            return false;
        }
        for (const auto& [file, is_lua] : folder.files) {
            const auto twin = folder.folders.find(file);
            if (twin == folder.folders.end() || !is_module(*twin->second) ||
                !holds_modules(*twin->second)) {
                add(versionless(folder, file));
            }
        }
        return false;
    });
    return found;
}

bool Tree::has_nested_versions() {
    if (!nested_) {
        nested_ = any_folder(*top_, [&](Folder& folder, bool ends_name) {
            return ends_name && has_subfolders(folder);
        });
    }
    return *nested_;
}

void Tree::read_rules_along(std::string_view text) {
    Folder* folder = top_.get();
    default_of(*folder);
    for (const std::string_view part : split(text, '/')) {
        const auto inner = folder->folders.find(part);
        if (inner == folder->folders.end()) {
            return;
        }
        folder = inner->second.get();
        default_of(*folder);
    }
}

void Tree::read_all_rules() {
    if (!std::exchange(has_all_rules_, true)) {
        any_folder(*top_, [&](Folder& folder, bool) {
            default_of(folder);
            return false;
        });
    }
}

}  // namespace cairn::modules
