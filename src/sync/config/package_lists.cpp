// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/config/package_lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.hpp"

namespace cairn::sync {
namespace {

using Wishes = std::vector<PackageWish>;

/// Nothing that a package manager could take for an option, a pattern or a path.
bool is_package_word(std::string_view word) {
    return !word.empty() && std::isalnum(static_cast<unsigned char>(word.front())) != 0 &&
           std::all_of(word.begin(), word.end(), [](unsigned char letter) {
               return std::isalnum(letter) != 0 ||
                      std::string_view{"._+-~^:"}.find(static_cast<char>(letter)) !=
                          std::string::npos;
           });
}

bool is_checksum(const std::string& word) {
    return (word.size() == 32 || word.size() == 64) &&
           word.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool read_option(std::string_view word, PackageWish& wish) {
    const std::string option = to_lower(word);
    const std::map<std::string_view, bool*> flags{{"nodeps", &wish.no_dependencies},
                                                  {"ignoresize", &wish.ignore_size},
                                                  {"force", &wish.force},
                                                  {"install", &wish.alongside},
                                                  {"multi", &wish.multi}};
    if (const auto flag = flags.find(option); flag != flags.end()) {
        *flag->second = true;
        return true;
    }
    const auto parts = split(word, ':');
    if (option.starts_with("relocate:/") && parts.size() == 3 && parts[2].starts_with('/')) {
        wish.relocations.insert(wish.relocations.end(), parts.begin() + 1, parts.end());
        return true;
    }
    return false;
}

PackageWish read_wish(const ConfigEntry& entry, bool is_custom) {
    const auto words = split_words(entry.value);
    if (words.empty() || !is_package_word(words.front())) {
        entry.refuse("a package");
    }
    PackageWish wish{.where = entry.where};
    std::map<std::string, std::string> fields{
        {"name", std::string{words.front()}}, {"version", ""}, {"release", ""}, {"arch", ""}};
    const bool skips_checksum = std::any_of(words.begin(), words.end(), [](std::string_view word) {
        return equal_ignoring_case(word, "NOMD5FILE");
    });
    for (std::size_t index = 1; index < words.size(); ++index) {
        const std::string_view word = words[index];
        const auto equals = word.find('=');
        const std::string key = to_lower(word.substr(0, equals));
        const std::string value{word.substr(equals + 1)};
        constexpr std::size_t place_of_checksum = 5;
        if (equals != std::string_view::npos && fields.contains(key)) {
            const bool latest =
                equal_ignoring_case(value, "[latest]") && (key == "version" || key == "release");
            if (!latest && !is_package_word(value)) {
                throw ConfigError{entry.where,
                                  fmt::format("{} is not a package's {}", quote(value), key)};
            }
            wish.latest = wish.latest || latest;
            fields[key] = latest ? "" : value;
        } else if (is_checksum(to_lower(value)) &&
                   (equals == std::string_view::npos || key == "md5" || key == "sha256")) {
            wish.checksum = skips_checksum ? "" : to_lower(value);
        } else if (key != "nomd5file" && !read_option(word, wish) &&
                   !(skips_checksum && index == place_of_checksum)) {
            throw ConfigError{entry.where,
                              quote(word) + " is neither a checksum nor a known option"};
        }
    }
    const std::string& version = fields["version"];
    const std::string& release = fields["release"];
    if (version.empty() ? !release.empty() || !wish.checksum.empty() : wish.latest) {
        throw ConfigError{entry.where,
                          "a release or a checksum needs a version, and [latest] must "
                          "stand for both version and release"};
    }
    wish.package = {fields["name"], fields["arch"],
                    release.empty() ? version : version + "-" + release};
    wish.stem = is_custom && words.front() != wish.package.name ? words.front() : "";
    wish.alongside = wish.alongside || is_kernel_package(wish.package.name);
    return wish;
}

class CustomList {
  public:
    explicit CustomList(const LosfFile& file) : file_{file} {
        for (const ConfigEntry& entry : file.entries("Custom Packages/Aliases")) {
            aliases_[entry.key].push_back(&entry);
        }
    }

    void add(const char* section, const std::string& key, Wishes& wishes) {
        expanded_.clear();
        const std::size_t first = wishes.size();
        for (const ConfigEntry& entry : file_.entries(section)) {
            if (equal_ignoring_case(entry.key, key)) {
                add(entry, wishes);
            }
        }
        for (PackageWish& wish : std::span{wishes}.subspan(first)) {
            wish.is_for_all = key == "ALL";
        }
    }

  private:
    void add(const ConfigEntry& entry, Wishes& wishes) {
        if (!entry.value.starts_with('@')) {
            wishes.push_back(read_wish(entry, true));
            return;
        }
        constexpr std::size_t deepest = 32;
        const std::string name = entry.value.substr(1);
        const auto alias = aliases_.find(name);
        if (alias == aliases_.end()) {
            throw ConfigError{entry.where, "there is no alias " + quote(name)};
        }
        if (open_.size() == deepest || !open_.insert(name).second) {
            throw ConfigError{entry.where,
                              fmt::format("the alias {} holds itself, or lies more than {} deep",
                                          quote(name), deepest)};
        }
        if (expanded_.insert(name).second) {
            for (const ConfigEntry* const member : alias->second) {
                add(*member, wishes);
            }
        }
        open_.erase(name);
    }

    const LosfFile& file_;
    std::map<std::string, std::vector<const ConfigEntry*>> aliases_;
    std::set<std::string> open_;
    std::set<std::string> expanded_;
};

void check_keys(const LosfFile& file, const Words& sections, const Identity& identity,
                Words& warnings) {
    const bool is_os = sections.size() == 1;
    std::set<std::string> keys;
    for (const std::string& type : identity.types) {
        keys.insert({to_lower(type), is_os ? to_lower(type) + "_remove" : "all"});
    }
    for (const ConfigSection& section : file.sections) {
        const auto known = std::find_if(sections.begin(), sections.end(), [&](const auto& name) {
            return equal_ignoring_case(name, section.name);
        });
        if (known == sections.end()) {
            throw ConfigError{section.where,
                              fmt::format("unknown section {}{}", quote(section.name),
                                          did_you_mean(section.name, sections))};
        }
        for (const ConfigEntry& entry : section.entries) {
            if (!known->ends_with("Aliases") && keys.insert(to_lower(entry.key)).second) {
                warnings.emplace_back(ConfigError{
                    entry.where,
                    fmt::format("{} has no node type {}", identity.cluster, quote(entry.key))}
                                          .what());
            }
        }
    }
}

[[noreturn]] void refuse_both(const PackageWish& first, const PackageWish& second) {
    throw ConfigError{second.where, fmt::format("this contradicts {}:{} about {}", first.where.file,
                                                first.where.line, first.package.name)};
}

/// A custom package wins over the distribution's, and a node type's over that of ALL.
Wishes without_contradictions(const Wishes& listed, const Wishes& unwanted) {
    std::map<std::string, Wishes> by_name;
    const auto overlap = [](const PackageWish& one, const PackageWish& other) {
        return one.package.arch.empty() || other.package.arch.empty() ||
               one.package.arch == other.package.arch;
    };
    for (const PackageWish& wish : listed) {
        Wishes& same = by_name[wish.package.name];
        std::erase_if(same, [&](const PackageWish& known) {
            if (known.package == wish.package) {
                return true;
            }
            if (!overlap(known, wish) || wish.alongside || wish.multi || known.alongside ||
                known.multi) {
                return false;
            }
            if (known.where.file == wish.where.file && known.is_for_all == wish.is_for_all) {
                refuse_both(known, wish);
            }
            return true;
        });
        same.push_back(wish);
    }
    Wishes wanted;
    for (auto& [name, same] : by_name) {
        for (PackageWish& wish : same) {
            wish.alongside = wish.alongside ||
                             std::count_if(same.begin(), same.end(),
                                           [&](const auto& one) { return overlap(one, wish); }) > 1;
            const auto removal =
                std::find_if(unwanted.begin(), unwanted.end(),
                             [&](const auto& one) { return one.package.covers(wish.package); });
            if (removal == unwanted.end()) {
                wanted.push_back(wish);
            } else if (!wish.is_for_all || removal->is_for_all) {
                refuse_both(wish, *removal);
            }
        }
    }
    return wanted;
}

}  // namespace

std::string_view without_epoch(std::string_view version) {
    return version.substr(version.find(':') + 1);
}

bool Package::covers(const Package& actual) const {
    if (name != actual.name || (!arch.empty() && arch != actual.arch)) {
        return false;
    }
    return version.empty() || without_epoch(version) == without_epoch(actual.version);
}

std::string Package::label() const {
    return fmt::format("{}{}{}{}{}", name, version.empty() ? "" : "-", version,
                       arch.empty() ? "" : ".", arch);
}

bool is_kernel_package(std::string_view name) {
    const auto parts = split(name, '-');
    // Not every kernel-* is one: kernel-headers and kernel-mft are upgraded like any package.
    static const std::set<std::string_view> known{
        "kernel", "core",     "modules", "extra", "internal", "partner", "devel",
        "base",   "optional", "uki",     "virt",  "debug",    "default", "rt",
        "64k",    "ml",       "lt",      "uek",   "plus",     "azure"};
    return parts.front() == "kernel" &&
           std::all_of(parts.begin(), parts.end(),
                       [](std::string_view part) { return known.contains(part); });
}

void read_package_lists(const LosfFile& os, const LosfFile& custom, const Identity& identity,
                        PackageWishes& wishes, Words& warnings) {
    check_keys(os, {"OS Packages"}, identity, warnings);
    check_keys(custom, {"Custom Packages", "Custom Packages/Aliases", "Custom Packages/uninstall"},
               identity, warnings);
    Wishes listed;
    CustomList list{custom};
    for (const std::string& key : {std::string{"ALL"}, identity.type}) {
        list.add("Custom Packages/uninstall", key, wishes.unwanted);
    }
    // LosF removes custom packages with --nodeps.
    for (PackageWish& wish : wishes.unwanted) {
        wish.no_dependencies = true;
    }
    for (const ConfigEntry& entry : os.entries("OS Packages")) {
        if (equal_ignoring_case(entry.key, identity.type)) {
            listed.push_back(read_wish(entry, false));
        } else if (equal_ignoring_case(entry.key, identity.type + "_remove")) {
            wishes.unwanted.push_back(read_wish(entry, false));
        }
    }
    for (const std::string& key : {std::string{"ALL"}, identity.type}) {
        list.add("Custom Packages", key, listed);
    }
    wishes.wanted = without_contradictions(listed, wishes.unwanted);
}

}  // namespace cairn::sync
