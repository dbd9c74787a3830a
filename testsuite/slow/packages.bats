#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154,SC2016  # common.bash has variables; the scripts are for a shell in the root.
# The packages, and the other two ways to install, each on a clean Debian that cannot see the checkout.
load ../lib/common
# shellcheck source=../../contribs/setup.sh
source "$top/contribs/setup.sh"

setup_file() {
    need_root
    export clean=$BATS_FILE_TMPDIR/clean
    "$top/contribs/make-packages" deb >/dev/null
    make_debian_root bookworm "$clean" >/dev/null
    mkdir "$clean/packages"
    cp "$top"/build/packages/*.{deb,tar.gz} "$clean/packages"
    root=$clean
    in_root 'apt-get update'
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    root=$PWD/root
    cp -a "$clean" "$root"
}

teardown() { rm -rf --one-file-system "$root"; }

in_root() { in_debian_root "$root" 1500 "$1"; }

# add PACKAGE...: Cairn's by their short names, and Debian's.
add() {
    local name wanted=()
    for name in "$@"; do
        [[ ! -e $top/debian/cairn-$name.install ]] || name="/packages/cairn-${name}_*.deb"
        wanted+=("$name")
    done
    in_root "apt-get install -qq --no-install-recommends ${wanted[*]}" >apt.log 2>&1 || fail "$(tail apt.log)"
}

# The main job: a sick node is drained before the job starts, and the job runs elsewhere with its module.
main_job() {
    mkdir -p "$root/root/modules/gcc"
    echo 'setenv("CC", "gcc-12")' >"$root/root/modules/gcc/12.lua"
    echo 'nid00001 || check_file_test -e /absent' >"$root/root/nhc.conf"
    run -0 in_root "PATH=$1:\$PATH MODULEPATH=/root/modules cairn sandbox run --nodes 2 --cray --check-config nhc.conf -- sh -ec \
        'sbatch --wait -o out --modules=gcc --wrap \"aprun -q -n 2 printenv CC\"; cat out; sinfo -h -n nid00001 -o %T'"
    has "FAILED check_file_test"
    has $'gcc-12\ngcc-12\ndrained'
}

@test "each part installs and works alone, with no Slurm daemon" {
    while IFS='|' read -r -u 4 packages script; do
        read -ra packages <<<"$packages"
        rm -rf --one-file-system "$root" && cp -a "$clean" "$root"
        add common "${packages[@]}"
        in_root "$script; cairn doctor; ! command -v slurmd" || fail "${packages[*]}"
    done 4<<'END'
check|echo '* || check_file_test -d /' >nhc.conf; cairn check --config nhc.conf; nhc -c nhc.conf -l -
modules|printf '#%%Module\nsetenv A b\n' >a; . /usr/share/cairn/init/bash; module use .; module load a; test $A = b
sync|cairn sync --init --config-dir /c --cluster Bar; cairn sync --config-dir /c
chos|mkdir -p /etc/slurm /os; cp -a /{usr,etc,bin,lib,lib64} /os; touch /os/mark; echo '[chos]' >/etc/slurm/cairn.conf; printf '%%SHELLS\nold:/os\n' >/etc/chos; useradd -m ann; su - ann -c 'chos old test -e /mark'
image agent|mkdir t; cairn image commit t t; cairn agent --help
image provision|cairn node add n1 --attr Kickstart_PrivateAddress=a --attr Kickstart_PrivateNTPHost=a; cairn kickstart --roll /usr/share/cairn/examples/site --node n1; cairn status
END
}

@test "the main job runs from the packages, and Slurm works after they are removed" {
    add slurmd slurm-client munge procps
    in_root 'apt-get install -qq --no-install-recommends slurmctld /packages/*.deb' >apt.log
    main_job /usr/bin

    cat >"$root/etc/slurm/slurm.conf" <<'END'
ClusterName=plain
SlurmctldHost=localhost
ProctrackType=proctrack/linuxproc
StateSaveLocation=/root
SlurmdSpoolDir=/root
NodeName=localhost
PartitionName=all Nodes=ALL Default=YES
END
    cp "$root/etc/slurm/slurm.conf" plain.conf
    in_root 'cairn setup sched >>/etc/slurm/slurm.conf'
    run ! in_root 'apt-get remove -qq cairn-slurmctld'
    has "SchedulerType=sched/cairn"
    [[ -e $root/usr/lib/cairn/sched_cairn.so ]]
    cp plain.conf "$root/etc/slurm/slurm.conf"
    in_root 'apt-get install -qq iproute2; apt-get purge -qq "cairn-*"' >apt.log
    equal "$(find "$root"/{usr,etc} -iname '*cairn*' ! -name Pitcairn)" ""
    echo 127.0.0.1 localhost >"$root/etc/hosts"
    echo CgroupPlugin=cgroup/v1 >"$root/etc/slurm/cgroup.conf" # As in the sandbox, it touches nothing.
    run -0 in_root 'unshare --net sh -ec "hostname localhost; ip link set lo up; ip address add 127.0.0.2/8 dev lo
        mount -t tmpfs -o ro none /sys/fs/cgroup; mkdir -p /run/munge; munged --force; slurmctld; slurmd; srun echo plain Slurm"'
    has "plain Slurm"
}

@test "the controller's plugins refuse another Slurm" {
    version=$(dpkg-query -W -f '${source:Upstream-Version}' slurmctld)
    run -0 dpkg-deb -f "$clean"/packages/cairn-slurmctld_*.deb Depends
    bound=$(grep -o 'slurm-wlm-basic-plugins (<< [^)]*' <<<"$output" | cut -d' ' -f3)
    has "slurm-wlm-basic-plugins (>= $version)"
    dpkg --compare-versions "$version-99+deb12u9" lt "$bound"
    dpkg --compare-versions "${version%.*}.$((${version##*.} + 1))-1" ge "$bound"
}

@test "the main job runs from the tarball" {
    in_root 'tar -xf /packages/cairn-*.tar.gz; cairn-*/contribs/demo --build-only'
    main_job "$(cd "$root" && echo root/cairn-*/build/prefix/bin | sed 's|^|/|')"
}

@test "the main job runs from a clone" {
    git -C "$top" rev-parse HEAD || skip "this is no git checkout"
    git clone -q --bare "$top" "$root/cairn.git"
    add git
    in_root 'git clone -q file:///cairn.git; cairn/contribs/demo --build-only'
    main_job /root/cairn/build/prefix/bin
}

@test "the spec makes the same packages as RPMs" {
    "$top/contribs/make-packages" rpm >/dev/null
    for deb in "$clean"/packages/*.deb; do
        name=$(dpkg-deb -f "$deb" Package)
        programs() { grep -oE '(bin|libexec/cairn)/.+|[^/]+\.so$' | cut -d' ' -f1 | sed 's|/$||' | sort -u; }
        equal "$(rpm -qlp "$top/build/packages/$name"-[0-9]*.rpm | programs)" "$(dpkg-deb --fsys-tarfile "$deb" | tar -t | programs)"
    done
    rpm -qlvp "$top"/build/packages/cairn-chos-*.rpm | grep '^-rwsr-xr-x .*chos-gate'
    rpm -qRp "$top"/build/packages/cairn-slurmctld-*.rpm | grep '^slurm = 22.05'
}
