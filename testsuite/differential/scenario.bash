# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2317  # The scenario has the variables, and makes the calls.
# Sourced by a scenario just after Lmod's rt/common_funcs.sh, so that each step is recorded.
# $_command is the command under test; if it is empty, the checkout's Lmod runs.
# shellcheck source=record.bash
source "${BASH_SOURCE[0]%/*}/record.bash"

runLmod() {
    local _status _program=("$LUA_EXEC" "$projectDir/src/lmod.in.lua")
    [[ -z $_command ]] || _program=("$_command")
    runBase "${_program[@]}" shell --regression_testing "$@"
    _status=$?
    eval "$(<"_stdout.$NUM")"
    set -- "$?" "$@"
    _record step "$_status" "$1" "_stderr.$NUM" "${@:2}"
    return "$1"
}

# Stand-ins for the commands of the test runner that the scenarios were written for.
findcmd() {
    local _found
    _found=$(type -P "${@: -1}") || _found=/nonexistent/${*: -1}
    if [[ $1 == --pathOnly ]]; then echo "${_found%/*}"; else echo "$_found"; fi
}

# wrapperDiff --csv FILE EXPECTED ACTUAL: keeps both texts, for the check of the harness itself.
wrapperDiff() {
    /bin/cp "$3" "/tmp/scratch/texts/${3##*/}.expected"
    /bin/cp "$4" "/tmp/scratch/texts/${3##*/}.actual"
}

testFinish() { :; }

# These start Lua only to prepare Lmod's text for that check, and to find Lmod's cache.
if [[ -n $_command ]]; then
    joinBase64Results() { :; }
    cleanUp() { :; }
    wrapperDiff() { :; }
    userCacheDir() { echo "$HOME/.cache/lmod"; }
fi

_record start 0 0 ''
