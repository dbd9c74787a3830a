// SPDX-License-Identifier: GPL-2.0-or-later
// Whole commands on random modulefiles, in Lua and in Tcl.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <fstream>

#include "common/file.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "modules/command/run.hpp"

namespace cairn::modules {
namespace {

using Variables = std::map<std::string, std::string>;
using Words = std::vector<std::string>;

int below(int limit) {
    return *rc::gen::resize(100, rc::gen::inRange(0, limit));
}

/// A tree of modulefiles and the shell of one user.
class Terminal {
  public:
    /// Each line is a function and its arguments.
    void write(const std::string& name, const std::vector<Words>& lines, bool is_tcl) const {
        const std::string file = fmt::format("{}/{}{}", root(), name, is_tcl ? "" : ".lua");
        make_folders(parent_folder(file));
        std::ofstream out{file};
        out << (is_tcl ? "#%Module\n" : "");
        for (Words line : lines) {
            if (is_tcl) {
                std::replace(line[0].begin(), line[0].end(), '_', '-');
            }
            for (std::size_t place = 1; place < line.size(); ++place) {
                line[place] = is_tcl ? '{' + line[place] + '}' : lua_quote(line[place]);
            }
            out << fmt::format(fmt::runtime(is_tcl ? "{} {}\n" : "{}({})\n"), line[0],
                               join({line.begin() + 1, line.end()}, is_tcl ? " " : ","));
        }
    }

    /// Returns whether it succeeds.
    bool module(const Words& words) {
        Words entries;
        for (const auto& [name, value] : variables) {
            entries.push_back(fmt::format("{}={}", name, value));
        }
        Session session{Shell::named("bash").value(), c_string_array(entries).data(),
                        [](std::string_view text) { RC_LOG() << text; }};
        RC_LOG() << "module " << join(words, " ") << '\n';
        const Outcome outcome = run_command(session, words, false);
        for (const auto& [name, value] : outcome.changes.variables) {
            value ? void(variables[name] = *value) : void(variables.erase(name));
        }
        return outcome.status == 0;
    }

    /// Without the command's own records.
    [[nodiscard]] Variables visible() const {
        Variables seen = variables;
        std::erase_if(seen, [](const auto& each) {
            return each.first.starts_with("_ModuleTable") ||
                   each.first.starts_with("__LMOD_REF_COUNT_") || each.first == "__LMOD_LAST_ERROR";
        });
        return seen;
    }

    [[nodiscard]] const std::string& root() const { return folder_.path(); }

  private:
    ScratchFolder folder_{"modules"};

  public:
    Variables variables{{"MODULEPATH", root() + "/Core"},
                        {"LMOD_CONFIG_DIR", root()},
                        {"PATH", "/usr/bin:/bin//:/usr/bin"},
                        {"MANPATH", "/x::/y:"},
                        {"CC", "cc\n$(x)"}};
};

constexpr int module_count = 6;

/// Modules m0 to m5. Each may depend on later ones, and shares path entries with the others.
void write_random_modules(const Terminal& terminal) {
    for (int number = 0; number < module_count; ++number) {
        const std::string name = fmt::format("m{}", number);
        std::vector<Words> lines{{"setenv", name, "set"}};
        for (int later = number + 1; later < module_count; ++later) {
            if (below(3) == 0) {
                lines.push_back({"depends_on", fmt::format("m{}", later)});
            }
        }
        for (int count = below(6); count > 0; --count) {
            const std::string value =
                *rc::gen::element<std::string>("", "a b", "'\"$(x)\n", "\xff");
            const std::string path = *rc::gen::element<std::string>("PATH", "MANPATH", "NEW");
            const std::string entry = fmt::format("/p{}:/q{}", below(3), below(3));
            lines.push_back(*rc::gen::element(
                Words{"setenv", name + "_ROOT", value}, Words{"pushenv", "CC", value},
                Words{"pushenv", "FC", value}, Words{"prepend_path", path, entry},
                Words{"append_path", path, entry}, Words{"family", name},
                Words{"prepend_path", "MODULEPATH", terminal.root() + entry.substr(0, 3)}));
        }
        terminal.write("Core/" + name + "/1.0", lines, below(4) == 0);
    }
}

RC_GTEST_PROP(Module, LoadAndThenUnloadRestoresTheEnvironment, ()) {
    Terminal terminal;
    write_random_modules(terminal);
    const Variables before = terminal.visible();
    Words loaded;
    for (int count = 1 + below(3); count > 0; --count) {
        const std::string name = fmt::format("m{}", below(module_count));
        if (!terminal.variables.contains(name)) {
            RC_ASSERT(terminal.module({"load", name}));
            RC_ASSERT(terminal.variables.contains(name));
            loaded.push_back(name);
        }
    }
    while (!loaded.empty()) {
        const auto chosen = loaded.begin() + below(static_cast<int>(loaded.size()));
        RC_ASSERT(terminal.module({"unload", *chosen}));
        loaded.erase(chosen);
    }
    RC_ASSERT(terminal.visible() == before);
}

RC_GTEST_PROP(Module, AFailedLoadChangesNothingAndPurgeUndoesTheRest, ()) {
    Terminal terminal;
    write_random_modules(terminal);
    const Words fault = *rc::gen::element(Words{"error", "no"}, Words{"depends_on", "absent"},
                                          Words{"prereq", "absent"}, Words{"conflict", "m0"},
                                          Words{"setenv", "A B", "1"});
    terminal.write("Core/bad/1", {{"pushenv", "CC", "bad"}, {"depends_on", "m0"}, fault},
                   below(4) == 0);
    const Variables start = terminal.visible();
    RC_ASSERT(terminal.module({"load", fmt::format("m{}", below(module_count))}));
    Variables before = terminal.variables;
    RC_ASSERT(!terminal.module({"load", fmt::format("m{}", below(module_count)), "bad"}));
    before["__LMOD_LAST_ERROR"] = terminal.variables.at("__LMOD_LAST_ERROR");
    RC_ASSERT(terminal.variables == before);
    RC_ASSERT(terminal.module({"purge"}));
    RC_ASSERT(terminal.visible() == start);
}

RC_GTEST_PROP(Module, WhatIsActiveWasBuiltForTheLoadedCompiler, ()) {
    Terminal terminal;
    const Words compilers{"gcc", "intel", "nag"};
    std::set<std::string> builds;
    for (const std::string& compiler : compilers) {
        terminal.write("Core/" + compiler + "/1",
                       {{"family", "compiler"},
                        {"prepend_path", "MODULEPATH", terminal.root() + '/' + compiler}},
                       false);
        for (const std::string name : {"fftw", "hdf5"}) {
            if (compiler == "gcc" || below(2) == 0) {
                terminal.write(fmt::format("{}/{}/1", compiler, name), {{"setenv", name, compiler}},
                               false);
                builds.insert(compiler + name);
            }
        }
    }
    RC_ASSERT(terminal.module({"load", "gcc", "fftw", "hdf5"}));
    std::string compiler = "gcc";
    for (int step = 0; step < 6; ++step) {
        const std::string next = *rc::gen::element<std::string>("gcc", "intel", "nag", "");
        RC_ASSERT(terminal.module(next.empty() ? Words{"unload", "gcc", "intel", "nag"}
                                  : compiler.empty() || below(2) == 0
                                      ? Words{"load", next}
                                      : Words{"swap", compiler, next}));
        compiler = next;
        for (const std::string name : {"fftw", "hdf5"}) {
            RC_ASSERT(terminal.visible()[name] ==
                      (builds.contains(compiler + name) ? compiler : ""));
        }
    }
}

}  // namespace
}  // namespace cairn::modules
