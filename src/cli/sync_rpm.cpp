// SPDX-License-Identifier: GPL-2.0-or-later
// sync-rpm ROOT DBPATH STEP...: installs and erases in one transaction, with options for each
// package, which the rpm command cannot do. A STEP is a line of fields: "install", the file, flags
// and relocations; or "erase", the package and flags. The flags are a (alongside), d (no
// dependencies), f (force) and s (ignore size). The status is 3 if dependencies are missing.
#include <fmt/core.h>
#include <rpm/rpmcli.h>
#include <rpm/rpmdb.h>
#include <rpm/rpmlib.h>
#include <rpm/rpmmacro.h>
#include <rpm/rpmte.h>
#include <rpm/rpmts.h>

#include <map>
#include <memory>

#include "cli/report.hpp"
#include "common/error.hpp"
#include "sync/lines.hpp"

namespace {

using namespace cairn;

constexpr int lacks_dependencies = 3;

template <auto release>
struct Release {
    void operator()(auto* handle) const noexcept { release(handle); }
};
template <typename Handle, auto release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<release>>;

class RpmTransaction {
  public:
    /// rpm keeps pointers into `steps`.
    RpmTransaction(const char* root, const std::vector<Records>& steps) {
        if (rpmtsSetRootDir(set(), root) != 0) {
            throw Error{fmt::format("cannot use the root {}", root)};
        }
        // The lists vouch for a file by its checksum, and dnf has checked a repository's
        // signatures.
        rpmtsSetVSFlags(set(), RPMVSF_MASK_NOSIGNATURES);
        rpmtsSetVfyFlags(set(), RPMVSF_MASK_NOSIGNATURES);
        rpmtsSetVfyLevel(set(), RPMSIG_DIGEST_TYPE);
        rpmtsSetNotifyCallback(set(), rpmShowProgress, nullptr);
        for (const Records& step : steps) {
            step.at(0) == "install" ? add_install(step) : add_erasure(step);
        }
    }

    /// Prints those that no flag excuses.
    bool has_problems() {
        bool any = false;
        const Owned<rpmtsi, rpmtsiFree> elements{rpmtsiInit(set())};
        while (rpmte element = rpmtsiNext(elements.get(), static_cast<rpmElementTypes>(0))) {
            const Owned<rpmps, rpmpsFree> problems{rpmteProblems(element)};
            const Owned<rpmpsi, rpmpsFreeIterator> each{rpmpsInitIterator(problems.get())};
            while (rpmProblem problem = rpmpsiNext(each.get())) {
                if (!is_excused(element, problem)) {
                    fmt::print(stderr, "{}\n",
                               Owned<char*, ::free>{rpmProblemString(problem)}.get());
                    any = true;
                }
            }
        }
        return any;
    }

    bool has_dependencies() {
        if (rpmtsCheck(set()) != 0) {
            throw Error{"cannot check the dependencies"};
        }
        return !has_problems();
    }

    /// Positive if there are problems, in which case nothing has changed.
    int run(rpmtransFlags flags, rpmprobFilterFlags ignored) {
        if (rpmtsOrder(set()) != 0) {
            throw Error{"cannot put the packages in order"};
        }
        rpmtsSetFlags(set(), flags);
        return rpmtsRun(set(), nullptr, ignored | RPMPROB_FILTER_OLDPACKAGE);
    }

  private:
    rpmts set() { return set_.get(); }

    void add_install(const Records& step) {
        const char* const file = step.at(1).c_str();
        const Owned<FD_t, Fclose> opened{Fopen(file, "r.ufdio")};
        Header raw = nullptr;
        if (opened) {
            rpmReadPackageFile(set(), opened.get(), file, &raw);
        }
        const Owned<Header, headerFree> header{raw};
        std::vector<rpmRelocation> relocations;
        for (std::size_t field = 3; field + 1 < step.size(); field += 2) {
            relocations.push_back({const_cast<char*>(step[field].c_str()),
                                   const_cast<char*>(step[field + 1].c_str())});
        }
        relocations.push_back({});
        const bool upgrades = step.at(2).find('a') == std::string::npos;
        if (!header ||
            rpmtsAddInstallElement(set(), raw, file, upgrades ? 1 : 0,
                                   relocations.size() > 1 ? relocations.data() : nullptr) != 0) {
            throw Error{fmt::format("cannot use {}", file)};
        }
        note_flags(raw, step[2]);
    }

    void add_erasure(const Records& step) {
        const Owned<rpmdbMatchIterator, rpmdbFreeIterator> found{
            rpmtsInitIterator(set(), RPMDBI_LABEL, step.at(1).c_str(), 0)};
        while (Header header = rpmdbNextIterator(found.get())) {
            if (rpmtsAddEraseElement(set(), header, -1) != 0) {
                throw Error{"cannot remove " + step[1]};
            }
            note_flags(header, step.at(2));
        }
    }

    void note_flags(Header header, const std::string& flags) {
        flags_[Owned<char*, ::free>{headerGetAsString(header, RPMTAG_NEVRA)}.get()] = flags;
    }

    bool has_flag(const char* package, char flag) {
        return package != nullptr && flags_[package].find(flag) != std::string::npos;
    }

    bool is_excused(rpmte element, rpmProblem problem) {
        // The version that an upgrade erases goes by the flags of the new one.
        const char* const own =
            rpmteNEVRA(rpmteDependsOn(element) != nullptr ? rpmteDependsOn(element) : element);
        switch (rpmProblemGetType(problem)) {
            case RPMPROB_REQUIRES:
            case RPMPROB_CONFLICT:
            case RPMPROB_OBSOLETES:
                return has_flag(own, 'd');
            case RPMPROB_NEW_FILE_CONFLICT:
                return has_flag(own, 'f') || has_flag(rpmProblemGetAltNEVR(problem), 'f');
            case RPMPROB_FILE_CONFLICT:
                return has_flag(own, 'f');
            case RPMPROB_DISKSPACE:
            case RPMPROB_DISKNODES:
                return has_flag(own, 's');
            default:
                return false;
        }
    }

    Owned<rpmts, rpmtsFree> set_{rpmtsCreate()};
    std::map<std::string, std::string> flags_;
};

int transact(const char* root, const char* database, const std::vector<Records>& steps) {
    if (rpmReadConfigFiles(nullptr, nullptr) != 0) {
        throw Error{"cannot read rpm's settings"};
    }
    rpmPushMacro(nullptr, "_dbpath", nullptr, database, RMIL_CMDLINE);
    {
        // rpm's filters hold for all packages, so a trial without them shows whose problems there
        // are.
        RpmTransaction trial{root, steps};
        if (!trial.has_dependencies()) {
            return lacks_dependencies;
        }
        if (trial.run(RPMTRANS_FLAG_TEST, 0) < 0 || trial.has_problems()) {
            return cli::exit_failed;
        }
    }
    RpmTransaction real{root, steps};
    const int result = real.run(0, RPMPROB_FILTER_REPLACENEWFILES | RPMPROB_FILTER_REPLACEOLDFILES |
                                       RPMPROB_FILTER_DISKSPACE | RPMPROB_FILTER_DISKNODES);
    return real.has_problems() || result != 0 ? cli::exit_failed : 0;
}

}  // namespace

int main(int argc, char** argv) {
    return cli::report_errors("sync-rpm", [&] {
        if (argc < 4) {
            throw UsageError{"this program is a part of cairn sync"};
        }
        std::vector<Records> steps;
        std::transform(argv + 3, argv + argc, std::back_inserter(steps), sync::decode_line);
        return transact(argv[1], argv[2], steps);
    });
}
