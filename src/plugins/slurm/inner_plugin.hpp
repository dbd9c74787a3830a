// SPDX-License-Identifier: GPL-2.0-or-later
// One of Slurm's own plugins, opened by one of Cairn's that adds to it. It needs no C++ runtime.
#pragma once
#include "plugins/slurm/slurm.hpp"

// libslurm exports these under no other names.
extern "C" bool slurm_running_in_slurmctld();
extern "C" void slurm_info(const char* format, ...) __attribute__((format(printf, 1, 2)));

/// For lists of HOOK(type, name, (parameters), (arguments)).
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CAIRN_HOOK_POINTER(type, name, parameters, arguments) type(*name) parameters;

namespace cairn::slurm {

/// `Hooks` has nothing but a pointer for each symbol.
template <typename Hooks>
class InnerPlugin : public Hooks {
  public:
    /// `symbols` are in the order of the members.
    template <std::size_t count>
    bool open(const char* type, const char* (&&symbols)[count]) {  // NOLINT(*-avoid-c-arrays)
        static_assert(sizeof symbols == sizeof(Hooks));
        context_ = plugin_context_create("inner", type,
                                         reinterpret_cast<void**>(static_cast<Hooks*>(this)),
                                         symbols, sizeof symbols);
        return context_ != nullptr;
    }

    int close() {
        const int status = context_ == nullptr ? SLURM_SUCCESS : plugin_context_destroy(context_);
        context_ = nullptr;
        return status;
    }

  private:
    plugin_context_t* context_ = nullptr;
};

}  // namespace cairn::slurm
