// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/path_list.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "common/text.hpp"

namespace cairn::modules {
namespace {

constexpr auto npos = std::string_view::npos;

std::vector<std::string_view> split_at(std::string_view text, std::string_view delimiter) {
    std::vector<std::string_view> pieces;
    for (std::size_t at = 0; !delimiter.empty() && (at = text.find(delimiter)) != npos;) {
        pieces.push_back(text.substr(0, at));
        text.remove_prefix(at + delimiter.size());
    }
    pieces.push_back(text);
    return pieces;
}

bool is_tidy(std::string_view path) {
    return !path.starts_with('~') && !path.starts_with("./") && !path.ends_with('/') &&
           !path.ends_with("/.") && path.find("//") == npos && path.find("/./") == npos;
}

/// Reads "/a:1;/b:2". An entry may itself hold either separator.
std::unordered_map<std::string_view, int> read_numbers(std::string_view text) {
    std::unordered_map<std::string_view, int> numbers;
    std::size_t start = 0;
    for (std::size_t end = 0; end < text.size(); ++end) {
        end = std::min(text.find(';', end), text.size());
        const std::string_view item = text.substr(start, end - start);
        const std::size_t colon = item.rfind(':');
        // Lua may have written "2.0".
        const std::string_view digits = colon == npos ? "" : item.substr(colon + 1);
        if (const auto number = parse_integer<int>(digits.substr(0, digits.find('.')))) {
            numbers.emplace(item.substr(0, colon), *number);
            start = end + 1;
        }
    }
    return numbers;
}

void write_number(std::optional<std::string>& text, std::string_view key, int number) {
    std::string& out = text ? * text += ';' : text.emplace();
    ((out += key) += ':') += std::to_string(number);
}

}  // namespace

std::string tidy_path(std::string_view path, std::string_view home) {
    if (is_tidy(path) || path.find("://") != npos) {
        return std::string{path};
    }
    std::string tidy = path.starts_with('/') ? "/" : "";
    for (const std::string_view part : split(path, '/')) {
        if (!part.empty() && part != ".") {
            tidy += tidy.empty() || tidy == "/" ? "" : "/";
            tidy += part == "~" && part.data() == path.data() ? home : part;
        }
    }
    if (path.size() > 2 && path.ends_with("//") && !path.ends_with("///")) {
        tidy += "//";
    }
    return tidy.empty() ? "." : tidy;
}

std::vector<std::string> path_entries(std::string_view value, std::string_view delimiter,
                                      std::string_view home) {
    std::vector<std::string> entries;
    for (const std::string_view piece : split_at(value, delimiter)) {
        if (!piece.empty() || entries.empty() || !entries.back().empty()) {
            entries.push_back(tidy_path(piece, home));
        }
    }
    return entries;
}

PathList::PathList(std::string_view text, std::string delimiter, std::string_view counts,
                   std::string_view priorities)
    : delimiter_{std::move(delimiter)}, texts_{std::make_shared<std::deque<std::string>>()} {
    if (text.empty()) {
        return;
    }
    const auto count_of = read_numbers(counts);
    const auto rank_of = read_numbers(priorities);
    for (const std::string_view piece : split_at(keep(text), delimiter_)) {
        Entry entry{piece, is_tidy(piece) ? piece : keep(tidy_path(piece))};
        if (const auto found = count_of.find(entry.key); found != count_of.end()) {
            entry.count = std::clamp(found->second, 1, 30000);
        }
        if (const auto found = rank_of.find(entry.key); found != rank_of.end()) {
            entry.rank = found->second;
        }
        entries_.push_back(entry);
    }
    if (!rank_of.empty()) {
        std::stable_sort(entries_.begin(), entries_.end(),
                         [](const Entry& a, const Entry& b) { return a.rank < b.rank; });
    }
}

std::string_view PathList::keep(std::string_view text) {
    return texts_->emplace_back(text);
}

std::vector<PathList::Entry>::iterator PathList::gather(std::string_view key) {
    const auto is_it = [&](const Entry& entry) { return entry.key == key; };
    const auto first = std::find_if(entries_.begin(), entries_.end(), is_it);
    if (first != entries_.end()) {
        const auto repeats = std::remove_if(first + 1, entries_.end(), is_it);
        first->count += key.empty() ? 0 : static_cast<int>(entries_.end() - repeats);
        first->added = first->added || repeats != entries_.end();
        entries_.erase(repeats, entries_.end());
    }
    return first;
}

void PathList::add(std::string_view entry, End end, int priority, Repeat repeat) {
    Entry added{.rank = end == End::front ? -priority : priority, .added = true};
    const auto present =
        repeat == Repeat::doubles && priority == 0 ? entries_.end() : gather(entry);
    if (present == entries_.end()) {
        added.text = added.key = keep(entry);
    } else if (repeat == Repeat::stays) {
        ++present->count;
        return;
    } else {
        added.text = present->text;
        added.key = present->key;
        added.count = present->count + 1;
        if (priority != 0) {
            added.rank = added.rank < 0 ? std::min(added.rank, present->rank)
                                        : std::max(added.rank, present->rank);
        }
        entries_.erase(present);
    }
    entries_.insert(std::partition_point(entries_.begin(), entries_.end(),
                                         [&](const Entry& other) {
                                             return end == End::front ? other.rank < added.rank
                                                                      : other.rank <= added.rank;
                                         }),
                    added);
}

void PathList::release(std::string_view entry, End end, Repeat repeat) {
    auto place = entries_.end();
    if (repeat != Repeat::doubles) {
        place = gather(entry);
    }
    for (auto at = entries_.begin(); repeat == Repeat::doubles && at != entries_.end(); ++at) {
        if (at->key == entry && (end == End::back || place == entries_.end())) {
            place = at;
        }
    }
    if (place != entries_.end() && (repeat == Repeat::doubles || --place->count < 1)) {
        entries_.erase(place);
    }
}

void PathList::erase(std::string_view entry) {
    std::erase_if(entries_, [&](const Entry& other) { return other.key == entry; });
}

void PathList::set_count(std::string_view entry, int count) {
    if (const auto place = gather(entry); place != entries_.end()) {
        place->count = count;
    }
}

std::vector<std::pair<std::string_view, int>> PathList::counted() const {
    std::vector<std::pair<std::string_view, int>> result;
    std::unordered_set<std::string_view> seen(entries_.size());
    for (const Entry& entry : entries_) {
        if (seen.insert(entry.key).second) {
            result.emplace_back(entry.key, entry.count);
        }
    }
    return result;
}

std::optional<std::string> PathList::text() const {
    if (entries_.empty()) {
        return std::nullopt;
    }
    std::string text;
    for (const Entry& entry : entries_) {
        (text += &entry == entries_.data() ? "" : delimiter_) += entry.text;
    }
    // An empty entry means "the default path". LUA_PATH knows it only between two delimiters.
    if (entries_.back().added && entries_.back().text.empty()) {
        text += text.empty() ? delimiter_ + delimiter_ : delimiter_;
    }
    return text;
}

std::optional<std::string> PathList::counts() const {
    std::optional<std::string> text;
    for (const auto& [key, count] : counted()) {
        write_number(text, key, count);
    }
    return text;
}

std::optional<std::string> PathList::priorities() const {
    std::vector<std::pair<std::string_view, int>> ranked;
    for (const Entry& entry : entries_) {
        if (entry.rank != 0) {
            ranked.emplace_back(entry.key, entry.rank);
        }
    }
    std::sort(ranked.begin(), ranked.end());
    std::optional<std::string> text;
    for (const auto& [key, rank] : ranked) {
        write_number(text, key, rank);
    }
    return text;
}

}  // namespace cairn::modules
