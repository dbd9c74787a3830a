// SPDX-License-Identifier: GPL-2.0-or-later
// The options on pam_chos's line, for the module and for the doctor.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace cairn::chos {

struct LoginOptions {
    /// Never from the environment, which may be a user's.
    std::string config = installation().slurm_config + "/cairn.conf";
    std::string user_file = ".chos";
    bool fail_to_default = false;
};

constexpr std::string_view deny_option = "on_failure=deny";

/// Throws a UsageError.
inline LoginOptions parse_login_options(const std::vector<std::string_view>& arguments) {
    LoginOptions options;
    for (const std::string_view argument : arguments) {
        const std::string_view value = argument.substr(argument.find('=') + 1);
        if (argument.starts_with("conf=/")) {
            options.config = value;
        } else if (argument.starts_with("user_conf_file=") && !value.empty()) {
            options.user_file = value;
        } else if (argument.starts_with("fail_to_default=") && parse_boolean(value)) {
            options.fail_to_default = parse_boolean(value) == true;
        } else if (argument != "on_failure=host" && argument != deny_option) {
            throw UsageError{fmt::format(
                "pam_chos has no option {}; there are conf=/PATH, on_failure=host|deny, "
                "user_conf_file=NAME and fail_to_default=0|1",
                quote(argument))};
        }
    }
    return options;
}

}  // namespace cairn::chos
