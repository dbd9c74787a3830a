// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/packages/grub.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::sync {
namespace {

using Words = std::vector<std::string>;

/// Splits as GRUB's shell does, as far as quotes go.
Words shell_words(std::string_view line) {
    Words words;
    bool in_word = false;
    char open = '\0';
    for (const char letter : line) {
        if (open == '\0' && std::isspace(static_cast<unsigned char>(letter)) != 0) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) {
            words.emplace_back();
        }
        if (open == '\0' ? letter == '\'' || letter == '"' : letter == open) {
            open = open == '\0' ? letter : '\0';
        } else {
            words.back() += letter;
        }
    }
    return words;
}

bool loads_kernel(const Words& words, const std::string& release) {
    return words.size() > 1 && words[0].starts_with("linux") &&
           words[1].ends_with("vmlinuz-" + release);
}

/// Runs of digits, with their length so that they compare as numbers, and runs of letters.
auto segments_of(std::string_view text) {
    std::vector<std::pair<std::size_t, std::string_view>> segments;
    while (!text.empty()) {
        const bool is_number = std::isdigit(static_cast<unsigned char>(text.front())) != 0;
        const auto end = std::find_if(text.begin(), text.end(), [&](unsigned char letter) {
            return (is_number ? std::isdigit(letter) : std::isalpha(letter)) == 0;
        });
        std::string_view run{text.begin(), end};
        text.remove_prefix(std::max<std::size_t>(run.size(), 1));
        if (is_number) {
            run.remove_prefix(std::min(run.find_first_not_of('0'), run.size() - 1));
        }
        if (!run.empty()) {
            segments.emplace_back(is_number ? run.size() : 0, run);
        }
    }
    return segments;
}

}  // namespace

bool is_newer_release(std::string_view release, std::string_view other) {
    const auto key = [](std::string_view text) {
        const auto dash = std::min(text.find('-'), text.size());
        return std::pair{segments_of(text.substr(0, dash)), segments_of(text.substr(dash))};
    };
    return key(other) < key(release);
}

bool heeds_saved_entry(std::string_view grub_cfg) {
    const auto lines = split(grub_cfg, '\n');
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        return trim(line).starts_with("set default=") &&
               line.find("saved_entry") != std::string_view::npos;
    });
}

std::optional<std::string> menu_entry_for(std::string_view grub_cfg, const std::string& release) {
    // The ids of the open braces; that of a function is empty.
    Words open;
    std::optional<std::string> floating;
    for (const std::string_view line : split(grub_cfg, '\n')) {
        const Words words = shell_words(line);
        if (words.empty() || words.front().starts_with('#')) {
            continue;
        }
        if (words.back() == "{") {
            const bool is_entry =
                words.size() > 2 && (words[0] == "menuentry" || words[0] == "submenu");
            const auto option =
                std::find_if(words.begin(), words.end() - 1, [](const std::string& word) {
                    return word == "--id" || word == "$menuentry_id_option";
                });
            open.push_back(!is_entry ? "" : option == words.end() - 1 ? words[1] : *(option + 1));
        } else if (words.front() == "}" && !open.empty()) {
            open.pop_back();
        } else if (loads_kernel(words, release) && !open.empty() &&
                   open.back().find("recovery") == std::string::npos) {
            // The "simple" entry goes over to each newer kernel, so it serves only if there is no
            // other.
            if (!open.back().starts_with("gnulinux-simple")) {
                return join(open, ">");
            }
            floating = join(open, ">");
        }
    }
    return floating;
}

bool boots_release(std::string_view loader_entry, const std::string& release) {
    const auto lines = split(loader_entry, '\n');
    return std::any_of(lines.begin(), lines.end(), [&](std::string_view line) {
        return loads_kernel(shell_words(line), release);
    });
}

std::string with_saved_entry(std::string_view block, const std::string& entry) {
    constexpr std::string_view signature = "# GRUB Environment Block\n";
    constexpr std::size_t usual_size = 1024;
    if (!block.empty() && !block.starts_with(signature)) {
        throw Error{"it is no GRUB environment block"};
    }
    const std::string wanted = fmt::format("saved_entry={}\n", entry);
    std::string text{block.empty() ? signature : block.substr(0, block.rfind('\n') + 1)};
    if (const auto old = text.find("\nsaved_entry="); old == std::string::npos) {
        text += wanted;
    } else {
        text.replace(old + 1, text.find('\n', old + 1) - old, wanted);
    }
    const std::size_t size = std::max(block.size(), usual_size);
    if (text.size() > size) {
        throw Error{"it has no room for saved_entry"};
    }
    text.resize(size, '#');
    return text;
}

}  // namespace cairn::sync
