// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/cluster/launcher_output.hpp"

#include <fmt/core.h>

#include "common/text.hpp"

namespace cairn::health {
namespace {

// Both launchers may break lines and neither reports a status for each node, so a shell frames the
// answer in fields that end with tabs: node, output, status, last error line. It is one line
// without '!', for the sake of a login shell that is csh.
constexpr std::string_view frame_start = "cairn-answer\t";
constexpr std::string_view frame_end = "\tcairn-end";
constexpr const char* framing_script =
    "echo \"cairn-answer\t$SLURMD_NODENAME\t\"; { e=$(\"$@\" 2>&1 >&3 3>&-); } 3>&1; "
    "echo \"\t$?\t\"; echo \"$e\" | tail -n 1 | tr '\t' ' '; echo \"\tcairn-end\"";

/// Adds the answer in `text`, if it is whole. Under srun, the label is only a task's number.
void unframe(const std::string& label, std::string_view text, bool label_is_node,
             Answers& answers) {
    const auto start = text.find(frame_start);
    const auto end = text.rfind(frame_end);
    if (start == std::string_view::npos || end == std::string_view::npos || end < start) {
        return;
    }
    const auto fields = split(text.substr(start, end - start), '\t');
    constexpr std::size_t framed_fields = 5;
    const auto found = fields.size() < framed_fields
                           ? answers.end()
                           : answers.find(label_is_node ? label : std::string{fields[1]});
    if (found != answers.end()) {
        const std::string_view error = fields.back();
        found->second = {true, std::string{fields[2]},
                         fmt::format("it ended with status {}{}", fields[fields.size() - 2],
                                     error.empty() ? "" : ": " + quote(error)),
                         parse_integer<int>(fields[fields.size() - 2]).value_or(1)};
    }
}

}  // namespace

Words framing_command() {
    return {"/bin/sh", "-c", framing_script, "sh"};
}

void Streams::add(std::string_view data) {
    pending_ += data;
    const auto end = pending_.rfind('\n');
    if (end == std::string::npos) {
        return;
    }
    for (const std::string_view line : split(std::string_view{pending_}.substr(0, end), '\n')) {
        if (const auto colon = line.find(": "); colon != std::string_view::npos) {
            std::string& text = texts_[std::string{trim(line.substr(0, colon))}];
            text += line.substr(colon + 2);
            ended_ += text.ends_with(frame_end) ? 1 : 0;
        }
    }
    pending_.erase(0, end + 1);
}

void Streams::fill_in(Answers& answers, Launcher::Kind kind) const {
    for (const auto& [label, text] : texts_) {
        unframe(label, text, kind == Launcher::Kind::clush, answers);
    }
}

std::string telling_first(std::string_view errors) {
    std::string tasks;
    std::string slurm;
    for (const std::string_view line : split(errors, '\n')) {
        if (!line.starts_with("srun: ") && !line.starts_with("slurmstepd")) {
            tasks += fmt::format("{}\n", line);
        } else if (line.find(": error: ") != std::string_view::npos ||
                   line.find(": fatal: ") != std::string_view::npos) {
            slurm += fmt::format("{}\n", line);
        }
    }
    return tasks + slurm;
}

std::map<std::string, std::string> complaints(std::string_view errors, Launcher::Kind kind) {
    std::map<std::string, std::string> found;
    for (std::string_view line : split(errors, '\n')) {
        if (kind == Launcher::Kind::srun) {
            constexpr std::string_view marker = " failed on node ";
            const auto at = line.find(marker);
            line = at == std::string_view::npos ? "" : line.substr(at + marker.size());
        }
        if (const auto colon = line.find(": "); colon != std::string_view::npos) {
            const std::string node{line.substr(0, colon)};
            std::string text{trim(line.substr(colon + 2))};
            // So that the same trouble on many nodes folds into one line.
            if (const auto at = text.find(node); at != std::string::npos) {
                text.replace(at, node.size(), "NODE");
            }
            found[node] = text;
        }
    }
    return found;
}

}  // namespace cairn::health
