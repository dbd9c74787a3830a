# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Rolls for tests, and a stand-in for the part of Anaconda that runs scripts.

# node_file ROLL/NAME XML
node_file() {
    mkdir -p "${1%/*}/nodes" "${1%/*}/graphs/default"
    printf '<kickstart>\n%s\n</kickstart>\n' "$2" >"${1%/*}/nodes/${1##*/}.xml"
}

# graph_file ROLL XML
graph_file() {
    mkdir -p "$1/graphs/default"
    printf '<graph>\n%s\n</graph>\n' "$2" >"$1/graphs/default/$1.xml"
}

# scripts_of KIND <KICKSTART: a shell script that runs the sections of one kind.
scripts_of() {
    awk -v kind="%$1" '
        $1 == "%end" && open { open = 0; print "END OF SECTION\n" interpreter " section" fatal }
        open { print }
        $1 == kind {
            open = 1; interpreter = substr($2, 15); fatal = /--erroronfail/ ? " || exit" : " || true"
            print "cat >section <<\"END OF SECTION\""
        }'
}

# validate FILE: pykickstart accepts it for RHEL 9 and 10, if CAIRN_PYKICKSTART names a checkout.
validate() {
    local version
    [[ -n ${CAIRN_PYKICKSTART:-} ]] || skip "CAIRN_PYKICKSTART is not set"
    for version in RHEL9 RHEL10; do
        PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$CAIRN_PYKICKSTART \
            python3 "$CAIRN_PYKICKSTART/tools/ksvalidator.py" -v "$version" "$1" || return
    done
}
