// SPDX-License-Identifier: GPL-2.0-or-later
// Proof of who is calling, through munge.
#pragma once

#include <sys/types.h>

#include <string>

namespace cairn {

struct Credential {
    uid_t uid = 0;
    gid_t gid = 0;
    std::string payload;
};

/// An empty `munge_socket` stands for munge's default.
std::string make_credential(const std::string& munge_socket, const std::string& payload = "");

/// Throws an Error for a forged, expired or replayed credential.
Credential verify_credential(const std::string& credential, const std::string& munge_socket);

}  // namespace cairn
