// SPDX-License-Identifier: GPL-2.0-or-later
#include "rpm/matrix.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "common/error.hpp"
#include "common/lock.hpp"
#include "common/paths.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace cairn::rpm {
namespace {

namespace fs = std::filesystem;

constexpr std::array include_files{"macros.cairn", "compiler-defines.inc", "compiler-load.inc",
                                   "mpi-defines.inc", "mpi-load.inc"};

bool holds(const std::vector<std::string>& words, std::string_view word) {
    return std::find(words.begin(), words.end(), word) != words.end();
}

void add(std::vector<std::string>& words, std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
}

/// Splits "gcc12,clang14", and refuses a flag that the table lacks.
std::vector<std::string> known_flags(const std::vector<std::string>& lists,
                                     const std::vector<Toolchain>& rows, std::string_view kind,
                                     const Table& table) {
    const auto known = flags_of(rows);
    std::vector<std::string> flags;
    for (const auto& list : lists) {
        for (const auto word : split(list, ',')) {
            flags.push_back(to_lower(trim(word)));
            if (!holds(known, flags.back())) {
                const std::string hint = did_you_mean(word, known);
                throw UsageError{fmt::format(
                    "{} has no {} {}{}", table.file, kind, quote(word),
                    hint.empty() && !known.empty() ? "; it has " + join(known, ", ") : hint)};
            }
        }
    }
    return flags;
}

/// Such a build would be reported without its compiler or MPI.
void refuse_defined_flags(const std::vector<std::string>& defines,
                          const std::vector<Toolchain>& rows, std::string_view option) {
    for (const auto& define : defines) {
        const auto words = split_words(define);
        for (const auto& row : rows) {
            if (!words.empty() && words.front() == "is_" + row.flag) {
                throw UsageError{fmt::format("the matrix sets is_{0} itself; choose with {1} {0}",
                                             row.flag, option)};
            }
        }
    }
}

/// rpm expands macros in a path, at some places twice, so no escape would keep it text.
void refuse_macros(const std::string& path) {
    if (path.find('%') != std::string::npos) {
        throw UsageError{fmt::format("rpm would take the % in {} for a macro", quote(path))};
    }
}

std::string fault_of(const ProcessResult& result) {
    return result.outcome == ProcessResult::Outcome::exited && !trim(result.errors).empty()
               ? std::string{trim(result.errors)}
               : "rpm " + result.describe();
}

/// rpm takes a carriage return or a byte order mark for part of a word, and fails far from it.
void check_spec_file(const std::string& path) {
    refuse_macros(path);
    std::string text;
    try {
        text = read_file(path);
    } catch (const Error& error) {
        throw UsageError{error.what()};
    }
    split_lines(text, path);  // Refuses UTF-16.
    if (text.starts_with("\xEF\xBB\xBF")) {
        throw ConfigError{{path, 1}, "rpm cannot read a byte order mark; save the spec without"};
    }
    if (split(text, '\n').front().ends_with('\r')) {
        throw ConfigError{
            {path, 1}, "the lines end in CRLF, which breaks rpm's scripts; save the spec with LF"};
    }
}

/// "error: CAUSE" or a compiler's "FILE:LINE: error: CAUSE", but no command that sh has traced.
/// The module command's error is followed by the macros' own, which says what to do.
bool is_error(std::string_view line) {
    const auto has = [line](const char* text) { return line.find(text) != std::string_view::npos; };
    return line.starts_with("error: ") ||
           (!line.starts_with('+') && !line.starts_with("module: ") &&
            (has(": error: ") || has(": fatal error: ")));
}

struct LogSummary {
    std::vector<std::string> rpms;
    /// Of the compiler, the macros or rpm
    std::string first_error;
};

LogSummary read_log(const std::string& log) {
    constexpr std::string_view wrote = "Wrote: ";
    LogSummary summary;
    std::ifstream stream{log};
    for (std::string line; std::getline(stream, line);) {
        if (line.starts_with(wrote) && line.ends_with(".rpm")) {
            summary.rpms.push_back(line.substr(wrote.size()));
        } else if (summary.first_error.empty() && is_error(line)) {
            summary.first_error = line;
        }
    }
    return summary;
}

}  // namespace

std::string Build::label() const {
    return compiler.empty() && mpi.empty() ? "core" : std::string{trim(compiler + " " + mpi)};
}

Matrix::Matrix(Request request, const std::string& includes) : request_{std::move(request)} {
    request_.spec = absolute_path_of(request_.spec);
    check_spec_file(request_.spec);
    folder_ = parent_folder(request_.spec);
    table_ = read_table(request_.table.empty() ? find_table(folder_) : request_.table);
    request_.compilers = known_flags(request_.compilers, table_.compilers, "compiler", table_);
    request_.mpis = known_flags(request_.mpis, table_.mpis, "MPI", table_);
    refuse_defined_flags(request_.defines, table_.compilers, "--compiler");
    refuse_defined_flags(request_.defines, table_.mpis, "--mpi");
    choose_folder(includes);

    auto query = command("rpm", {});
    for (const char* const folder :
         {"%{_builddir}", "%{_topdir}/LOGS", "%{_topdir}", "%{_rpmdir}", "%{_srcrpmdir}"}) {
        add(query, {"--eval", folder});
    }
    const ProcessResult answer = run_process({.argv = query});
    const auto folders = split(answer.output, '\n');
    if (!answer.succeeded() || folders.size() != 6) {
        throw UsageError{"cannot ask rpm for its folders: " + fault_of(answer)};
    }
    build_folder_ = folders[0];
    if (!build_folder_.starts_with('/')) {
        throw UsageError{fmt::format("rpm's build folder {} is not an absolute path; see _topdir",
                                     quote(build_folder_))};
    }
    refuse_macros(build_folder_);
    request_.logs =
        absolute_path_of(request_.logs.empty() ? std::string{folders[1]} : request_.logs);
    // A folder that is named after the package is known to rpmbuild alone.
    for (const auto folder : {folders[2], folders[3], folders[4]}) {
        if (folder.starts_with('/') && folder.find('%') == std::string_view::npos) {
            shared_folders_.emplace_back(folder);
        }
    }

    explore({});
    check_plan();
}

/// %include looks only in the working directory. If the spec's folder lacks Cairn's files, rpm
/// runs among links to what both folders hold.
void Matrix::choose_folder(const std::string& includes) {
    const auto present = [this](const char* name) { return fs::exists(fs::path{folder_} / name); };
    if (std::all_of(include_files.begin(), include_files.end(), present)) {
        return;
    }
    const fs::path links = links_.emplace("cairn-rpm").path();
    for (const auto& entry : fs::directory_iterator{folder_}) {
        if (std::error_code ignored; entry.exists(ignored)) {
            fs::create_symlink(entry.path(), links / entry.path().filename());
        }
    }
    for (const char* const name : include_files) {
        if (!present(name)) {
            fs::create_symlink(fs::path{includes} / name, links / name);
        }
    }
    folder_ = links;
}

std::vector<std::string> Matrix::command(const std::string& program, const Build& build) const {
    // LANGUAGE keeps the "Wrote:" lines in English.
    std::vector<std::string> words{
        "env",  "--chdir", folder_, "LANGUAGE=C", fmt::format("{}={}", table_variable, table_.file),
        program};
    for (const auto& define : request_.defines) {
        add(words, {"--define", define});
    }
    for (const auto& flag : {build.compiler, build.mpi}) {
        if (!flag.empty()) {
            add(words, {"--define", fmt::format("is_{} 1", flag)});
        }
    }
    return words;
}

/// Under cairn_ask, an include that lacks its flag prints those that would do, and stops. So the
/// macros alone decide which pairs a spec allows.
void Matrix::explore(const Build& chosen) {
    auto query = command("rpmspec", chosen);
    add(query, {"--define", "cairn_ask 1", "--query", "--builtrpms", "--queryformat",
                "cairn-package %{name}\\n", request_.spec});
    const ProcessResult result = run_process({.argv = query, .timeout = std::chrono::minutes{2}});

    Build build = chosen;
    for (const auto line : split(result.output, '\n')) {
        const auto words = split_words(line);
        if (words.size() == 2 && words[0] == "cairn-package") {
            build.packages.emplace_back(words[1]);
        } else if (words.size() >= 2 && words[0] == "cairn-choices") {
            const bool of_mpi = words[1] == "mpi";
            const auto& wanted = of_mpi ? request_.mpis : request_.compilers;
            std::string& flag = of_mpi ? build.mpi : build.compiler;
            if (!flag.empty()) {
                throw UsageError{fmt::format("{} switches is_{} off", request_.spec, flag)};
            }
            for (auto word = words.begin() + 2; word != words.end(); ++word) {
                flag = *word;
                if (wanted.empty() || holds(wanted, flag)) {
                    explore(build);
                }
            }
            return;
        }
    }
    const std::string subject = chosen.compiler.empty() && chosen.mpi.empty()
                                    ? request_.spec
                                    : fmt::format("{} for {}", request_.spec, chosen.label());
    if (!result.succeeded()) {
        throw UsageError{fmt::format("rpm cannot read {}:\n{}", subject, fault_of(result))};
    }
    if (build.packages.empty()) {
        throw UsageError{fmt::format("{} makes no package: it has no %files", subject)};
    }
    builds_.push_back(std::move(build));
}

void Matrix::check_plan() const {
    std::vector<std::string> used;
    std::map<std::string, const Build*> makers;
    for (const auto& build : builds_) {
        add(used, {build.compiler, build.mpi});
        if (const auto [other, fresh] = makers.emplace(build.packages.front(), &build); !fresh) {
            throw UsageError{fmt::format(
                "{} names its package {} both for {} and for {}, so one would replace the other",
                request_.spec, other->first, other->second->label(), build.label())};
        }
    }
    for (const auto& flags : {request_.mpis, request_.compilers}) {
        for (const auto& flag : flags) {
            if (!holds(used, flag)) {
                throw UsageError{fmt::format(
                    "{} has no build with {}; --dry-run, with nothing chosen, lists those it has",
                    request_.spec, flag)};
            }
        }
    }
    if (builds_.empty()) {
        throw UsageError{fmt::format("{} has no compiler or pair that {} can be built with",
                                     table_.file, request_.spec)};
    }
}

Outcome Matrix::run(const Build& build, const std::stop_token& stop) const {
    Outcome outcome;
    try {
        const std::string& name = build.packages.front();
        const std::string log = fmt::format("{}/{}.log", request_.logs, name);
        make_folders(request_.logs);
        const UniqueFd log_file = open_file(log, O_WRONLY | O_CREAT | O_APPEND, 0644);
        if (!try_lock(log_file.get(), log)) {
            throw Error{"another run is building it, and writes " + log};
        }
        check_system(::ftruncate(log_file.get(), 0), "cannot empty", log);

        // All pairs share a Name:, so in rpm's own folders each would find the last one's objects.
        const std::string tree = fmt::format("{}/{}.matrix", build_folder_, name);
        fs::remove_all(tree);
        make_folders(tree);
        // rpmbuild fails if another makes one of them between its stat() and its mkdir().
        for (const auto& folder : shared_folders_) {
            make_folders(folder);
        }
        auto words = command("rpmbuild", build);
        words.insert(words.begin(), {"sh", "-c", R"(exec "$@" 2>&1)", "sh"});
        add(words, {"--define", "_builddir " + tree + "/BUILD", "--define",
                    "_buildrootdir " + tree + "/BUILDROOT", "--define", "_tmppath " + tree, "-bb",
                    request_.spec});
        outcome.log = log;
        ProcessResult result = run_process(
            {.argv = words,
             .timeout = request_.timeout,
             .output_limit = std::size_t{1} << 30,
             .on_output = [&](std::string_view text) { write_all(log_file.get(), text, log); },
             .stop = stop});
        if (result.outcome == ProcessResult::Outcome::timed_out) {
            outcome.fault = "rpmbuild did not finish within " + format_duration(request_.timeout);
        } else if (!result.succeeded()) {
            result.errors = read_log(log).first_error;
            outcome.fault = "rpmbuild " + result.describe();
        } else {
            outcome.rpms = read_log(log).rpms;
            std::error_code ignored;  // The packages are sound even if some of the tree stays.
            fs::remove_all(tree, ignored);
        }
    } catch (const std::exception& error) {
        outcome.fault = error.what();
    }
    return outcome;
}

}  // namespace cairn::rpm
