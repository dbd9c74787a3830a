# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154  # bats and common.bash set the variables read here.
# What the tests of checks across nodes share.
export PATH=$PATH:$CAIRN_PREFIX/libexec/cairn

# clck TEXT: writes clck.xml, without the modules that run unless they are excluded.
clck() {
    printf '<cluster>\n%s\n%s\n</cluster>\n' "$1" \
        '<exclude_module>process_check</exclude_module><exclude_module>clean_ipc</exclude_module>' >clck.xml
}

build_faults() { mpicc.mpich -shared -fPIC -o faults.so "$top/testsuite/lib/check_cluster_faults.c"; }

# device KIND:NODE: a <device> on which that node has that fault.
device() { echo "<device options='-genv LD_PRELOAD $PWD/faults.so -genv FAULT $1'>${1%:*}</device>"; }

# verdicts CHECK: from the JSON of the last `run`, "STATUS NODES" for each result, passes aside.
verdicts() {
    jq -r --arg name "$1" \
        '[.checks[] | select(.name == $name and .status != "passed") | .status + " " + .nodes] | sort | join("; ")' <<<"$output"
}

# field FILTER: of the JSON of the last `run`.
field() { jq -r "$1" <<<"$output"; }
