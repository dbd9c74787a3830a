// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup/calls.hpp"

#include <algorithm>

#include "common/file.hpp"
#include "common/paths.hpp"
#include "common/slurm_files.hpp"
#include "common/text.hpp"
#include "setup/watch.hpp"

namespace cairn::setup {
namespace {

/// `exec >log` only redirects.
bool ends_script(std::string_view line) {
    const auto words = split_words(line);
    return (line.starts_with("exit") && words[0] == "exit") ||
           (line.starts_with("exec") && words[0] == "exec" && words.size() > 1 &&
            words[1].find_first_of("<>") == std::string_view::npos);
}

/// Empty for a file that cannot be read here, or is too large for a script.
std::string text_of(const std::string& script) {
    try {
        return read_file(script, std::size_t{1} << 20);
    } catch (const Error&) {
        return "";
    }
}

}  // namespace

bool calls(std::string_view line, const Program& program) {
    if (line.find('/') == line.npos) {
        return false;
    }
    using namespace std::string_view_literals;
    constexpr std::string_view marks = "\"'`()[]{};&|<>=:,\0"sv;
    std::string code{without_comment(line)};
    std::ranges::replace_if(
        code, [&](char one) { return marks.find(one) != marks.npos; }, ' ');
    const auto words = split_words(code);
    for (std::size_t at = 0; at < words.size(); ++at) {
        // As in ${NHC:-/usr/bin/nhc}.
        const std::string path{words[at].substr(words[at].starts_with('-') ? 1 : 0)};
        // Other paths are not looked up, since they may lie on a server that hangs.
        if (last_part(path) == last_part(program.path) &&
            (program.command.empty() ||
             (at + 1 < words.size() && words[at + 1] == program.command))) {
            if (const Awaiting step{path}; is_same_path(path, program.path)) {
                return true;
            }
        }
    }
    return false;
}

std::optional<Call> call_in_script(const Program& program, std::string_view text,
                                   const std::string& file) {
    Call call{{file, 0}};
    for (const std::string_view line : split(text, '\n')) {
        ++call.where.line;
        if (calls(line, program)) {
            return call;
        }
        if (call.exit_line == 0 && ends_script(line)) {
            call.exit_line = call.where.line;
        }
    }
    return std::nullopt;
}

std::optional<Call> find_call(const Program& program, const std::string& pattern) {
    const Awaiting step{pattern};
    std::vector<std::string> files = paths_matching(pattern);
    if (files.empty()) {
        files.push_back(pattern);
    }
    for (const std::string& file : files) {
        if (program.command.empty() && is_same_path(file, program.path)) {
            return Call{{file, 0}};
        }
        if (auto call = call_in_script(program, text_of(file), file)) {
            return call;
        }
    }
    return std::nullopt;
}

}  // namespace cairn::setup
