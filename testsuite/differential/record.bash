# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Writes the state of this shell after a step, in the form that state.py reads.

_record_count=0

# _record KIND STATUS EVALUATED STDERR-FILE WORD...
# STATUS is the command's, and EVALUATED that of the code which it printed.
_record() {
    local _name _text=
    [[ ! -f $4 ]] || IFS= read -rd '' _text <"$4"
    {
        printf '%s\0' "$1" "$2" "$3" "$_text" "$(($# - 4))" "${@:5}"
        declare -f
        printf '\0'
        complete -p
        printf '\0%s\0' "${#BASH_ALIASES[@]}"
        for _name in "${!BASH_ALIASES[@]}"; do printf '%s\0' "$_name" "${BASH_ALIASES[$_name]}"; done
        /usr/bin/env -0 2>/dev/null
    } >|"/tmp/scratch/records/$_record_count"
    _record_count=$((_record_count + 1))
}
