// SPDX-License-Identifier: GPL-2.0-or-later
#include "rpm/table.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>

#include "common/file.hpp"
#include "common/ini.hpp"
#include "common/text.hpp"

namespace cairn::rpm {
namespace {

constexpr std::size_t longest_value = 200;
constexpr std::string_view path_marks = "._+-/@";

bool is_word(std::string_view text, std::string_view marks) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [&](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               marks.find(letter) != std::string_view::npos;
    });
}

/// A word that neither hides a folder nor passes for an option.
bool is_name(std::string_view text, std::string_view marks) {
    return is_word(text, marks) && is_word(text.substr(0, 1), "");
}

const std::string& checked(const ConfigEntry& entry, bool valid, std::string_view expected) {
    if (entry.value.size() > longest_value) {
        entry.refuse(fmt::format("within the limit of {} characters", longest_value));
    }
    if (!valid) {
        entry.refuse(expected);
    }
    return entry.value;
}

std::string name_value(const ConfigEntry& entry, std::string_view marks) {
    return checked(entry, is_name(entry.value, marks),
                   fmt::format("a name of letters, digits and {}", quote(marks)));
}

std::string optional_name(const ConfigSection& section, std::string_view key,
                          std::string_view marks, const std::string& fallback) {
    const ConfigEntry* const entry = section.find(key);
    return entry == nullptr ? fallback : name_value(*entry, marks);
}

std::string path_value(const ConfigSection& section, std::string_view key, const char* fallback) {
    const ConfigEntry* const entry = section.find(key);
    if (entry == nullptr) {
        return fallback;
    }
    checked(*entry, entry->value.starts_with('/') && is_word(entry->value, path_marks),
            fmt::format("an absolute path of letters, digits and {}", quote(path_marks)));
    std::string path;
    for (const auto step : split(entry->value, '/')) {
        checked(*entry, step != "." && step != "..", "a path without . and ..");
        path += step.empty() ? "" : fmt::format("/{}", step);
    }
    checked(*entry, !path.empty(), "a path below /");
    return path;
}

std::string program_value(const ConfigSection& section, std::string_view key,
                          const char* fallback) {
    const ConfigEntry* const entry = section.find(key);
    if (entry == nullptr || entry->value.starts_with('/')) {
        return path_value(section, key, fallback);
    }
    checked(*entry, is_name(entry->value, "._+-"), "a program's name or path, without options");
    return equal_ignoring_case(entry->value, "none") ? "" : entry->value;
}

/// gcc/12.2.0 gives gcc12_2, and mvapich2/1.6 gives mvapich2_1_6.
std::string default_tag(const Toolchain& toolchain) {
    const bool ends_in_digit =
        std::isdigit(static_cast<unsigned char>(toolchain.family.back())) != 0;
    const std::string& version = toolchain.version;
    std::string tag = toolchain.family + (ends_in_digit ? "_" : "") +
                      version.substr(0, version.find('.', version.find('.') + 1));
    std::replace_if(
        tag.begin(), tag.end(),
        [](char letter) {
            return !is_word({&letter, 1}, "");
        },
        '_');
    return tag;
}

std::string package_value(const ConfigSection& section, const std::string& fallback) {
    const ConfigEntry* const entry = section.find("package");
    if (entry == nullptr) {
        return fallback;
    }
    constexpr std::string_view placeholder = "{compiler}";
    std::string plain = entry->value;
    if (const auto at = plain.find(placeholder); at != std::string::npos && section.name == "mpi") {
        plain.replace(at, placeholder.size(), "x");
    }
    checked(*entry, is_name(plain, "._+-"), "the name of a package, or none");
    return equal_ignoring_case(entry->value, "none") ? "" : entry->value;
}

/// The keys that compilers and MPIs share.
Toolchain read_toolchain(const ConfigSection& section, const std::vector<std::string>& own_keys) {
    std::vector<std::string> keys{"flag", "module", "tag", "title", "cc", "cxx", "fc", "package"};
    keys.insert(keys.end(), own_keys.begin(), own_keys.end());
    allow_only(section, keys);

    Toolchain toolchain;
    const ConfigEntry& flag = required_entry(section, "flag");
    toolchain.flag = to_lower(name_value(flag, "_"));
    checked(flag, !toolchain.flag.starts_with("is_"), "a flag without its is_");

    const ConfigEntry& module = required_entry(section, "module");
    const auto halves = split(module.value, '/');
    checked(module, halves.size() == 2 && is_name(halves[0], "._+-") && is_name(halves[1], "._+-"),
            "NAME/VERSION, such as gcc/12.2.0");
    toolchain.family = halves[0];
    toolchain.version = halves[1];
    toolchain.tag = optional_name(section, "tag", "._+", default_tag(toolchain));
    if (toolchain.tag == "modulefiles") {
        required_entry(section, "tag").refuse("free: the modulefiles lie there");
    }
    toolchain.title = optional_name(section, "title", " ._+-", toolchain.family);
    return toolchain;
}

Toolchain read_compiler(const ConfigSection& section) {
    Toolchain compiler = read_toolchain(section, {});
    const ConfigEntry& cc = required_entry(section, "cc");
    compiler.cc = program_value(section, "cc", "");
    checked(cc, !compiler.cc.empty(), "a C compiler");
    compiler.cxx = program_value(section, "cxx", "");
    compiler.fc = program_value(section, "fc", "");
    compiler.package = package_value(section, fmt::format("cairn-compiler({})", compiler.tag));
    return compiler;
}

Toolchain read_mpi(const ConfigSection& section, const std::vector<std::string>& compilers) {
    Toolchain mpi = read_toolchain(section, {"mpiexec", "compilers"});
    mpi.cc = program_value(section, "cc", "mpicc");
    mpi.cxx = program_value(section, "cxx", "mpicxx");
    mpi.fc = program_value(section, "fc", "mpif90");
    mpi.mpiexec = program_value(section, "mpiexec", "mpiexec");
    mpi.package = package_value(section, fmt::format("cairn-mpi({{compiler}}/{})", mpi.tag));
    for (const auto& word : listed_entries(section, "compilers")) {
        mpi.compilers.push_back(to_lower(word.value));
        if (std::count(compilers.begin(), compilers.end(), mpi.compilers.back()) == 0) {
            word.refuse("the flag of a compiler" + did_you_mean(word.value, compilers));
        }
    }
    if (const ConfigEntry* const entry = section.find("compilers")) {
        checked(*entry, !mpi.compilers.empty(), "a list of compilers; without the key, all count");
    } else {
        mpi.compilers = compilers;
    }
    return mpi;
}

void read_site(const ConfigSection& section, Table& table) {
    // First, since another format may have other keys.
    const ConfigEntry& format = required_entry(section, "format");
    checked(format, format.value == "1", "1, the format that this Cairn reads");
    allow_only(section, {"format", "name", "root", "module_init"});
    const ConfigEntry& name = required_entry(section, "name");
    table.site = name_value(name, "_");
    checked(name, std::isalpha(static_cast<unsigned char>(table.site.front())) != 0,
            "the start of a variable's name");
    for (char& letter : table.site) {
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    }
    table.root = path_value(section, "root", "/opt/apps");
    table.module_init = path_value(section, "module_init", "");
}

/// Refuses a row that rpmbuild, a folder or `module` could not tell from an earlier one.
class DistinctRows {
  public:
    Toolchain operator()(Toolchain row, const Location& where) {
        for (const auto& claim :
             {"flag " + row.flag, "module " + row.family + "/" + row.version, "tag " + row.tag}) {
            if (const auto [earlier, fresh] = lines_.emplace(claim, where.line); !fresh) {
                throw ConfigError{where, fmt::format("the {} is taken by the section on line {}",
                                                     claim, earlier->second)};
            }
        }
        return row;
    }

  private:
    std::map<std::string, int> lines_;
};

std::string lua_string(std::string_view text) {
    std::string result = "\"";
    for (const char letter : text) {
        result += is_word({&letter, 1}, path_marks)
                      ? std::string{letter}
                      : fmt::format("\\{:03}", static_cast<unsigned char>(letter));
    }
    return result + '"';
}

std::string lua_rows(const std::vector<Toolchain>& toolchains) {
    std::string text;
    for (const auto& toolchain : toolchains) {
        text += "{";
        for (const auto& [key, value] : toolchain.fields()) {
            text += value.empty() ? "" : fmt::format("{}={}, ", key, lua_string(value));
        }
        text += "compilers={";
        for (const auto& flag : toolchain.compilers) {
            text += fmt::format("[{}]=true,", lua_string(flag));
        }
        text += "}},\n";
    }
    return text;
}

}  // namespace

std::array<std::pair<const char*, std::string_view>, 10> Toolchain::fields() const {
    return {{{"flag", flag},
             {"family", family},
             {"version", version},
             {"tag", tag},
             {"title", title},
             {"cc", cc},
             {"cxx", cxx},
             {"fc", fc},
             {"mpiexec", mpiexec},
             {"package", package}}};
}

std::string find_table(const std::string& folder) {
    if (const char* const named = std::getenv(table_variable); named != nullptr && *named != '\0') {
        return named;
    }
    const std::vector<std::string> places{
        folder + "/toolchains.conf", parent_folder(Config::default_path()) + "/toolchains.conf"};
    for (const auto& place : places) {
        if (::access(place.c_str(), F_OK) == 0) {
            return place;
        }
    }
    throw UsageError{fmt::format("no table of compilers and MPIs: write {}, or name one in {}",
                                 join(places, " or "), table_variable)};
}

Table read_table(const std::string& path) {
    const auto sections = parse_ini(read_ini_file(path), path,
                                    {.sections = {"site", "compiler", "mpi"},
                                     .repeated_sections = {"compiler", "mpi"},
                                     .list_keys = {"compilers"}});
    Table table;
    table.file = absolute_path_of(path);
    const auto site = std::find_if(sections.begin(), sections.end(),
                                   [](const auto& section) { return section.name == "site"; });
    if (site == sections.end()) {
        throw ConfigError{{path}, "the table needs a [site] section, with a format and a name"};
    }
    read_site(*site, table);

    DistinctRows distinct;
    for (const auto& section : sections) {
        if (section.name == "compiler") {
            table.compilers.push_back(distinct(read_compiler(section), section.where));
        }
    }
    const auto compilers = flags_of(table.compilers);
    for (const auto& section : sections) {
        if (section.name == "mpi") {
            table.mpis.push_back(distinct(read_mpi(section, compilers), section.where));
        }
    }
    return table;
}

std::vector<std::string> flags_of(const std::vector<Toolchain>& toolchains) {
    std::vector<std::string> flags;
    flags.reserve(toolchains.size());
    for (const auto& toolchain : toolchains) {
        flags.push_back(toolchain.flag);
    }
    return flags;
}

std::string lua_form(const Table& table) {
    return fmt::format(
        "return {{file={}, site={}, root={}, module_init={},\ncompiler={{\n{}}}, mpi={{\n{}}}}}\n",
        lua_string(table.file), lua_string(table.site), lua_string(table.root),
        table.module_init.empty() ? "nil" : lua_string(table.module_init),
        lua_rows(table.compilers), lua_rows(table.mpis));
}

}  // namespace cairn::rpm
