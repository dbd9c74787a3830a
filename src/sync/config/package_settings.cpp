// SPDX-License-Identifier: GPL-2.0-or-later
// [Packages] and [Repositories].
#include <fmt/core.h>

#include "common/ini.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/config/package_lists.hpp"

namespace cairn::sync {
namespace {

bool is_web_address(std::string_view text) {
    return text.starts_with("http://") || text.starts_with("https://");
}

void refuse_password_in(std::string_view place, const Location& where) {
    if (is_web_address(place) && split(place, '/').at(2).find('@') != std::string_view::npos) {
        throw ConfigError{where,
                          "a URL with a user's name or password is not supported, since logs and "
                          "ps would show it"};
    }
}

/// A folder or a web address.
std::string place_of(const ConfigEntry& entry, std::string_view word) {
    refuse_password_in(word, entry.where);
    if (word.starts_with("file:///")) {
        return without_trailing_slashes(percent_decode(word.substr(word.find("///") + 2)));
    }
    if (!word.starts_with('/') && !is_web_address(word)) {
        entry.refuse("an absolute path, or a file, http or https URL");
    }
    return without_trailing_slashes(std::string{word});
}

Repository read_repository(const ConfigEntry& entry) {
    const auto words = split_words(entry.value);
    if (!is_plain_name(entry.key) || words.empty()) {
        throw ConfigError{
            entry.where, "a repository is NAME = PLACE [SUITE COMPONENT...] [key=FILE | unsigned]"};
    }
    const std::string place = place_of(entry, words.front());
    Repository repository{entry.key,
                          is_web_address(place) ? place : "file://" + percent_encode(place, " #?")};
    bool is_unsigned = false;
    for (const std::string_view word : std::span{words}.subspan(1)) {
        if (to_lower(word).starts_with("key=/")) {
            repository.key = word.substr(word.find('/'));
        } else if (equal_ignoring_case(word, "unsigned")) {
            is_unsigned = true;
        } else if (word.find_first_of("=[]#") == std::string_view::npos) {
            repository.suite.emplace_back(word);
        } else {
            throw ConfigError{entry.where,
                              quote(word) + " is not a suite, a component, key=/FILE or unsigned"};
        }
    }
    if (is_unsigned ? !repository.key.empty() : is_web_address(place) && repository.key.empty()) {
        throw ConfigError{entry.where, entry.key + " needs one of key=FILE and unsigned"};
    }
    return repository;
}

}  // namespace

PackageWishes read_package_settings(const Sections& sections, const Identity& identity) {
    const ConfigSection section = sections.settings(
        "Packages",
        {"manager", "sources", "source_timeout", "timeout", "updates", "exclude", "kernel"});
    PackageWishes wishes;
    wishes.manager = section.choice("manager", {"rpm", "dpkg"}).value_or("");
    wishes.source_timeout = section.duration("source_timeout").value_or(wishes.source_timeout);
    wishes.timeout = section.duration("timeout").value_or(wishes.timeout);
    wishes.updates = section.boolean("updates").value_or(false);
    wishes.kernel = section.text("kernel").value_or("");
    if (wishes.kernel.find_first_of("/ \t") != std::string::npos) {
        section.find("kernel")->refuse("a release, as `uname -r` prints it");
    }
    for (const ConfigEntry& glob : listed_entries(section, "exclude")) {
        wishes.exclude.push_back(glob.value);
    }
    wishes.sources.push_back(identity.package_cache);
    for (const ConfigEntry& source : listed_entries(section, "sources")) {
        wishes.sources.push_back(place_of(source, source.value));
    }
    wishes.sources.push_back(identity.package_store);
    std::erase(wishes.sources, "");
    for (const std::string& place : {identity.package_cache, identity.package_store}) {
        refuse_password_in(place, {identity.top + "/config.machines"});
    }
    for (const ConfigEntry& entry : sections.merged("Repositories")) {
        wishes.repositories.push_back(read_repository(entry));
    }
    return wishes;
}

}  // namespace cairn::sync
