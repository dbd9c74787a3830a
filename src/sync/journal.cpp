// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/text.hpp"
#include "sync/lines.hpp"

namespace cairn::sync {
namespace {

constexpr std::string_view format = "cairn-sync-journal";
constexpr std::size_t change_fields = 7;
constexpr std::size_t item_fields = 7;

std::string run_path(int number, std::string_view rest = "") {
    return state_path(fmt::format("runs/{}{}", number, rest));
}

bool read_line(const Records& fields, Run& run) {
    const std::string& what = fields.front();
    if (what == "run" && fields.size() == 5) {
        run.time = parse_integer<std::time_t>(fields[1]).value_or(0);
        run.host = fields[2];
        run.commit = fields[3];
        run.undoes = parse_integer<int>(fields[4]).value_or(0);
    } else if (what == "change" && fields.size() >= change_fields) {
        run.entries.push_back({{fields[1], fields[2], fields[3], !fields[4].empty(), fields[5]},
                               !fields[6].empty(),
                               {fields.begin() + change_fields, fields.end()}});
    } else if ((what == "done" || what == "failed") && fields.size() == 2) {
        const auto index = parse_integer<std::size_t>(fields[1]);
        if (!index || *index >= run.entries.size()) {
            return false;
        }
        run.entries[*index].fate = what == "done" ? Entry::Fate::done : Entry::Fate::failed;
    } else if (what == "end" && fields.size() == 2) {
        run.ended = true;
        run.succeeded = fields[1] == "ok";
    } else {
        return false;
    }
    return true;
}

}  // namespace

std::string Entry::path() const {
    return undo.size() >= item_fields && (undo[0] == "path" || undo[0] == "attributes")
               ? clean_path(undo[1])
               : "";
}

Item Entry::item_before() const {
    const auto mode = parse_integer<mode_t>(undo.at(3), 8);
    const auto owner = parse_integer<uid_t>(undo.at(4));
    const auto group = parse_integer<gid_t>(undo.at(5));
    if (undo[2].size() != 1 || undo[2].find_first_of("-fldo") != 0 || !mode || !owner || !group) {
        throw Error{fmt::format("the journal's entry for {} is damaged", path())};
    }
    Item item{static_cast<Item::Type>(undo[2][0]), *mode, *owner, *group, undo.at(6)};
    for (std::size_t field = item_fields; field + 1 < undo.size(); field += 2) {
        item.extended[undo[field]] = undo[field + 1];
    }
    return item;
}

Entry entry_for(const Edit& edit, const std::string& real_path) {
    const Item& item = edit.before;
    Entry entry{edit.change,
                edit.is_stale,
                {edit.in_place ? "attributes" : "path", real_path,
                 std::string(1, static_cast<char>(item.type)), fmt::format("{:o}", item.mode),
                 std::to_string(item.owner), std::to_string(item.group),
                 item.type == Item::Type::link ? item.content : ""}};
    for (const auto& [key, value] : item.extended) {
        entry.undo.insert(entry.undo.end(), {key, value});
    }
    return entry;
}

std::vector<int> run_numbers(Tree& tree) {
    std::vector<int> numbers;
    for (const std::string& name : tree.list(state_path("runs"))) {
        if (const auto number = parse_integer<int>(name)) {
            numbers.push_back(*number);
        }
    }
    std::sort(numbers.rbegin(), numbers.rend());
    return numbers;
}

Run read_run(Tree& tree, int number) {
    const std::string file = run_path(number, "/journal");
    const std::string text = tree.look(file, Tree::Depth::content).content;
    Run run{number};
    for (int line_number = 1;
         const std::string_view line : stored_lines(text, format, tree.outside(file))) {
        if (++line_number; !read_line(decode_line(line), run)) {
            throw Error{
                fmt::format("{}:{}: this line is damaged", tree.outside(file), line_number)};
        }
    }
    return run;
}

Journal::Journal(Tree& tree, State& state, Run heading)
    : tree_{tree}, state_{state}, run_{std::move(heading)} {
    while (tree_.status(run_path(state_.last_run + 1))) {
        try {
            for (const Entry& entry : read_run(tree_, ++state_.last_run).entries) {
                if (entry.fate == Entry::Fate::unknown && !entry.path().empty()) {
                    tree_.remove_leftover(entry.path());
                }
            }
        } catch (const Error&) {
            // A leftover does no harm, and a run that could never start would.
        }
    }
}

void Journal::start() {
    if (file_) {
        return;
    }
    const std::vector<int> known = run_numbers(tree_);
    run_.number = std::max(state_.last_run, known.empty() ? 0 : known.front()) + 1;
    tree_.make_folders(run_path(run_.number), 0700);
    file_ = tree_.open(run_path(run_.number, "/journal"), O_WRONLY | O_CREAT | O_EXCL, 0600);
    write_all(file_.get(), format_line(format), "the journal");
    append({"run", std::to_string(std::time(nullptr)), run_.host, run_.commit,
            std::to_string(run_.undoes)});
}

void Journal::append(const Records& fields) {
    write_all(file_.get(), encode_line(fields) + '\n', "the journal");
}

std::string Journal::save(const std::string& path, std::string_view content) {
    start();
    std::string place = run_path(run_.number, "/saved" + path);
    // A run can replace a path twice, or a file by a link and then a file behind that link.
    const auto is_taken = [&] {
        std::string known = place;
        while (!tree_.status(known)) {
            known = parent_folder(known);
        }
        return known == place || !tree_.folders().find(known);
    };
    for (int version = 2; is_taken(); ++version) {
        place = run_path(run_.number, fmt::format("/saved/~{}~{}", version, path));
    }
    tree_.write_private(place, content);
    return place;
}

std::size_t Journal::add(const Entry& entry) {
    start();
    const Change& change = entry.change;
    Records fields{"change",
                   change.kind,
                   change.target,
                   change.detail,
                   change.local_edit ? "edit" : "",
                   change.saved,
                   entry.is_stale ? "stale" : ""};
    fields.insert(fields.end(), entry.undo.begin(), entry.undo.end());
    append(fields);
    return entries_++;
}

void Journal::flush() {
    if (file_) {
        check_system(::fsync(file_.get()), "cannot write the journal");
    }
    tree_.flush();
}

void Journal::settle(std::size_t index, bool is_done) {
    failures_ += is_done ? 0 : 1;
    append({is_done ? "done" : "failed", std::to_string(index)});
}

int Journal::end(bool succeeded) {
    if (run_.undoes != 0) {
        start();
    } else if (failures_ == entries_) {
        // Else a fault that every prolog meets would fill the disk.
        if (file_) {
            tree_.remove_all(run_path(run_.number));
        }
        return 0;
    }
    append({"end", succeeded ? "ok" : "failed"});
    flush();
    state_.last_run = run_.number;
    prune();
    return run_.number;
}

void Journal::prune() {
    constexpr int kept_runs = 200;
    constexpr std::time_t kept_seconds = std::time_t{90} * 24 * 3600;
    for (; state_.pruned + kept_runs < run_.number; ++state_.pruned) {
        const auto status = tree_.status(run_path(state_.pruned + 1, "/journal"));
        if (status && status->st_mtime + kept_seconds > std::time(nullptr)) {
            return;
        }
        tree_.remove_all(run_path(state_.pruned + 1, "/saved"));
    }
}

}  // namespace cairn::sync
