# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The set-up that contribs/demo, testsuite/run and the benchmarks share: Debian packages, Slurm's
# source, and a build installed into build/prefix. Source this file, then call set_up.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
prefix=$top/build/prefix
slurm_source=${CAIRN_SLURM_SOURCE:-$top/build/slurm-source}
jobs=${CAIRN_JOBS:-$(nproc)}

build_packages=(
    autoconf automake ccache dpkg-dev g++ libtool make pkg-config
    libarchive-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libhwloc-dev libjson-c-dev
    liblua5.4-dev libmariadb-dev libmunge-dev libpam0g-dev libslurm-dev libssl-dev libxml2-dev
    libmicrohttpd-dev libpcre2-dev librpm-dev libsqlite3-dev libzstd-dev tcl8.6-dev zlib1g-dev
    busybox-static munge procps slurm-client slurm-wlm-basic-plugins slurmctld slurmd
    squashfs-tools
)
# shellcheck disable=SC2034  # For the scripts that source this file.
test_packages=(
    bats bindfs clustershell dmidecode fuse3 groff-base hyperfine iproute2
    iputils-ping jq libgmock-dev libgtest-dev libmpich-dev librapidcheck-dev libxml2-utils
    mariadb-client-core mariadb-server-core mpich python3 slurmdbd time
    debootstrap libnss-extrausers openssh-client openssh-server
    attr cpio createrepo-c dnf libcap2-bin libopenmpi-dev mmdebstrap rpm
    acl apt-utils bzip2 gpg gpg-agent skopeo strace systemd umoci xz-utils zstd
    cmake csh fish ksh lmod r-base-core ruby tcsh zsh
    git grub-common
    chromium curl dnsmasq-base graphviz ipmitool ipxe openipmi python3-prometheus-client
    rsyslog snmp snmpd sqlite3
    clang-22 libclang-rt-22-dev
)
# Debian 13 has neither, and its cluster suite needs neither.
if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then test_packages+=(clang-14 ganglia-monitor); fi

# Lets the builds in different folders, make distcheck's among them, share ccache's entries.
export CCACHE_BASEDIR=$top CCACHE_NOHASHDIR=1
# ccache asks for this before it caches anything that uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros
cached_cxx='ccache g++ -fpch-preprocess'

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# quietly NAME CMD...: keeps CMD's output in build/logs/NAME.log and shows its end if CMD fails.
quietly() {
    local log=$top/build/logs/$1.log
    shift
    mkdir -p "${log%/*}"
    "$@" >"$log" 2>&1 && return
    tail -n 60 "$log" >&2
    printf 'That failed: %s\nThe whole log is %s\n' "$*" "$log" >&2
    return 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Runs as root. Debian starts the daemons that it installs, and enables them for the next boot.
# A policy-rc.d prevents the first; the units that the installation enabled are disabled again.
apt_install_without_services() {
    local policy=/usr/sbin/policy-rc.d unit units=()
    if [[ -e $policy ]]; then
        mv "$policy" "$policy.before-cairn"
        trap 'mv /usr/sbin/policy-rc.d.before-cairn /usr/sbin/policy-rc.d' EXIT
    else
        trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    fi
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod 755 "$policy"
    for unit in ganglia-monitor ipmievd munge nginx openipmi rsyslog slurmctld slurmd slurmdbd \
        snmpd ssh; do
        [[ -e /lib/systemd/system/$unit.service ]] || units+=("$unit")
    done
    # One unreachable source need not matter; if it does, the installation says so.
    apt-get update || true
    DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
        install -y --no-install-recommends "$@"
    for unit in "${units[@]}"; do
        if [[ -e /lib/systemd/system/$unit.service ]]; then
            DPKG_MAINTSCRIPT_PACKAGE=$unit deb-systemd-helper disable "$unit.service"
            update-rc.d "$unit" disable || true
        fi
    done
}

install_packages() {
    local package missing=()
    command -v dpkg-query >/dev/null ||
        die "this set-up is for Debian 12 and 13; doc/install.md tells how to build elsewhere"
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    say "Installing ${missing[*]}"
    as_root true || die "installing packages needs root or sudo"
    quietly packages as_root bash -ec \
        "$(declare -f apt_install_without_services); apt_install_without_services \"\$@\"" \
        bash "${missing[@]}"
}

# Uses the machine's own Debian mirrors through a private index, so apt's settings stay as they are.
download_slurm_source() (
    local version=$1 work=$top/build/apt
    rm -rf "$work" "$slurm_source"
    mkdir -p "$work/lists/partial" "$work/cache" && cd "$work" || exit
    # shellcheck disable=SC2016  # These are apt's variables.
    apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' 'Component: main' |
        grep -E " $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)(-[a-z]+)? main$" |
        sort -u >mirrors
    local mirror apt=(apt-get -o Dir::Etc::SourceList="$work/sources.list"
        -o Dir::Etc::SourceParts=/dev/null -o Dir::State::Lists="$work/lists"
        -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3)
    # One at a time: apt gives up at the first mirror that lists the source without holding it.
    while read -r -u 3 mirror; do
        echo "$mirror" >sources.list
        "${apt[@]}" update && "${apt[@]}" source --download-only "slurm-wlm=$version" && break
    done 3<mirrors
    dpkg-source --no-copy -x slurm-wlm_*.dsc source &&
        echo "$version" >source/debian-version &&
        mv source "$slurm_source" &&
        rm -rf "$work"
)

find_slurm_source() {
    local version
    version=$(dpkg-query -W -f '${source:Version}' slurmctld)
    if [[ -z ${CAIRN_SLURM_SOURCE:-} && $(cat "$slurm_source/debian-version" 2>/dev/null) != "$version" ]]; then
        say "Fetching the source of Slurm $version, for its internal headers"
        quietly slurm-source download_slurm_source "$version" ||
            die "no source for slurm-wlm $version; upgrade Slurm, or name a copy in CAIRN_SLURM_SOURCE"
    fi
}

# The mirror that this machine's apt uses.
debian_mirror() {
    # shellcheck disable=SC2016  # These are apt's variables.
    apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Created-By: Packages' \
        'Component: main' "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" | sed -n 1p
}

# make_debian_root SUITE DIR: a small Debian from that mirror, in which packages start no service.
make_debian_root() {
    unshare --mount --pid --fork --kill-child timeout 600 debootstrap --variant=minbase "$1" "$2" "$(debian_mirror)" &&
        printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$2/usr/sbin/policy-rc.d"
}

# in_debian_root DIR SECONDS SCRIPT: with DIR as the real root of its own namespaces, which CHOS needs.
# The folder of real captures, if there is one, is /data there.
in_debian_root() {
    # shellcheck disable=SC2016  # For the inner shell.
    timeout "$2" unshare --mount --uts --ipc --pid --fork --kill-child sh -ec 'mount --bind "$0" "$0"; cd "$0"
        mkdir -p old data; [ ! -d "$2" ] || mount --bind -o ro "$2" data
        mount --rbind /dev dev; mount -t tmpfs shm dev/shm
        mount -t proc proc proc; mount -t sysfs -o ro sys sys; pivot_root . old
        umount -l /old; cd /root
        exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
            CAIRN_SYSLOG=no CAIRN_TEST_DATA=/data bash -ec "$1; exit"' "$1" "$3" "${CAIRN_TEST_DATA:-$top/../shared/data}"
}

# configure_in FOLDER ARG...: configures build/FOLDER unless it is configured in just that way.
configure_in() (
    local name=$1
    shift
    set -- --prefix="$prefix" --with-slurm-source="$slurm_source" --enable-werror \
        CC='ccache gcc' CXX="$cached_cxx" "$@"
    # With both installed, Debian's mpicc is Open MPI's. The tests of the probe need MPICH.
    if command -v mpicc.mpich >/dev/null; then set -- --with-mpicc=mpicc.mpich "$@"; fi
    [[ -x $top/configure ]] || quietly autoreconf autoreconf --install "$top" || exit
    mkdir -p "$top/build/$name" && cd "$top/build/$name" || exit
    local wanted
    wanted="$* $(pkg-config --modversion gtest_main 2>/dev/null || true) $(command -v mpicc || true)"
    [[ -f Makefile && $(cat configured-with 2>/dev/null) == "$wanted" ]] && exit
    quietly "configure-$name" ../../configure "$@" && echo "$wanted" >configured-with
)

# set_up [PACKAGE...]: after it, the commands in PATH are those of this checkout.
set_up() {
    [[ $top != *[^[:alnum:]/._+@-]* ]] ||
        die "autotools and slurm.conf cannot handle the characters in $top; move the checkout"
    install_packages "${build_packages[@]}" "$@" || exit
    find_slurm_source
    say "Building into ${prefix#"$top"/}"
    configure_in main CXXFLAGS='-O2 -g1' || exit
    quietly build make -C "$top/build/main" -j"$jobs" install || exit
    export PATH=$prefix/bin:$PATH
}
