// SPDX-License-Identifier: GPL-2.0-or-later
// The code by which each shell or language takes over a command's result.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "modules/state/environment.hpp"

namespace cairn::modules {

struct Dialect;

class Shell {
  public:
    /// Nothing if no such shell is known.
    static std::optional<Shell> named(std::string_view name);

    /// "zsh"
    [[nodiscard]] std::string_view name() const { return name_; }
    /// "sh"
    [[nodiscard]] std::string_view type() const;

    /// Code that makes the changes, and then leaves the status `succeeded`. Every value arrives
    /// byte for byte. For csh, a newline takes a temporary file, which the code removes.
    [[nodiscard]] std::string code_for(const Changes& changes, bool succeeded) const;

    /// Throws an Error that names a variable which is too long for this shell, or for any program.
    void check_lengths(const Changes& changes) const;

    /// Code that prints the text on the caller's standard output, if this is a command shell.
    [[nodiscard]] std::optional<std::string> code_to_print(std::string_view text) const;

    /// Whether it takes the code of `execute`, and what modulefiles print.
    [[nodiscard]] bool runs_commands() const;

  private:
    Shell(std::string_view name, const Dialect& dialect, bool is_bsd_csh)
        : name_{name}, dialect_{&dialect}, is_bsd_csh_{is_bsd_csh} {}

    std::string_view name_;
    const Dialect* dialect_;
    bool is_bsd_csh_;
};

}  // namespace cairn::modules
