# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034  # The tests read the variables set here.
# A small hierarchy of modulefiles, for a caller who has nothing of the machine's own `module`.
init=$CAIRN_PREFIX/share/cairn/init
lmod=$CAIRN_PREFIX/libexec/cairn/lmod

unset -f module ml
unset "${!LMOD_@}" "${!__LMOD@}" "${!_ModuleTable@}" "${!__CAIRN@}" "${!XDG_@}" __Init_Default_Modules \
    MODULEPATH MODULEPATH_ROOT MODULESHOME LOADEDMODULES _LMFILES_ BASH_ENV ENVIRONMENT

# modulefile PATH [LINE...]: without lines, takes standard input.
modulefile() {
    mkdir -p "${1%/*}"
    if (($# > 1)); then printf '%s\n' "${@:2}" >"$1"; else cat >"$1"; fi
}

# make_tree DIR: two compilers, an MPI below each, and app, which needs zlib. Sets MODULEPATH.
make_tree() {
    local version
    for version in 12 13; do
        modulefile "$1/core/gcc/$version.lua" "setenv('GCC', '$version')" \
            "prepend_path('PATH', '$1/bin$version')" "prepend_path('MODULEPATH', '$1/gcc$version')"
        modulefile "$1/gcc$version/openmpi/4.lua" "setenv('MPI', 'for-gcc$version')"
    done
    modulefile "$1/core/zlib/1" '#%Module' 'setenv ZLIB 1'
    modulefile "$1/core/app/1.lua" 'depends_on("zlib")'
    export MODULEPATH=$1/core
}
