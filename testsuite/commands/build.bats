#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154  # common.bash has variables.
# configure's checks, and what is installed. The dist suite tests DESTDIR and uninstalling.
load ../lib/common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "configure refuses the source of another Slurm, and a folder that is none" {
    mkdir -p other/src/slurmctld
    run -1 "$top/configure" --config-cache --with-slurm-source="$PWD/other"
    has "other is not a Slurm source tree"
    touch other/src/slurmctld/slurmctld.h
    printf '  Name:\t\tslurm\n  Version:\t21.08.5\n' >other/META
    run -1 "$top/configure" --config-cache --with-slurm-source="$PWD/other"
    has "is Slurm 21.08.5, but Slurm 22.05."
}

@test "without Slurm's source, all but the slurmctld plugins is built" {
    run -0 "$top/configure"
    has "the slurmctld plugins will not be built"
    # shellcheck disable=SC2016  # It is make's variable.
    run -0 make -s --eval 'plugins: ; @echo $(plugin_LTLIBRARIES)' plugins
    has spank_chos.la
    lacks select_cray.la
}

@test "only src/plugins/slurm includes Slurm's internal headers, and no library its public ones" {
    cd "$top"
    equal "$(grep -rlE '#include <src/' src contribs | xargs dirname | sort -u)" src/plugins/slurm
    run -0 grep -rlE '#include <slurm/' src contribs
    run -1 grep -vE '^src/(plugins|cli)/' <<<"$output"
}

@test "the folders include each other only as the architecture's table says, and in no cycle" {
    cd "$top"
    # shellcheck disable=SC2016
    sed -n '/^| Library | Uses |/,/^$/s/^| `\(.*\)` | \(.*\) |$/\1 \2/p' doc/architecture.md | tr -d '`,' |
        awk '{ for (n = 2; n <= NF; n++) print $1, $n }' | sort >"$BATS_TEST_TMPDIR/drawn"
    # The emulator's commands are commands.
    grep -rE --exclude-dir=commands --exclude-dir=cli '^#include "[a-z-]+/' src contribs |
        sed -E 's|^[a-z]+/([a-z-]+)/[^:]*:#include "([a-z-]+)/.*|\1 \2|' | sort -u |
        awk '$1 != $2 && $2 != "common" && ($1 != "plugins" || $2 == "cli")' | diff "$BATS_TEST_TMPDIR/drawn" -
    tsort "$BATS_TEST_TMPDIR/drawn"
}

@test "each installed file is in exactly one package, and the packages have this version" {
    cd "$CAIRN_PREFIX"
    # shellcheck disable=SC2046  # The lists hold patterns.
    find $(sed 's|^usr/||' "$top"/debian/*.install) ! -type d | sort >"$BATS_TEST_TMPDIR/packaged"
    find -- * ! -type d ! -name libasil.la ! -name mpi-probe | sort | diff "$BATS_TEST_TMPDIR/packaged" -
    version=$(cairn --version | cut -d' ' -f2)
    grep -x "Version: $version" "$top/cairn.spec"
    grep -F "cairn ($version) " "$top/debian/changelog"
}

@test "no script with pipefail pipes into a reader that leaves early, which fails now and then" {
    cd "$top"
    run -0 grep -rlE '^ *set -[a-z]*o pipefail' contribs etc testsuite
    run -1 grep -lPz '[^|]\|\s*(head\b|grep( +-\w+)* +(-\w*[qm]|--quiet|--max-count))' "${lines[@]}" contribs/setup.sh
}

@test "every link in the manual leads to a file and a heading that are there" {
    cd "$top"
    anchors() { sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'; }
    for page in ./*.md doc/*.md; do
        while read -r link; do
            file=${link%%#*}
            [[ -n $file ]] && file=${page%/*}/$file || file=$page
            [[ -e $file ]] && { [[ $link != *#* ]] || anchors "$file" | grep -qxe "${link#*#}"; } || echo "$page: $link"
        done < <(grep -oE '\]\([^):]+\)' "$page" | tr -d ']()')
    done >"$BATS_TEST_TMPDIR/broken"
    equal "$(cat "$BATS_TEST_TMPDIR/broken")" ""
}
