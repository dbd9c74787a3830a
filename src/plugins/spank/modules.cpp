// SPDX-License-Identifier: GPL-2.0-or-later
// --modules=LIST for sbatch, salloc and srun: the job starts with these modules loaded.
#include "plugins/spank/modules.hpp"

#include <link.h>

#include "common/error.hpp"

CAIRN_SPANK_PLUGIN("modules");

using namespace cairn;

namespace {

std::optional<modules::JobRequest> request;

bool in_client() {
    return spank_context() == S_CTX_ALLOCATOR || spank_context() == S_CTX_LOCAL;
}

/// slurmstepd, being root, leaves the user's text alone; the tasks get it from a variable.
int on_option(int, const char* list, int remote) {
    return remote != 0 ? 0 : spank::guarded("modules", [&] {
        request = modules::JobRequest::parse(list == nullptr ? "" : list);
    });
}

}  // namespace

void spank::require_chos_first() {
    // Slurm opens the plugins in the order in which it calls them.
    bool seen_own = false;
    const auto is_late_chos = [](dl_phdr_info* library, std::size_t, void* seen) {
        const std::string_view path = library->dlpi_name;
        bool& own = *static_cast<bool*>(seen);
        own = own || path.ends_with("/spank_modules.so");
        return own && path.ends_with("/spank_chos.so") ? 1 : 0;
    };
    if (::dl_iterate_phdr(is_late_chos, &seen_own) != 0) {
        throw UsageError{
            "plugstack.conf has spank_chos.so after spank_modules.so; it must come before, so "
            "that modules are loaded inside the job's environment"};
    }
}

extern "C" int slurm_spank_init(spank_t spank, int, char**) {
    static spank_option option{
        .name = const_cast<char*>("modules"),
        .arginfo = const_cast<char*>("LIST"),
        .usage = const_cast<char*>("Load these modules for the job: NAME,... or @COLLECTION."),
        .has_arg = 1,
        .cb = on_option};
    spank_option_register(spank, &option);
    if (in_client()) {
        spank::forget_inherited_request();
    }
    return 0;
}

extern "C" int slurm_spank_init_post_opt(spank_t spank, int argc, char** argv) {
    return !in_client() ? 0 : spank::guarded("modules", [&] {
        spank::submit_request(spank, request, spank::config_path(argc, argv));
    });
}
