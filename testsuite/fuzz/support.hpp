// SPDX-License-Identifier: GPL-2.0-or-later
// Ways to hand the fuzzer's input to a parser.
#pragma once

#include <functional>
#include <vector>

#include "common/file.hpp"
#include "targets.hpp"

namespace cairn::testing {

using Text = std::string_view;
using Targets = std::map<std::string, FuzzTarget>;

/// For a parser that takes a path.
std::string as_file(Text text);

/// For a parser that takes a folder. Returns the folder in which `name` now holds the text.
std::string as_folder(const std::string& name, Text text);

/// For a parser that reads a socket. The other end has sent the text and closed.
UniqueFd as_socket(Text text);

/// For parsers that are too small for a target each. Throws only if all of them refuse.
void try_each(std::initializer_list<std::function<void()>> parsers);

/// Where Slurm or the kernel hands over a C string.
std::string c_string(Text text);

std::vector<std::string> as_arguments(Text text);

void require(bool holds);

/// The readers of what the kernel and other programs print or keep.
Targets system_targets();

}  // namespace cairn::testing
