// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the compilers and MPIs that a spec can be built with, and runs rpmbuild for each pair.
#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "common/file.hpp"
#include "rpm/table.hpp"

namespace cairn::rpm {

struct Request {
    std::string spec;
    /// Empty for the one that find_table gives.
    std::string table;
    /// Flags. Where there is none, all count.
    std::vector<std::string> compilers;
    std::vector<std::string> mpis;
    /// "MACRO VALUE", as rpmbuild takes it
    std::vector<std::string> defines;
    /// Empty for LOGS in rpm's top folder.
    std::string logs;
    /// For one build
    std::chrono::milliseconds timeout = std::chrono::hours{4};
};

/// One run of rpmbuild.
struct Build {
    /// Flags, empty for a level at which the spec offers no choice
    std::string compiler;
    std::string mpi;
    /// The names of the packages that it makes; at least one.
    std::vector<std::string> packages;

    /// "gcc12 openmpi"
    [[nodiscard]] std::string label() const;
};

struct Outcome {
    /// Empty if it was built.
    std::string fault;
    /// Empty if rpmbuild never started.
    std::string log;
    std::vector<std::string> rpms;
};

class Matrix {
  public:
    /// Has rpm read the spec for each pair, and builds nothing. `includes` is the folder of the
    /// include files. Throws a UsageError for a fault in the request, the table or the spec.
    Matrix(Request request, const std::string& includes);

    [[nodiscard]] const std::vector<Build>& builds() const { return builds_; }

    /// Several threads may call this, each for another build.
    [[nodiscard]] Outcome run(const Build& build, const std::stop_token& stop) const;

  private:
    void choose_folder(const std::string& includes);
    void explore(const Build& chosen);
    void check_plan() const;
    [[nodiscard]] std::vector<std::string> command(const std::string& program,
                                                   const Build& build) const;

    Request request_;
    Table table_;
    /// Where rpm runs, and so where %include looks
    std::string folder_;
    std::optional<ScratchFolder> links_;
    std::string build_folder_;
    /// Those that every rpmbuild wants to make
    std::vector<std::string> shared_folders_;
    std::vector<Build> builds_;
};

}  // namespace cairn::rpm
