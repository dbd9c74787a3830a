// SPDX-License-Identifier: GPL-2.0-or-later
// toolchains.conf, the table of a site's compilers and MPIs, which doc/rpm.md specifies. This is
// its only reader: the RPM macros get it through `cairn rpm table --lua`.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cairn::rpm {

/// A compiler or an MPI. No text here holds a character that rpm, Lua or a shell would act on.
struct Toolchain {
    /// "gcc12", for is_gcc12
    std::string flag;
    /// "gcc" and "12.2.0", the two halves of its module's name
    std::string family;
    std::string version;
    /// "gcc12_2", which stands for it in folders and in the names of packages
    std::string tag;
    /// "GNU"
    std::string title;
    /// Empty for a program that it does not have.
    std::string cc;
    std::string cxx;
    std::string fc;
    std::string mpiexec;
    /// What a package that was built with it requires, or empty. For an MPI, "{compiler}" stands
    /// for the compiler's tag.
    std::string package;
    /// For an MPI, the flags of the compilers that it exists for.
    std::vector<std::string> compilers;

    /// The texts above, each with its name.
    [[nodiscard]] std::array<std::pair<const char*, std::string_view>, 10> fields() const;
};

struct Table {
    std::string file;
    /// "TACC", in TACC_FFTW_DIR
    std::string site;
    /// "/opt/apps"
    std::string root;
    /// The file that gives sh the `module` command; empty for Cairn's own.
    std::string module_init;
    std::vector<Toolchain> compilers;
    std::vector<Toolchain> mpis;
};

/// The environment variable that names the table.
constexpr const char* table_variable = "CAIRN_RPM_TABLE";

/// That variable's file, or else toolchains.conf in `folder` or beside cairn.conf.
/// Throws a UsageError if there is none.
std::string find_table(const std::string& folder);

/// Throws a UsageError.
Table read_table(const std::string& path);

std::vector<std::string> flags_of(const std::vector<Toolchain>& toolchains);

/// A Lua chunk that returns the table.
std::string lua_form(const Table& table);

}  // namespace cairn::rpm
