# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154  # bats sets status and output.
# What every bats file shares. It finds the build in build/prefix, so `bats FILE` works too.
bats_require_minimum_version 1.5.0

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
export CAIRN_PREFIX=${CAIRN_PREFIX:-$top/build/prefix}
export CAIRN_TEST_DATA=${CAIRN_TEST_DATA:-$top/../shared/data}
export PATH=$CAIRN_PREFIX/bin:$PATH
# No test may read the machine's own cairn.conf, or take itself for a part of a job.
unset "${!SLURM@}" "${!SBATCH_@}" "${!SALLOC_@}" CAIRN_CONF CAIRN_SANDBOX CHOS
export SLURM_CONF=/nonexistent/slurm.conf CAIRN_SYSLOG=no CAIRN_USAGE=no

# fail MESSAGE
fail() {
    echo "$*" >&2
    return 1
}

# has TEXT: the output of the last `run` holds TEXT.
has() { [[ $output == *"$1"* ]] || fail "expected \"$1\" in: $output"; }

# lacks TEXT: the output of the last `run` does not hold TEXT.
lacks() { [[ $output != *"$1"* ]] || fail "did not expect \"$1\" in: $output"; }

# equal ACTUAL EXPECTED
equal() { [[ $1 == "$2" ]] || fail "expected \"$2\", got \"$1\""; }

# eventually CMD...: CMD succeeds within $patience seconds (40).
eventually() {
    local end=$((SECONDS + ${patience:-40}))
    until "$@" 2>/dev/null; do
        if ((SECONDS >= end)); then
            "$@" || fail "still failing after ${patience:-40} s: $*"
            return
        fi
        sleep 0.1
    done
}

# prints TEXT CMD...: the output of CMD is exactly TEXT.
prints() { equal "$("${@:2}")" "$1"; }

# need_data PATH: skips the test unless PATH is in the folder of real captures.
need_data() { [[ -e $CAIRN_TEST_DATA/$1 ]] || skip "$1 is not in CAIRN_TEST_DATA"; }

need_root() { ((EUID == 0)) || skip "needs root"; }
