// SPDX-License-Identifier: GPL-2.0-or-later
// Holds the lines of a file or of a program's output against masks, without keeping them.
#pragma once

#include <chrono>
#include <optional>

#include "health/check.hpp"
#include "health/mask.hpp"

namespace cairn::health::checks {

/// Cuts text that arrives in pieces into lines. It drops NUL bytes, and all but 64 KiB of a line.
class LineSplitter {
  public:
    explicit LineSplitter(std::function<void(const std::string&)> take) : take_{std::move(take)} {}

    void feed(std::string_view piece);
    /// Passes on a last line that has no newline.
    void finish();

  private:
    std::function<void(const std::string&)> take_;
    std::string line_;
};

/// Each mask must match some line, and no line may match the pattern of a negated one.
struct LineRules {
    std::vector<Mask> masks;
    /// The administrator's own words for a miss of the mask with the same index.
    Words messages;
};

class LineMatcher {
  public:
    /// `source` names the file or command.
    LineMatcher(const LineRules& rules, std::string source);

    void take(const std::string& line);
    /// Whether no further line can change the verdict.
    [[nodiscard]] bool is_settled() const;
    [[nodiscard]] std::size_t lines() const { return lines_; }
    [[nodiscard]] Verdict verdict() const;

  private:
    [[nodiscard]] std::string word(std::size_t index, std::string_view usual,
                                   const std::string& line) const;

    const LineRules& rules_;
    std::string source_;
    /// For each mask, whether a line has matched its pattern.
    std::vector<bool> met_;
    std::size_t lines_ = 0;
    std::optional<std::string> forbidden_;
};

/// A record of /dev/kmsg: "PRIORITY,NUMBER,MICROSECONDS,FLAGS;TEXT\n", with \xNN for each
/// unprintable byte.
std::string as_dmesg_prints(std::string_view record);

/// What check_cmd_output does, for the checks that are built on it.
struct CommandCheck {
    Words argv;
    std::chrono::seconds timeout{5};
    int status = 0;
    LineRules rules;

    /// Takes one of the options -t, -r, -m and -M.
    void set(char letter, const std::string& value);

    /// With `keep_lines`, the verdict's array has the lines of the output that are not empty.
    [[nodiscard]] Verdict run(const Node& node, bool keep_lines) const;
};

}  // namespace cairn::health::checks
