# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=sh
# The functions that Cairn's RPM macros call in the scripts of a build, which sh -e runs.

cairn_fail() {
    echo "error: $*" >&2
    exit 1
}

# cairn_untraced CMD...: keeps the module command's own workings out of the build's log.
cairn_untraced() {
    cairn_options=$- cairn_status=0
    set +x
    "$@" || cairn_status=$?
    case $cairn_options in *x*) set -x ;; esac
    return "$cairn_status"
}

# cairn_start INIT CORE: defines `module`, and unloads what the person who builds had loaded.
cairn_start() {
    [ -z "${cairn_started-}" ] || return 0
    cairn_started=yes
    [ -r "$1" ] || cairn_fail "cannot read $1, which should define the module command"
    # Lmod's cache may not know a compiler that was installed a moment ago.
    export LMOD_IGNORE_CACHE=1
    cairn_untraced cairn_reset "$@" || cairn_fail "the module command of $1 does not work"
}

cairn_reset() {
    # shellcheck source=/dev/null
    . "$1"
    module --force purge && module use "$2"
}

cairn_is_loaded() {
    case :${LOADEDMODULES-}: in *:"$1":*) return 0 ;; esac
    return 1
}

# cairn_load NAME/VERSION: just that one, where `module load` might settle for another version.
cairn_load() {
    cairn_is_loaded "$1" || cairn_untraced module load "$1" || true
    cairn_is_loaded "$1" || cairn_fail "cannot load the module $1; install its package first"
}

# cairn_compilers C C++ FORTRAN: an empty one unsets its variables.
cairn_compilers() {
    unset CC CXX FC F77 F90
    [ -z "$1" ] || command -v "$1" >/dev/null || cairn_fail "the table's C compiler $1 is not found"
    [ -z "$1" ] || export CC="$1"
    [ -z "$2" ] || export CXX="$2"
    [ -z "$3" ] || export FC="$3" F77="$3" F90="$3"
}

# cairn_modulefile PREFIX FILE VARIABLE: writes the standard input to FILE in the build root, and
# then a line for each folder that PREFIX has there.
cairn_modulefile() {
    cairn_tree=$RPM_BUILD_ROOT$1
    [ -d "$cairn_tree" ] ||
        cairn_fail "nothing is installed in $cairn_tree before %cairn_modulefile"
    cairn_lib=lib
    if [ -d "$cairn_tree/lib64" ] && ! cairn_has_libraries "$cairn_tree/lib"; then
        cairn_lib=lib64
    fi
    mkdir -p "$RPM_BUILD_ROOT${2%/*}"
    {
        cat
        printf 'setenv("%s", "%s")\n' "$3_DIR" "$1" "$3_LIB" "$1/$cairn_lib" "$3_INC" "$1/include"
        for cairn_path in PATH=bin LD_LIBRARY_PATH=lib64 LD_LIBRARY_PATH=lib MANPATH=man \
            MANPATH=share/man PKG_CONFIG_PATH=share/pkgconfig PKG_CONFIG_PATH=lib64/pkgconfig \
            PKG_CONFIG_PATH=lib/pkgconfig; do
            [ ! -d "$cairn_tree/${cairn_path#*=}" ] ||
                printf 'prepend_path("%s", "%s")\n' "${cairn_path%=*}" "$1/${cairn_path#*=}"
        done
        [ ! -d "$cairn_tree/include" ] || printf 'prepend_path("CMAKE_PREFIX_PATH", "%s")\n' "$1"
    } >"$RPM_BUILD_ROOT$2"
}

cairn_has_libraries() {
    for cairn_file in "$1"/*.so* "$1"/*.a; do
        [ ! -e "$cairn_file" ] || return 0
    done
    return 1
}
