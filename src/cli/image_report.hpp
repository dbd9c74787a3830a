// SPDX-License-Identifier: GPL-2.0-or-later
// The subcommands of `cairn image` that report on the store.
#pragma once

#include "cli/image_context.hpp"
#include "cli/printing.hpp"

namespace cairn::cli {

/// Prints `list` as the JSON member `key`, or else `rows` as a table whose first row is its head.
void print_list(const ImageContext& context, const char* key, Json list,
                const std::vector<Row>& rows);

void declare_report_commands(Command& image, ImageContext& context);

}  // namespace cairn::cli
