// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/names.hpp"

#include <algorithm>
#include <vector>

#include "common/text.hpp"

namespace cairn::modules {
namespace {

constexpr std::size_t number_width = 9;
constexpr std::string_view zero = "000000000";
constexpr std::string_view patch_mark = "*zfinal-";

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

bool is_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

/// Takes a run of digits, a run of letters, or one other character off the front.
std::string_view take_token(std::string_view& rest) {
    std::size_t length = rest.starts_with("-p") ? 2 : 1;
    for (const auto kind : {is_digit, is_letter}) {
        while (kind(rest.front()) && length < rest.size() && kind(rest[length])) {
            ++length;
        }
    }
    const std::string_view token = rest.substr(0, length);
    rest.remove_prefix(length);
    return token;
}

std::string rank_of_word(std::string_view word) {
    if (word == "pre" || word == "preview" || word == "rc") {
        return "*c";
    }
    if (word == "-" || word == "p" || word == "-p") {
        return std::string{patch_mark};
    }
    return word == "dev" ? "*@" : "*" + std::string{word};
}

/// Removes the last parts of `order` while they are `part`. Each part ends in a dot.
void drop_final(std::string& order, std::string_view part) {
    const std::size_t length = part.size() + 1;
    while (order.size() >= length && order.compare(order.size() - length, part.size(), part) == 0 &&
           (order.size() == length || order[order.size() - length - 1] == '.')) {
        order.resize(order.size() - length);
    }
}

/// Whether `order` is on the allowed side of one end of a range. `side` is 1 for the lower end.
bool within(std::string_view order, std::string end, int side) {
    if (end.empty()) {
        return true;
    }
    const bool excluded = std::erase_if(end, [](char c) { return c == '<' || c == '>'; }) > 0;
    const int comparison = order.compare(version_order(end));
    return comparison == 0 ? !excluded : (comparison > 0) == (side > 0);
}

}  // namespace

std::string version_order(std::string_view version) {
    const std::string lower = to_lower(version);
    std::string_view rest = lower;
    std::string order;
    order.reserve(48);
    if (rest.starts_with('.')) {
        order.append(zero) += '.';
    }
    while (!rest.empty()) {
        rest.remove_prefix(rest.starts_with('.') ? 1 : 0);
        if (rest.empty()) {
            break;
        }
        const std::string_view token = take_token(rest);
        if (is_digit(token.front())) {
            order.append(number_width - std::min(number_width, token.size()), '0').append(token);
        } else if (token == "/") {
            order += token;
        } else {
            drop_final(order, patch_mark);
            drop_final(order, zero);
            order += rank_of_word(token);
        }
        order += '.';
    }
    drop_final(order, zero);
    drop_final(order, patch_mark);
    order += "*zfinal";
    for (std::size_t at = order.find("./."); at != std::string::npos; at = order.find("./.", at)) {
        order.replace(at, 3, "/");
    }
    return order;
}

bool abbreviates(std::string_view start, std::string_view version) {
    constexpr std::string_view separators = "-+_.=/";
    if (start.empty() || start.size() >= version.size() || !version.starts_with(start)) {
        return false;
    }
    return is_letter(start.back()) || separators.find(start.back()) != std::string_view::npos ||
           separators.find(version[start.size()]) != std::string_view::npos;
}

std::string full_name_of(std::string_view name, std::string_view version) {
    std::string full;
    full.reserve(name.size() + 1 + version.size());
    full += name;
    if (!version.empty()) {
        (full += '/') += version;
    }
    return full;
}

std::string_view version_in(std::string_view full_name, std::string_view name) {
    return full_name.substr(std::min(full_name.size(), name.size() + 1));
}

bool is_identifier(std::string_view text) {
    return !text.empty() && !is_digit(text.front()) &&
           std::all_of(text.begin(), text.end(),
                       [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
}

Request Request::named(std::string_view text) {
    text = trim(text);
    while (text.ends_with('/')) {
        text.remove_suffix(1);
    }
    text.remove_suffix(text.ends_with(".lua") ? 4 : 0);
    std::string name{text};
    name.erase(
        std::unique(name.begin(), name.end(), [](char a, char b) { return a == '/' && b == '/'; }),
        name.end());
    return {.name = std::move(name)};
}

bool Request::admits_order(std::string_view order) const {
    return within(order, lowest, 1) && within(order, highest, -1);
}

bool Request::admits(std::string_view version) const {
    return selector != Selector::range || admits_order(version_order(version));
}

std::string_view Request::function() const {
    if (selector != Selector::range) {
        return selector == Selector::latest ? "latest" : "match";
    }
    return highest.empty() ? "atleast" : lowest.empty() ? "atmost" : "between";
}

std::string Request::spelling() const {
    std::string text = '"' + name + '"';
    if (selector == Selector::best) {
        return text;
    }
    for (const std::string* end : {&lowest, &highest}) {
        text += end->empty() ? "" : ",\"" + *end + '"';
    }
    return std::string{function()} + '(' + text + ')';
}

}  // namespace cairn::modules
