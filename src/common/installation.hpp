// SPDX-License-Identifier: GPL-2.0-or-later
// Where configure put Cairn and found Slurm.
#pragma once

#include <string>

namespace cairn {

struct Installation {
    std::string version;
    /// cairn, aprun
    std::string bin;
    /// cairn-COMMAND, the prolog, the ALPS emulator
    std::string libexec;
    /// Cairn's Slurm and SPANK plugins
    std::string plugins;
    /// The folder of slurm.conf
    std::string slurm_config;
    /// The folder of Slurm's own plugins
    std::string slurm_plugins;
    /// libslurm's name for dlopen
    std::string slurm_library;
    /// Examples, and the start-up files of `module`
    std::string data;
    /// The Slurm that Cairn was built for, as in "22.05.8"
    std::string slurm_version;
};

const Installation& installation();

}  // namespace cairn
