# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034  # The tests read output and trees.
# For tests of the module command, after common.bash. CAIRN_MODULE_COMMAND names another command
# with Lmod's calling convention to test, with `ml_cmd` and `spider` beside it.

# module_setup: a scratch HOME, nothing loaded, and MODULEPATH=$trees/Core.
module_setup() {
    cd "$BATS_TEST_TMPDIR" || return
    unset "${!LMOD_@}" "${!__LMOD_@}" "${!_ModuleTable@}" "${!MODULE@}" "${!XDG_@}" \
        LOADEDMODULES _LMFILES_ BASH_ENV MANPATH
    trees=$(pwd -P)/trees
    export HOME=$PWD/home MODULEPATH=$trees/Core LMOD_CONFIG_DIR=$PWD/etc LC_ALL=C.UTF-8
    export LMOD_CMD=${CAIRN_MODULE_COMMAND:-$CAIRN_PREFIX/libexec/cairn/lmod}
    export LMOD_DIR=${LMOD_CMD%/*}
    mkdir -p "$HOME" "$MODULEPATH"
}

# evaluate CMD...: evaluates what CMD prints. Fails if either does.
evaluate() {
    local _code _status=0
    _code=$(timeout 120 "$@") || _status=$?
    eval "$_code" || return
    return $_status
}

module() { evaluate "$LMOD_CMD" bash "$@"; }
ml() { evaluate "$LMOD_DIR/ml_cmd" "$@"; }

# put PATH [LINE...]: writes a file under $trees.
put() {
    [[ -d $trees/${1%/*} ]] || mkdir -p "$trees/${1%/*}"
    printf '%s\n' "${@:2}" >"$trees/$1"
}

# lua_module LEVEL/NAME [LINE...], tcl_module LEVEL/NAME [LINE...]
lua_module() { put "$1.lua" "${@:2}"; }
tcl_module() { put "$1" '#%Module' "${@:2}"; }

# versions LEVEL/NAME VERSION...: a Lua modulefile that does nothing, for each version.
versions() {
    local version
    for version in "${@:2}"; do lua_module "$1/$version"; done
}

# opens LEVEL: prints the Lua statement that adds a level of the hierarchy.
opens() { echo "prepend_path('MODULEPATH', [==[$trees/$1]==])"; }

# loaded [FULLNAME...]: exactly these are active, in this order.
loaded() {
    local IFS=:
    (($# > 0)) || set -- '(unset)'
    equal "${LOADEDMODULES-(unset)}" "$*"
}

# is VARIABLE VALUE: the variable is exported with exactly that value.
is() {
    [[ -v $1 && ${!1@a} == *x* ]] || fail "$1 is not exported; expected \"$2\"" || return
    [[ ${!1} == "$2" ]] || fail "expected $1=${2@Q}, got ${!1@Q}"
}

# is_unset VARIABLE...
is_unset() {
    local _name
    for _name; do [[ ! -v $_name ]] || fail "$_name is still \"${!_name}\"" || return; done
}

# exported: prints the environment, without the command's own records.
exported() {
    env -0 | grep -zvE '^(_ModuleTable|__LMOD_|LMOD_VERSION=|BATS_|_=)' | sort -z | tr '\0' '\n'
}

# says CMD...: CMD succeeds in this shell, which `run` would not change. Its messages are $output.
says() {
    local _status=0
    "$@" 2>"$BATS_TEST_TMPDIR/messages" || _status=$?
    output=$(<"$BATS_TEST_TMPDIR/messages")
    ((_status == 0)) || fail "$* ended with $_status: $output"
}

# refused CMD...: CMD ends with 1, says something, and changes nothing. Its messages are $output.
refused() {
    local _before _status=0
    _before=$(exported)
    "$@" 2>"$BATS_TEST_TMPDIR/messages" || _status=$?
    output=$(<"$BATS_TEST_TMPDIR/messages")
    [[ $_status == 1 && -n $output ]] || fail "$* ended with $_status: $output" || return
    diff <(echo "$_before") <(exported)
}

# picks NAME FULLNAME: with nothing loaded, NAME loads FULLNAME.
picks() { (module load "$1" && loaded "$2"); }

# offers 'FULLNAME...' [OPTION...]: terse avail lists exactly these modules, in this order.
offers() {
    says module --terse "${@:2}" avail || return
    equal "$(grep -v '[:/]$' <<<"$output" | cut -d' ' -f1 | paste -sd' ')" "$1"
}
