# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034,SC2154  # For the tests, and from bats.
# A configuration in ./config for the cluster Bar, and a compute node's tree in ./root.

refs=config/const_files/Bar/compute
state=root/var/lib/cairn/sync

make_site() {
    umask 022
    unset LOSF_CONFIG_DIR
    mkdir -p "$refs" root/etc config/{os,custom}-packages/Bar
    printf '%s\n' '[Cluster-Names]' 'clusters = Bar' '[Bar]' 'domainname = bar|bar.example.org' \
        'login = login[1-4]' 'compute = c[0-9]+|nid' "rpm_dir = $PWD/store" >config/config.machines
    settings '[ConfigFiles]'
}

# settings LINE...: writes config.Bar.
settings() { printf '%s\n' "$@" >config/config.Bar; }

# put FILE LINE...
put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${@:2}" >"$1"; }

# holds FILE LINE...
holds() { equal "$(cat "$1")" "$(printf '%s\n' "${@:2}")"; }

# csync [SUBCOMMAND] [OPTION...]: cairn sync on the tree, as the host in $host.
csync() { cairn sync "$@" --config-dir config --host "${host:-c1.bar.example.org}" --root root; }

# changes [OPTION...]: "KIND TARGET" for each change, joined by commas.
changes() { csync "$@" --json | jq -r '[.changes[] | .kind + " " + .target] | join(", ")'; }

# snapshot [FOLDER]: all that a change would alter, inode numbers and times too.
snapshot() { find "${1:-root}" -printf '%p %y %m %U:%G %s %i %C@ %l\n' | sort; }

# contents [FOLDER]: the same without those, and without sync's own state.
contents() (
    cd "${1:-root}" && find . -path ./var -prune -o -printf '%p %y %m %U:%G %l\n' -type f -exec cksum {} \; | sort
)

# settled: a run finds nothing to do, and writes nothing.
settled() {
    local before
    before=$(snapshot root)
    run -0 csync --exit-code
    has "OK: no changes"
    equal "$(snapshot root)" "$before"
}

begin_marker='#--------------------------------------------------------------begin-sync-losf-'
end_marker='#----------------------------------------------------------------end-sync-losf-'

# make_rpm FOLDER NAME VERSION [SPEC LINE...]: FOLDER/noarch/NAME-VERSION-1.noarch.rpm, which holds
# /opt/NAME/VERSION, or the files in $files.
make_rpm() {
    local work=$BATS_FILE_TMPDIR/rpmbuild file
    mkdir -p "$work" "$1"
    {
        printf '%s\n' "Name: $2" "Version: $3" 'Release: 1' 'Summary: a test' 'License: MIT' \
            'BuildArch: noarch' 'AutoReqProv: no' "${@:4}" '%description' '%install'
        for file in ${files:-/opt/$2/$3}; do echo "install -D /dev/stdin %buildroot$file <<<'$2 $3'"; done
        printf '%s\n' '%files' "${files:-/opt/$2/$3}" "${script:-}"
    } >"$work/spec"
    HOME=$work rpmbuild --quiet -bb "$work/spec" --define "_topdir $work" --define "_rpmdir $(realpath "$1")" \
        --define "_tmppath $work" --define '__os_install_post %nil' --define '_buildshell /bin/bash' >/dev/null
}

# make_package FOLDER NAME VERSION [CONTROL LINE...]: FOLDER/NAME_VERSION_all.deb, likewise.
make_package() {
    local work=$BATS_FILE_TMPDIR/deb-$2-$3
    put "$work/opt/$2/$3" "$2 $3"
    put "$work/DEBIAN/control" "Package: $2" "Version: $3" 'Architecture: all' \
        'Maintainer: Test <test@localhost>' 'Description: a test' "${@:4}"
    mkdir -p "$1"
    dpkg-deb -Znone --root-owner-group --build "$work" "$1" >/dev/null
}

os_packages() { put config/os-packages/Bar/packages.config '[OS Packages]' "$@"; }
custom_packages() { put config/custom-packages/Bar/packages.config '[Custom Packages]' "$@"; }

# pin NAME VERSION: a line for os_packages.
pin() { echo "compute=$1 version=$2 release=1 arch=noarch"; }

# custom NAME VERSION [OPTION...]: the value of a line for custom_packages, for a file in ./store.
custom() {
    local sum
    sum=$(md5sum <"store/noarch/$1-$2-1.noarch.rpm")
    echo "$1-$2-1.noarch name=$1 version=$2 release=1 arch=noarch ${sum%% *} ${*:3}"
}

rpms() { rpm --root "$PWD/${1:-root}" -qa --queryformat '%{name}-%{version}\n' | sort | xargs; }
