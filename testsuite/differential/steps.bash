# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs module commands in this shell and records each.
# Usage: bash steps.bash COMMAND [COUNT WORD...]...
# shellcheck source=record.bash
source "${BASH_SOURCE[0]%/*}/record.bash"

_step() {
    local _code _status
    _code=$("$_command" bash "$@" 2>/tmp/scratch/stderr)
    _status=$?
    eval "$_code" 2>>/tmp/scratch/stderr
    _record step "$_status" "$?" /tmp/scratch/stderr "$@"
}

_command=$1
shift
_record start 0 0 ''
while (($# > 0)); do
    _step "${@:2:$1}"
    shift $(($1 + 1))
done
