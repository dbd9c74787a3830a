// SPDX-License-Identifier: GPL-2.0-or-later
#include "common/installation.hpp"

#include "installation_paths.h"

namespace cairn {

const Installation& installation() {
    static const Installation paths{
        CAIRN_VERSION,       CAIRN_BINDIR,           CAIRN_LIBEXECDIR,
        CAIRN_PLUGINDIR,     CAIRN_SLURM_CONFIG_DIR, CAIRN_SLURM_PLUGIN_DIR,
        CAIRN_SLURM_LIBRARY, CAIRN_DATADIR,          CAIRN_SLURM_VERSION};
    return paths;
}

}  // namespace cairn
