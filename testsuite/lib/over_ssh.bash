# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

# over_ssh CMD...: runs CMD where the real clush and mpiexec reach the nodes n1 to n5 through a
# stand-in for ssh, in a network of their own. A node has its own name and mounts, and first reads
# the script NODE.rc.
over_ssh() {
    mkdir -p bin
    cat >bin/ssh <<'END'
#!/bin/bash
while [[ $1 == -* ]]; do shift; done
[[ $1 == n[1-5] ]] || { echo "ssh: connect to host $1 port 22: No route to host" >&2; exit 255; }
exec unshare --uts --mount bash -c 'hostname "$0"; echo "Welcome to $0"
    cd "$BATS_TEST_TMPDIR"; [[ ! -e $0.rc ]] || . "./$0.rc"; cd /; eval "$*"' "$@"
END
    chmod +x bin/ssh
    printf '127.0.0.1 %s\n' localhost login n{1..5} >>hosts
    local user=()
    ((EUID == 0)) || user=(--map-root-user)
    PATH=$PWD/bin:$PATH timeout 100 unshare "${user[@]}" --mount --net --uts --pid --fork --kill-child \
        --mount-proc bash -ec 'hostname login; ip link set lo up; ip address add 127.0.0.2/8 dev lo
            mount --bind hosts /etc/hosts; "$@"; exit' bash "$@"
}
