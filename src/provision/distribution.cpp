// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/distribution.hpp"

#include <fmt/core.h>
#include <rpm/header.h>
#include <rpm/rpmlib.h>
#include <rpm/rpmlog.h>
#include <rpm/rpmts.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/lock.hpp"
#include "common/paths.hpp"
#include "common/process.hpp"
#include "common/text.hpp"
#include "image/sources/input.hpp"
#include "provision/comps.hpp"
#include "provision/tree_swap.hpp"

namespace cairn::provision {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using inventory::Words;

constexpr const char* mark_file = ".cairn-dist";

Words files_below(const std::string& folder) {
    if (!fs::is_directory(folder)) {
        throw UsageError{folder + " is not a folder"};
    }
    Words files;
    std::set<fs::path> seen{fs::canonical(folder)};
    for (auto entry =
             fs::recursive_directory_iterator{folder,
                                              fs::directory_options::follow_directory_symlink};
         entry != fs::end(entry); ++entry) {
        if (entry->path().filename().string().starts_with('.') ||
            (entry->is_directory() && (fs::exists(entry->path() / mark_file) ||
                                       !seen.insert(fs::canonical(*entry)).second))) {
            entry.disable_recursion_pending();
        } else if (!entry->is_directory()) {
            files.push_back(entry->path());
        }
    }
    std::sort(files.begin(), files.end());
    return files;
}

class HeaderReader {
  public:
    enum class Kind { binary, source, modular };

    HeaderReader() {
        rpmlogSetMask(RPMLOG_UPTO(RPMLOG_EMERG));
        rpmReadConfigFiles(nullptr, nullptr);
        set_.reset(rpmtsCreate());
        // Whose signature counts is for the installer to say.
        rpmtsSetVSFlags(set_.get(), _RPMVSF_NOSIGNATURES);
    }

    std::pair<Rpm, Kind> read(const std::string& path) {
        const UniqueFd plain = open_file(path, O_RDONLY | O_NONBLOCK);
        const std::unique_ptr<_FD_s, decltype(&Fclose)> file{fdDup(plain.get()), Fclose};
        Header raw = nullptr;
        const rpmRC status = rpmReadPackageFile(set_.get(), file.get(), path.c_str(), &raw);
        const std::unique_ptr<headerToken_s, decltype(&headerFree)> header{raw, headerFree};
        if (status == RPMRC_FAIL || !header) {
            throw Error{path + " is damaged, or no RPM"};
        }
        // The size of header and payload, which lie behind the lead and the signature.
        if (headerGetNumber(raw, RPMTAG_LONGSIGSIZE) + shortest_preamble > fs::file_size(path)) {
            throw Error{path + " is cut short"};
        }
        const auto text = [&](rpmTagVal tag) -> std::string {
            const char* const value = headerGetString(raw, tag);
            return value == nullptr ? "" : value;
        };
        return {Rpm{text(RPMTAG_NAME), std::to_string(headerGetNumber(raw, RPMTAG_EPOCH)),
                    text(RPMTAG_VERSION), text(RPMTAG_RELEASE), text(RPMTAG_ARCH), path},
                headerIsSource(raw) != 0               ? Kind::source
                : text(RPMTAG_MODULARITYLABEL).empty() ? Kind::binary
                                                       : Kind::modular};
    }

  private:
    static constexpr std::uint64_t shortest_preamble = 112;
    std::unique_ptr<rpmts_s, decltype(&rpmtsFree)> set_{nullptr, rpmtsFree};
};

bool is_older(const Rpm& left, const Rpm& right) {
    for (const auto part : {&Rpm::epoch, &Rpm::version, &Rpm::release}) {
        if (const int order = rpmvercmp((left.*part).c_str(), (right.*part).c_str()); order != 0) {
            return order < 0;
        }
    }
    return false;
}

void note_base(const std::string& base, const Words& files, Distribution& distribution) {
    if (distribution.installer.empty() && fs::is_directory(fs::path{base} / "images")) {
        distribution.installer = path_in(base, "images");
    }
    for (const std::string& file : files) {
        const std::string name = last_part(file);
        if (last_part(parent_folder(file)) == "repodata" &&
            name.find("comps") != std::string::npos && name.find(".xml") != std::string::npos &&
            !name.ends_with(".zck")) {
            distribution.groups.try_emplace(parent_folder(file), file);
        }
    }
}

/// A repository has one file of groups, where a DVD has one for each of its parts.
std::string merged_groups(const inventory::Attributes& files) {
    std::string merged = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<comps>";
    for (const auto& file : files) {
        const image::Slice whole = image::Slice::of_file(file.second);
        const std::string text = image::read_text(image::decompressed(whole.input(), file.second),
                                                  16 * default_read_limit, file.second);
        merged += groups_in(text, file.second);
    }
    return merged + "</comps>\n";
}

/// A hard link where the file is root's or the caller's alone and all may read it, else a copy.
void take_file(const std::string& from, const fs::path& to) {
    const fs::path real = fs::canonical(from);
    struct stat status {};
    check_system(::stat(real.c_str(), &status), "cannot read", from);
    make_folders(to.parent_path(), 0755);
    if ((status.st_mode & 0026) != 0004 || (status.st_uid != 0 && status.st_uid != ::geteuid()) ||
        ::link(real.c_str(), to.c_str()) != 0) {
        fs::copy_file(real, to);
        fs::permissions(to, fs::perms{0644});
    }
}

}  // namespace

std::string Rpm::full_version() const {
    return fmt::format("{}{}-{}", epoch == "0" ? "" : epoch + ":", version, release);
}

Distribution plan_distribution(const Words& bases, const Words& further,
                               const std::function<void(std::size_t, std::size_t)>& on_progress) {
    Distribution distribution;
    Words sources = bases;
    sources.insert(sources.end(), further.begin(), further.end());
    Words paths;
    for (std::size_t at = 0; at < sources.size(); ++at) {
        const Words files = files_below(sources[at]);
        const std::size_t before = paths.size();
        std::copy_if(files.begin(), files.end(), std::back_inserter(paths),
                     [](const std::string& file) { return file.ends_with(".rpm"); });
        if (paths.size() == before && at < bases.size()) {
            throw Error{sources[at] + " holds no RPM; is it mounted?"};
        }
        if (at < bases.size()) {
            note_base(sources[at], files, distribution);
        }
    }
    HeaderReader reader;
    std::map<std::pair<std::string, std::string>, Rpm> newest;
    std::size_t modular = 0;
    for (std::size_t done = 0; const std::string& path : paths) {
        const auto [rpm, kind] = reader.read(path);
        on_progress(++done, paths.size());
        modular += kind == HeaderReader::Kind::modular ? 1 : 0;
        if (kind != HeaderReader::Kind::binary) {
            continue;
        }
        if (const auto [known, is_new] = newest.try_emplace({rpm.name, rpm.arch}, rpm); !is_new) {
            ++distribution.superseded;
            known->second = is_older(rpm, known->second) ? known->second : rpm;
        }
    }
    for (const auto& entry : newest) {
        distribution.packages.push_back(entry.second);
    }
    if (distribution.groups.empty()) {
        distribution.warnings.emplace_back(
            "the base has no repodata/*comps*.xml, so there are no groups such as @core");
    }
    if (modular > 0) {
        distribution.warnings.push_back(fmt::format(
            "{} packages of module streams are left out; name their repository in the kickstart",
            modular));
    }
    return distribution;
}

void check_output(const std::string& output) {
    if (!list_folder(output).empty() && !exists(path_in(output, mark_file))) {
        throw UsageError{output + " holds files that cairn dist did not make, and stays as it is"};
    }
}

void write_distribution(const Distribution& distribution, const std::string& output) {
    check_output(output);
    make_folders(parent_folder(output), 0755);
    const std::string hidden = path_in(parent_folder(output), "." + last_part(output));
    const UniqueFd lock = lock_file(hidden + ".lock", 1min);
    const WorkFolder work{hidden + "."};
    const fs::path fresh = path_in(work.path(), "new");
    make_folders(fresh, 0755);
    for (const Rpm& rpm : distribution.packages) {
        const std::string name =
            fmt::format("{}-{}-{}.{}.rpm", rpm.name, rpm.version, rpm.release, rpm.arch);
        if (name.find('/') != std::string::npos) {
            throw Error{rpm.path + " has a slash in its name or version"};
        }
        take_file(rpm.path, fresh / "Packages" / name);
    }
    if (!distribution.installer.empty()) {
        for (const std::string& file : files_below(distribution.installer)) {
            take_file(file,
                      fresh / "images" / fs::path{file}.lexically_relative(distribution.installer));
        }
    }
    Words argv{"/bin/sh",      "-c",      "umask 022; exec \"$@\"", "sh",
               "createrepo_c", "--quiet", "--no-database"};
    if (!distribution.groups.empty()) {
        argv.insert(argv.end(), {"--groupfile", path_in(work.path(), "comps.xml")});
        write_file_atomically(argv.back(), merged_groups(distribution.groups));
    }
    argv.push_back(fresh);
    if (const ProcessResult result = run_process({.argv = argv, .timeout = 2h});
        !result.succeeded()) {
        throw Error{"createrepo_c " + result.describe()};
    }
    write_file_atomically(fresh / mark_file, "cairn-dist 1\n");
    swap_into_place(fresh, output);
}

}  // namespace cairn::provision
