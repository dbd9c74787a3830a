// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/credential.hpp"

#include <munge.h>

#include <cstdlib>
#include <memory>

#include "common/error.hpp"

namespace cairn {
namespace {

using Context = std::unique_ptr<munge_ctx, decltype(&munge_ctx_destroy)>;

void check(munge_err_t status, const Context& context) {
    if (status != EMUNGE_SUCCESS) {
        const char* const detail = munge_ctx_strerror(context.get());
        throw Error{std::string{"munge: "} + (detail != nullptr ? detail : munge_strerror(status))};
    }
}

Context context_for(const std::string& socket) {
    Context context{munge_ctx_create(), munge_ctx_destroy};
    if (!context) {
        throw std::bad_alloc{};
    }
    if (!socket.empty()) {
        check(munge_ctx_set(context.get(), MUNGE_OPT_SOCKET, socket.c_str()), context);
    }
    return context;
}

}  // namespace

std::string make_credential(const std::string& munge_socket, const std::string& payload) {
    const Context context = context_for(munge_socket);
    char* raw = nullptr;
    const munge_err_t status =
        munge_encode(&raw, context.get(), payload.data(), static_cast<int>(payload.size()));
    const std::unique_ptr<char, decltype(&std::free)> credential{raw, std::free};
    check(status, context);
    return credential.get();
}

Credential verify_credential(const std::string& credential, const std::string& munge_socket) {
    const Context context = context_for(munge_socket);
    Credential found;
    void* raw = nullptr;
    int size = 0;
    const munge_err_t status =
        munge_decode(credential.c_str(), context.get(), &raw, &size, &found.uid, &found.gid);
    const std::unique_ptr<void, decltype(&std::free)> payload{raw, std::free};
    check(status, context);
    if (raw != nullptr) {
        found.payload.assign(static_cast<const char*>(raw), static_cast<std::size_t>(size));
    }
    return found;
}

}  // namespace cairn
