# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154  # The caller has set top.
# What the tests and the benchmark of placement share.

# box X Y Z NODES_PER_ROUTER: a coordinates file in which NIDs rise along Z first.
box() {
    awk -v x="$1" -v y="$2" -v z="$3" -v per="$4" 'BEGIN {
        for (n = 0; n < x * y * z * per; n++) print n, int(n / per / z / y), int(n / per / z) % y, int(n / per) % z
    }'
}

# build_slurm_hilbert SLURM_SOURCE PROGRAM
build_slurm_hilbert() {
    cc -w -I"$top/src" -I"$top/src/plugins/slurm" -I"$1" -include "$top/testsuite/lib/slurm_hilbert.h" \
        -o "$2" "$top/testsuite/lib/slurm_hilbert.c" "$1"/src/plugins/topology/3d_torus/hilbert{,_slurm}.c
}

# follows_slurm PROGRAM ORDER TSV: along this order, Slurm's Hilbert ranks never fall.
follows_slurm() {
    cairn topology --coordinates "$3" --order "$2" | awk '$1 ~ /^[0-9]+$/ { print $1, $3, $4, $5 }' | "$1" |
        awk '$1 < last { fell = 1 } { last = $1 } END { exit fell || NR == 0 }'
}
