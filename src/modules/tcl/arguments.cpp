// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/tcl/arguments.hpp"

#include <fmt/core.h>

#include "common/text.hpp"

namespace cairn::modules {

const std::string& word(const TclCall& call, std::size_t place) {
    if (place >= call.words.size()) {
        throw Error{
            fmt::format("{} needs {} argument{}", call.command, place + 1, place == 0 ? "" : "s")};
    }
    return call.words[place];
}

std::string plain_version(const std::string& version) {
    std::string plain = to_lower(version);
    const auto is_digit = [&](std::size_t at) {
        return at < plain.size() && plain[at] >= '0' && plain[at] <= '9';
    };
    for (std::size_t at = 0; at < plain.size(); ++at) {
        while (plain[at] == '0' && is_digit(at + 1) && !is_digit(at - 1)) {
            plain.erase(at, 1);
        }
    }
    return plain;
}

Value take_options(TclCall& call, bool& respect) {
    Value table = Value::table();
    std::vector<std::string> rest;
    for (std::size_t place = 0; place < call.words.size(); ++place) {
        const std::string& text = call.words[place];
        if (rest.size() > 1 && text.starts_with('#')) {
            break;  // A comment that lacks its semicolon.
        }
        // After the name, a last word is the value, as in `setenv FLAGS -d`.
        const bool may_be_option =
            rest.size() != 1 || call.command == "module" || place + 1 < call.words.size();
        if (may_be_option && (text == "-d" || text == "-delim" || text == "--delim")) {
            table.with("delim", word(call, ++place));
        } else if (may_be_option && text.starts_with("--delim=")) {
            table.with("delim", text.substr(text.find('=') + 1));
        } else if ((text == "--mode" || text == "-mode") && place + 1 < call.words.size()) {
            const auto modes = split_words(call.words[++place]);
            table.with("modeA", Value::list({modes.begin(), modes.end()}));
        } else if (may_be_option && (text == "-r" || text == "-respect" || text == "--respect")) {
            respect = true;
        } else if (rest.empty() && text.starts_with('-')) {
            throw Error{fmt::format("{} has no option {}", call.command, quote(text))};
        } else {
            rest.push_back(text);
        }
    }
    call.words = std::move(rest);
    return table;
}

}  // namespace cairn::modules
