// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/sources/recipe.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "common/ini.hpp"
#include "common/text.hpp"
#include "image/location.hpp"
#include "image/sources/paths.hpp"

namespace cairn::image {
namespace {

using namespace std::chrono_literals;

/// A value that can be nothing but a name to the tool that gets it.
std::string plain_word(const ConfigEntry& entry, std::string_view others = "._-") {
    if (!is_made_of(entry.value, others) || entry.value.starts_with('-')) {
        entry.refuse(fmt::format("a name of letters, digits and {}", others));
    }
    return entry.value;
}

/// Runs `read`, and gives any failure the entry's line.
auto at_line_of(const ConfigEntry& entry, auto read) {
    try {
        return read();
    } catch (const Error& error) {
        throw ConfigError{entry.where, fmt::format("{}: {}", entry.key, error.what())};
    }
}

enum class Wanted { file, folder, either };

std::string local_path(const ConfigEntry& entry, Wanted wanted) {
    const std::string folder = parent_folder(entry.where.file);
    std::string path =
        entry.value.starts_with('/') || folder == "." ? entry.value : folder + "/" + entry.value;
    struct stat status {};
    at_line_of(entry,
               [&] { return check_system(::stat(path.c_str(), &status), "cannot read", path); });
    if (!(S_ISREG(status.st_mode) && wanted != Wanted::folder) &&
        !(S_ISDIR(status.st_mode) && wanted != Wanted::file)) {
        entry.refuse(wanted == Wanted::file     ? "a file"
                     : wanted == Wanted::folder ? "a folder"
                                                : "a file or a folder");
    }
    return path;
}

std::string read_local(const ConfigEntry& entry) {
    const std::string path = local_path(entry, Wanted::file);
    return at_line_of(entry, [&] { return read_file(path, largest_script); });
}

void refuse_keys(const ConfigSection& section, const std::string& tool,
                 std::initializer_list<std::string_view> keys) {
    for (const auto key : keys) {
        if (const ConfigEntry* entry = section.find(key)) {
            throw ConfigError{entry->where, fmt::format("{} does not take {}", tool, quote(key))};
        }
    }
}

std::int64_t parse_epoch(const ConfigEntry& entry) {
    auto seconds = parse_integer<std::int64_t>(entry.value);
    std::tm date{};
    if (const char* end = ::strptime(entry.value.c_str(), "%Y-%m-%d", &date);
        end != nullptr && *end == '\0') {
        const int day = date.tm_mday;
        seconds = ::timegm(&date);
        seconds = date.tm_mday == day ? seconds : std::nullopt;
    }
    // 1980, so that a date without its dashes is not taken for seconds.
    constexpr std::int64_t earliest = 315'532'800;
    if (!seconds || *seconds < earliest || *seconds >= std::time(nullptr)) {
        entry.refuse("a date from 1980 to today, as YYYY-MM-DD or in seconds since 1970");
    }
    return *seconds;
}

std::vector<std::string> package_names(const ConfigSection& section, std::string_view key) {
    std::vector<std::string> names;
    for (const auto& entry : listed_entries(section, key)) {
        if (entry.value.ends_with(".deb") || entry.value.ends_with(".rpm") ||
            entry.value.starts_with('.') || entry.value.find("//") != std::string::npos) {
            entry.refuse("the name of a package; put a package's file into a [repository]");
        }
        names.push_back(plain_word(entry, "._-+:=~^@/*"));
    }
    return names;
}

PackagesStep parse_packages(const ConfigSection& section) {
    allow_only(section, {"tool", "release", "variant", "architecture", "install", "exclude",
                         "recommends", "rpm_database", "timeout"});
    PackagesStep step;
    required_entry(section, "tool");
    step.tool = section.choice("tool", {"mmdebstrap", "debootstrap", "dnf"}).value_or("");
    step.release = plain_word(required_entry(section, "release"));
    if (const ConfigEntry* entry = section.find("architecture")) {
        step.architecture = plain_word(*entry);
    }
    step.install = package_names(section, "install");
    step.exclude = package_names(section, "exclude");
    step.recommends = section.boolean("recommends").value_or(false);
    step.timeout = section.duration("timeout").value_or(1h);

    std::vector<std::string> variants{"minbase", "buildd", "important"};
    if (step.tool == "dnf") {
        refuse_keys(section, step.tool, {"variant"});
        const ConfigEntry* database = section.find("rpm_database");
        step.rpm_database = database == nullptr ? "/var/lib/rpm" : path_in_image(*database);
        if (database != nullptr &&
            (step.rpm_database == "/" || !is_made_of(step.rpm_database, "/._-"))) {
            database->refuse("a folder such as /usr/lib/sysimage/rpm");
        }
    } else if (step.tool == "debootstrap") {
        refuse_keys(section, step.tool, {"rpm_database", "recommends"});
    } else {
        refuse_keys(section, step.tool, {"rpm_database", "exclude"});
        variants.insert(variants.end(), {"custom", "essential", "apt", "standard"});
    }
    step.variant =
        section.choice("variant", variants).value_or(step.tool == "dnf" ? "" : "minbase");
    if (step.install.empty() && (step.tool == "dnf" || step.variant == "custom")) {
        throw ConfigError{section.where, "[packages] needs a value for \"install\""};
    }
    return step;
}

std::string repository_place(ConfigEntry entry) {
    if (entry.value.starts_with("file://")) {
        entry.value = percent_decode(entry.value.substr(7));
    }
    if (entry.value.find("://") == std::string::npos) {
        return absolute_path_of(local_path(entry, Wanted::folder));
    }
    const std::string scheme = entry.value.substr(0, entry.value.find("://"));
    if ((scheme != "http" && scheme != "https") || !is_made_of(entry.value, "._-+:=~@/%$?&{}[]")) {
        entry.refuse("an http or https URL, or a folder");
    }
    return entry.value;
}

Repository parse_repository(const ConfigSection& section, const PackagesStep& step) {
    allow_only(section, {"url", "suite", "components", "key", "check_signatures"});
    Repository repository{.place = repository_place(required_entry(section, "url"))};
    repository.check_signatures = section.boolean("check_signatures").value_or(true);
    if (const ConfigEntry* key = section.find("key")) {
        repository.key = read_local(*key);
        if (!repository.check_signatures) {
            throw ConfigError{key->where, "a key has no use with check_signatures = no"};
        }
        if (repository.key.empty()) {
            key->refuse("a key: the file is empty");
        }
        if (step.tool == "debootstrap" && repository.has_armoured_key()) {
            key->refuse("the binary key that debootstrap needs; convert it with gpg --dearmor");
        }
        if (step.tool == "dnf" && !repository.has_armoured_key()) {
            key->refuse("the armoured key that dnf needs; export it with gpg --armor");
        }
    }
    if (step.tool == "dnf") {
        refuse_keys(section, step.tool, {"suite", "components"});
        if (repository.check_signatures && repository.key.empty()) {
            throw ConfigError{section.where,
                              "dnf needs the repository's key, or check_signatures = no"};
        }
        return repository;
    }
    if (step.tool == "debootstrap") {
        refuse_keys(section, step.tool, {"suite"});
        if (!step.repositories.empty()) {
            throw ConfigError{section.where,
                              "debootstrap takes one [repository]; mmdebstrap takes more"};
        }
    }
    const ConfigEntry* suite = section.find("suite");
    repository.suite = suite == nullptr ? step.release : plain_word(*suite, "._-/");
    for (const auto& entry : listed_entries(section, "components")) {
        repository.components.push_back(plain_word(entry, "._-/"));
    }
    if (repository.suite.ends_with('/')) {
        refuse_keys(section, "a flat repository", {"components"});
    } else if (repository.components.empty()) {
        repository.components = {"main"};
    }
    return repository;
}

std::string destination(const ConfigSection& section) {
    const ConfigEntry* to = section.find("to");
    return to == nullptr ? "/" : path_in_image(*to);
}

Step parse_files(const ConfigSection& section) {
    allow_only(section, {"from", "to", "mode", "owner"});
    const ConfigEntry& from = required_entry(section, "from");
    FilesStep files{local_path(from, Wanted::either), destination(section), ModeRule::of(section)};
    if (const ConfigEntry* owner = section.find("owner")) {
        files.owner = Owner{*owner};
    }
    // Now, and not after an hour of installing packages.
    for (const Entry& entry : at_line_of(from, [&] { return list_local_files(files.from); })) {
        if (entry.path != "/" || entry.kind != Kind::directory) {
            static_cast<void>(files.mode.mode_for(entry, path_below(files.from, entry.path)));
        }
        if (entry.path == "/" && entry.kind == Kind::file &&
            section.text("to").value_or("/").ends_with('/')) {
            files.to = path_in(files.to, last_part(files.from));
        }
    }
    std::string summary = fmt::format("copy {} to {}", from.value, files.to);
    return {section.where, section.name, std::move(summary), std::move(files)};
}

Step parse_archive(const ConfigSection& section) {
    allow_only(section, {"from", "to", "sha256"});
    const ConfigEntry& from = required_entry(section, "from");
    ArchiveStep archive{local_path(from, Wanted::file), destination(section)};
    if (const ConfigEntry* digest = section.find("sha256")) {
        archive.digest = Digest::parse(to_lower(digest->value));
        if (!archive.digest) {
            digest->refuse("64 hexadecimal digits");
        }
    }
    std::string summary = fmt::format("unpack {} in {}", from.value, archive.to);
    return {section.where, section.name, std::move(summary), std::move(archive)};
}

Step parse_script(const ConfigSection& section) {
    allow_only(section, {"run", "network", "timeout"});
    const ConfigEntry& run = required_entry(section, "run");
    Script script{run.value, read_local(run)};
    const bool network = section.boolean("network").value_or(false);
    const auto timeout = section.duration("timeout").value_or(10min);
    std::string summary = fmt::format("run {}{}", run.value, network ? " with the network" : "");
    return {section.where, section.name, std::move(summary),
            ScriptStep{std::move(script), network, timeout}};
}

void parse_image(const ConfigSection& section, Recipe& recipe) {
    allow_only(section, {"format", "name", "epoch", "keep"});
    if (const ConfigEntry* name = section.find("name")) {
        recipe.name = valid_name(*name);
    }
    if (const ConfigEntry* epoch = section.find("epoch")) {
        recipe.epoch = parse_epoch(*epoch);
    }
    for (const auto& entry : listed_entries(section, "keep")) {
        recipe.keep.push_back(path_in_image(entry));
    }
}

std::string summary_of(const PackagesStep& step) {
    std::vector<std::string> names = step.install;
    if (!step.variant.empty() && step.variant != "custom") {
        names.insert(names.begin(), step.variant);
    }
    return fmt::format("install {} of {} with {}", join(names, ", "), step.release, step.tool);
}

}  // namespace

bool Repository::has_armoured_key() const {
    return key.find("-----BEGIN PGP") != std::string::npos;
}

void check_format(const ConfigSection& section) {
    if (const ConfigEntry* format = section.find("format");
        format != nullptr && format->value != "1") {
        format->refuse("1, the only format that this Cairn reads");
    }
}

std::string path_in_image(const ConfigEntry& entry) {
    if (!entry.value.starts_with('/')) {
        entry.refuse("an absolute path");
    }
    return at_line_of(entry, [&] { return clean_path(entry.value); });
}

std::string valid_name(const ConfigEntry& entry) {
    if (!is_valid_name(entry.value)) {
        entry.refuse(
            "a name of up to 64 letters, digits and ._- that starts with a letter or a digit");
    }
    return entry.value;
}

Recipe parse_recipe(std::string_view text, const std::string& file) {
    const auto sections =
        parse_ini(text, file,
                  {.sections = {"image", "packages", "repository", "files", "archive", "script"},
                   .repeated_sections = {"repository", "files", "archive", "script"},
                   .list_keys = {"install", "exclude", "keep"}});
    Recipe recipe;
    for (const auto& section : sections) {
        if (section.name == "image") {
            check_format(section);
            parse_image(section, recipe);
        }
    }
    for (const auto& section : sections) {
        if (section.name == "packages") {
            if (!recipe.steps.empty()) {
                throw ConfigError{
                    section.where,
                    "[packages] starts from an empty root, so it must be the first step"};
            }
            PackagesStep step = parse_packages(section);
            std::string summary = summary_of(step);
            recipe.steps.push_back(
                {section.where, section.name, std::move(summary), std::move(step)});
        } else if (section.name == "files") {
            recipe.steps.push_back(parse_files(section));
        } else if (section.name == "archive") {
            recipe.steps.push_back(parse_archive(section));
        } else if (section.name == "script") {
            recipe.steps.push_back(parse_script(section));
        }
    }
    if (recipe.steps.empty()) {
        throw ConfigError{{file}, "there is no [packages], [archive] or [files] to build from"};
    }
    if (std::holds_alternative<ScriptStep>(recipe.steps.front().work)) {
        throw ConfigError{recipe.steps.front().where,
                          "a [script] runs inside the new root, so it cannot be the first step"};
    }
    auto* const packages = std::get_if<PackagesStep>(&recipe.steps.front().work);
    for (const auto& section : sections) {
        if (section.name == "repository") {
            if (packages == nullptr) {
                throw ConfigError{section.where, "a [repository] has no use without [packages]"};
            }
            packages->repositories.push_back(parse_repository(section, *packages));
        }
    }
    if (packages != nullptr && packages->tool == "dnf" && packages->repositories.empty()) {
        throw ConfigError{recipe.steps.front().where, "dnf needs a [repository]"};
    }
    return recipe;
}

}  // namespace cairn::image
