// SPDX-License-Identifier: GPL-2.0-or-later
// One of Slurm's own plugins, opened by one of Cairn's that adds to it. It needs no C++ runtime.
#pragma once
#include "plugins/slurm/placement_hooks.hpp"

// libslurm exports these under no other names.
extern "C" bool slurm_running_in_slurmctld();
extern "C" void* slurm_plugin_load_and_link(const char* type, int count, const char** names,
                                            void** pointers);
extern "C" void slurm_plugin_unload(void* handle);
extern "C" void slurm_info(const char* format, ...) __attribute__((format(printf, 1, 2)));

// For lists of HOOK(type, name, (parameters), (arguments)). The plugin defines CAIRN_HOOK_OF(name)
// as the symbol of such a hook, and has an InnerPlugin that is cairn::slurm::inner.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CAIRN_HOOK_POINTER(type, name, parameters, arguments) type(*name) parameters;
#define CAIRN_HOOK_SYMBOL(type, name, parameters, arguments) \
    CAIRN_EXPANDED_TEXT(CAIRN_HOOK_OF(name)),
#define CAIRN_HOOK_FORWARD(type, name, parameters, arguments) \
    type CAIRN_HOOK_OF(name) parameters {                     \
        return cairn::slurm::inner.name arguments;            \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define CAIRN_EXPANDED_TEXT(symbol) CAIRN_TEXT(symbol)
#define CAIRN_TEXT(symbol) #symbol

namespace cairn::slurm {

/// `Hooks` has nothing but a pointer for each symbol.
template <typename Hooks>
class InnerPlugin : public Hooks {
  public:
    /// `symbols` are in the order of the members.
    template <std::size_t count>
    bool open(const char* type, const char* (&&symbols)[count]) {  // NOLINT(*-avoid-c-arrays)
        static_assert(sizeof symbols == sizeof(Hooks));
        handle_ = slurm_plugin_load_and_link(type, count, symbols,
                                             reinterpret_cast<void**>(static_cast<Hooks*>(this)));
        if (handle_ == nullptr) {
            slurm_error("cairn: cannot load %s; is Slurm's own folder in PluginDir?", type);
        }
        return handle_ != nullptr;
    }

    int close() {
        if (handle_ != nullptr) {
            slurm_plugin_unload(handle_);
            handle_ = nullptr;
        }
        return SLURM_SUCCESS;
    }

  private:
    void* handle_ = nullptr;
};

}  // namespace cairn::slurm
