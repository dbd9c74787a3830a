// SPDX-License-Identifier: GPL-2.0-or-later
// pam_chos: a session module that moves a login into the user's OS environment.
#include <fmt/core.h>
#include <grp.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <syslog.h>

#include <algorithm>
#include <span>

#include "chos/enter.hpp"
#include "chos/job_notes.hpp"
#include "chos/login_options.hpp"
#include "chos/user_file.hpp"
#include "common/account.hpp"
#include "common/installation.hpp"
#include "common/process.hpp"
#include "common/text.hpp"

namespace {

using namespace cairn;
using Arguments = std::span<const char*>;

using Options = chos::LoginOptions;

/// A mistake in on_failure must not open a host that the administrator meant to close.
bool denies(Arguments arguments) noexcept {
    return std::any_of(arguments.begin(), arguments.end(), [](std::string_view argument) {
        return argument.starts_with("on_failure") && argument != "on_failure=host";
    });
}

void tell(pam_handle_t* pam, int flags, const char* cause, const char* outcome) noexcept {
    pam_syslog(pam, LOG_ERR, "%s; %s", cause, outcome);
    if ((flags & PAM_SILENT) == 0) {
        pam_error(pam, "chos: %s; %s", cause, outcome);
    }
}

chos::User user_of(const passwd& account) {
    int count = 0;
    ::getgrouplist(account.pw_name, account.pw_gid, nullptr, &count);
    std::vector<gid_t> groups(count);
    ::getgrouplist(account.pw_name, account.pw_gid, groups.data(), &count);
    groups.resize(std::min<std::size_t>(count, groups.size()));
    return {account.pw_uid, groups};
}

/// An environment in which the user's shell does not start would lock them out.
void try_shell(const passwd& account) {
    const std::string shell = *account.pw_shell == '\0' ? "/bin/sh" : account.pw_shell;
    become(account.pw_uid, account.pw_gid);
    const ProcessResult result = run_process(
        {.argv = {shell, "-c", "exit"}, .environment = std::vector<std::string>{"HOME=/"}});
    constexpr int cannot_run = 126;
    if (result.outcome != ProcessResult::Outcome::exited || result.code >= cannot_run) {
        throw Error{fmt::format("the shell {} {}", shell, result.describe())};
    }
}

chos::Choice choose(pam_handle_t* pam, int flags, const chos::Site& site, const Options& options,
                    const passwd& account) {
    const auto job = chos::JobNotes{site.run_folder, account.pw_uid}.find(
        read_file_if_present("/proc/self/cgroup").value_or(""));
    const char* variable = pam_getenv(pam, "CHOS");
    variable = variable != nullptr ? variable : std::getenv("CHOS");
    const chos::Wishes wishes{
        .variable = job || variable == nullptr ? "" : variable, .job = job, .user_file = [&] {
            return chos::read_user_file(site,
                                        fmt::format("{}/{}", account.pw_dir, options.user_file),
                                        account.pw_uid, account.pw_gid);
        }};
    try {
        return chos::with_defaults(site, chos::choose(site, wishes));
    } catch (const Error& error) {
        if (!options.fail_to_default) {
            throw;
        }
        tell(pam, flags, error.what(), "you get the default");
        return chos::with_defaults(site, {});
    }
}

void open_session(pam_handle_t* pam, int flags, Arguments arguments) {
    const void* name = nullptr;
    pam_get_item(pam, PAM_USER, &name);
    const passwd* const account =
        name == nullptr ? nullptr : pam_modutil_getpwnam(pam, static_cast<const char*>(name));
    if (account == nullptr) {
        throw Error{"the user is unknown"};
    }
    // Root always gets the host, and so can mend whatever is wrong.
    if (account->pw_uid == 0 || chos::current_choice()) {
        return;
    }
    const Options options = chos::parse_login_options({arguments.begin(), arguments.end()});
    const chos::Site site = chos::require_site(Config::load(options.config));
    const chos::Choice choice = choose(pam, flags, site, options, *account);
    const chos::Entered entered =
        chos::enter(site, choice, user_of(*account), [&] { try_shell(*account); });

    const char* const path = pam_getenv(pam, "PATH");
    for (const auto& [variable, value] :
         chos::variables_for(entered, path != nullptr ? path : std::optional<std::string>{})) {
        pam_putenv(pam, fmt::format("{}={}", variable, value).c_str());
    }
    if (entered.inside) {
        pam_syslog(pam, LOG_INFO, "%s enters %s", account->pw_name,
                   entered.choice.encode().c_str());
    }
}

}  // namespace

extern "C" int pam_sm_open_session(pam_handle_t* pam, int flags, int argc, const char** argv) {
    const Arguments arguments{argv, static_cast<std::size_t>(argc)};
    const bool deny = denies(arguments);
    const char* const outcome = deny ? "the login is refused" : "you are on the host";
    try {
        open_session(pam, flags, arguments);
        return PAM_SUCCESS;
    } catch (const std::exception& error) {
        tell(pam, flags, error.what(), outcome);
    } catch (...) {
        tell(pam, flags, "unknown exception", outcome);
    }
    // A wish that was not met must not pass for the session's environment.
    if (pam_getenv(pam, "CHOS") != nullptr) {
        pam_putenv(pam, "CHOS");
    }
    return deny ? PAM_SESSION_ERR : PAM_SUCCESS;
}

extern "C" int pam_sm_close_session(pam_handle_t*, int, int, const char**) {
    return PAM_SUCCESS;
}
