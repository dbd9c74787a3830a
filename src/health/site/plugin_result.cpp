// SPDX-License-Identifier: GPL-2.0-or-later
#include "health/site/plugin_result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/text.hpp"

namespace cairn::health {

std::string tidy_message(std::string_view line) {
    constexpr std::size_t longest_message = 1024;
    std::string text{trim(line)};
    std::replace_if(
        text.begin(), text.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7f; },
        ' ');
    if (text.size() <= longest_message) {
        return text;
    }
    std::size_t end = longest_message;
    while (end > 0 && (text[end] & 0xc0) == 0x80) {
        --end;
    }
    return text.substr(0, end) + "...";
}

Verdict read_result(const std::string& name, const ProcessResult& result, std::string_view ends) {
    constexpr std::array statuses{Status::passed, Status::warned, Status::failed, Status::unknown};
    const std::string_view output = trim(result.output);
    const std::string message = tidy_message(output.substr(0, output.find_first_of(ends)));
    if (result.outcome != ProcessResult::Outcome::exited || result.code >= std::ssize(statuses)) {
        return {Status::unknown, fmt::format("{} {}{}", name, result.describe(),
                                             message.empty() ? "" : "; it said " + quote(message))};
    }
    return {statuses.at(static_cast<std::size_t>(result.code)),
            message.empty() ? fmt::format("{} {}", name, result.describe())
                            : fmt::format("{}: {}", name, message)};
}

}  // namespace cairn::health
