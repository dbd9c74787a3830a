// SPDX-License-Identifier: GPL-2.0-or-later
// What the subcommands of `cairn image` share: their common options, the store, and progress.
#pragma once

#include <functional>
#include <string>

#include "cli/command_line.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "image/transaction.hpp"

namespace cairn::cli {

/// "12.3 MB"
std::string format_bytes(std::uint64_t bytes);
Json to_json(const image::Revision& revision);

class ImageContext {
  public:
    /// Every subcommand has --json. One that changes something has --dry-run too.
    enum class Effect { reports, changes };

    bool json = false;
    bool dry_run = false;

    /// --store, --config and --wait, which may stand before or after a subcommand.
    void declare_store_options(Command& command);
    /// Declares a subcommand that uses the store. `action` returns the exit status.
    Command add(Command& parent, Effect effect, const About& about, Command::Action action);
    /// --message and --author, for a subcommand that records a revision.
    void declare_note_options(Command& command);

    [[nodiscard]] std::string store_path() const;
    [[nodiscard]] image::Store open(image::Access access) const;
    /// The author is the calling user unless --author was given.
    [[nodiscard]] image::Note note() const;
    /// Prints warnings, and progress if standard error is a terminal.
    [[nodiscard]] static image::Observer observer();
    /// What a change did: the object `result` or the line `text`, marked if this is a dry run.
    void print_result(Json result, std::string_view text) const;
    /// As `commit` does, in text or JSON.
    void print_recorded(const image::Recorded& recorded) const;

  private:
    std::string store_, config_, wait_;
    image::Note note_;
};

}  // namespace cairn::cli
