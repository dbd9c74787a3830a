#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# cairn sync with the real rpm, dnf, dpkg and apt, on trees.
# shellcheck disable=SC2154,SC2016
load ../lib/common
load ../lib/sync

setup_file() {
    ((EUID == 0)) || return 0
    cd "$BATS_FILE_TMPDIR" || return
    for version in 1 2; do
        make_rpm store tool $version
        make_rpm store lib $version
        make_rpm store app $version "Requires: lib = $version"
        files=/boot/vmlinuz-5.$version-1.noarch make_rpm store kernel 5.$version
        make_package debs tool $version
        make_package debs lib $version
        make_package debs app $version "Depends: lib (= $version)"
    done
    make_rpm store movable 1 'Prefix: /opt'
    files=/opt/tool/1 make_rpm store rival 1
    make_rpm store heir 1 'Obsoletes: movable'
    script=$'%post -p <lua>\nio.open("/started", "w"):close() posix.sleep(2) io.open("/ended", "w"):close()' \
        make_rpm store slow 1
}

setup() {
    need_root
    cd "$BATS_TEST_TMPDIR" && make_site && cp -a "$BATS_FILE_TMPDIR/store" .
}

teardown() { [[ -z ${server:-} ]] || kill "$server"; }

# serve FOLDER: sets $url. A request for /silent/... is never answered.
serve() {
    python3 -u -c 'import functools, http.server as h, sys, time
class Handler(h.SimpleHTTPRequestHandler):
    def do_GET(self):
        time.sleep(60) if self.path.startswith("/silent") else super().do_GET()
server = h.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=sys.argv[1]))
print(server.server_port)
server.serve_forever()' "$1" >port 2>requests 3>&- &
    server=$!
    eventually test -s port
    url=http://127.0.0.1:$(<port)
    export no_proxy=127.0.0.1
}

details() { csync "$@" --json | jq -r '[.changes[] | .target + " " + .detail] | join(", ")'; }

@test "rpm installs, upgrades, downgrades and removes in one transaction, which can be undone" {
    os_packages "$(pin app 2)" "$(pin lib 2)" "$(pin tool 1)" "$(pin movable 1)"
    before=$(snapshot)
    prints "app installed 2-1, lib installed 2-1, movable installed 1-1, tool installed 1-1" details --dry-run
    equal "$(snapshot)" "$before"
    csync
    settled
    os_packages "$(pin app 1)" "$(pin lib 1)" "$(pin tool 2)" compute_remove=movable
    prints "app 2-1 -> 1-1, lib 2-1 -> 1-1, movable removed 1-1, tool 1-1 -> 2-1" details
    prints "app-1 lib-1 tool-2" rpms
    equal "$(rpm --root "$PWD/root" -qa --queryformat '%{installtid}\n' | sort -u | wc -l)" 1
    csync undo
    prints "app-2 lib-2 movable-1 tool-1" rpms
    csync
    rpm --root "$PWD/root" -e tool
    prints "tool installed 2-1" details
}

@test "a transaction that does not fit changes no package, and the files are synced all the same" {
    os_packages "$(pin app 1)" "$(pin lib 1)" "$(pin tool 1)"
    csync
    settings '[ConfigFiles]' '/etc/motd = yes' && put "$refs/motd" hello
    os_packages "$(pin tool 2)" compute_remove=lib
    run -1 csync
    has "lib = 1 is needed by (installed) app-1-1.noarch"
    holds root/etc/motd hello
    os_packages "$(pin tool 2)" "$(pin absent 1)"
    run -1 csync
    has "no source has a good copy of absent-1-1.noarch.rpm"
    prints "app-1 lib-1 tool-1" rpms
}

@test "custom packages have aliases, ALL, and options that hold for their own line only" {
    custom_packages 'ALL=@base' "compute=$(custom app 1 NODEPS IGNORESIZE)" '[Custom Packages/Aliases]' 'base=@tools' \
        "base=$(custom movable 1 RELOCATE:/opt:/apps)" "tools=$(custom tool 1 INSTALL)" "tools=$(custom tool 2 INSTALL MULTI)"
    csync
    prints "app-1 movable-1 tool-1 tool-2" rpms
    holds root/apps/movable/1 'movable 1'
    settled
    custom_packages "compute=$(custom app 2)" "compute=$(custom rival 1 NODEPS FORCE)"
    run -1 csync
    has "lib = 2 is needed by app-2-1.noarch"
    custom_packages "compute=$(custom rival 1)" "compute=$(custom lib 1 FORCE)"
    run -1 csync
    has "file /opt/tool/1 from install of rival-1-1.noarch conflicts"
    custom_packages "compute=$(custom rival 1 FORCE)" '[Custom Packages/uninstall]' "compute=$(custom tool 2)" \
        "compute=$(custom app 2)"
    csync
    prints "app-1 movable-1 rival-1 tool-1" rpms
    custom_packages 'compute=@nothing'
    run -2 csync
    has 'packages.config:2: there is no alias "nothing"'
}

@test "sources are tried in order, past one that is silent, damaged or wrong" {
    custom_packages "compute=$(custom tool 1)" "compute=$(custom lib 1)"
    os_packages "$(pin movable 1)"
    mv store web && serve web
    mkdir -p lustre/noarch nfs/noarch
    head -c -9 web/noarch/movable-1-1.noarch.rpm >lustre/noarch/movable-1-1.noarch.rpm
    cp web/noarch/movable-1-1.noarch.rpm nfs/noarch
    mkfifo lustre/noarch/tool-1-1.noarch.rpm
    cp web/noarch/tool-2-1.noarch.rpm nfs/noarch/tool-1-1.noarch.rpm
    settings '[Packages]' "sources = $PWD/lustre $url/silent $PWD/nfs $url" 'source_timeout = 1s'
    run -0 csync
    has "movable-1-1.noarch.rpm came from $PWD/nfs, after $PWD/lustre: it is damaged"
    has "lib-1-1.noarch.rpm came from $url, after $url/silent: no answer within 1 s"
    has "tool-1-1.noarch.rpm came from $url, after $PWD/lustre: no answer within 1 s"
    has "after $PWD/nfs: its checksum is"
    prints "lib-1 movable-1 tool-1" rpms
}

@test "dnf brings dependencies and a mirror's updates, but moves no pinned package" {
    mkdir mirror && cp store/noarch/{app,lib,tool}-1-* mirror && createrepo_c --quiet mirror
    mv store later
    settings '[Repositories]' "base = $PWD/mirror" '[Packages]' 'updates = yes'
    os_packages compute=app "$(pin tool 1)"
    prints "app installed 1-1, tool installed 1-1, lib installed 1-1" details
    csync
    PATH=$CAIRN_PREFIX/bin run -0 csync
    cp later/noarch/{app,lib,tool}-2-* mirror && createrepo_c --quiet mirror
    prints "app 1-1 -> 2-1, lib 1-1 -> 2-1" details
    settings '[Repositories]' "base = $PWD/mirror"
    os_packages 'compute=tool version=[latest] release=[latest] arch=noarch'
    prints "tool 1-1 -> 2-1" details
    os_packages "$(pin app 1)" "$(pin lib 2)"
    run -1 csync
    has "the changes need lib-1-1.noarch, but the list has lib-2-1.noarch"
}

@test "updates pass by what a pin holds back, follow Obsoletes, and bring nothing that is listed for removal" {
    os_packages "$(pin app 1)" "$(pin lib 1)" "$(pin tool 1)" "$(pin movable 1)"
    csync
    createrepo_c --quiet store
    settings '[Repositories]' "base = $PWD/store" '[Packages]' 'updates = yes'
    os_packages "$(pin lib 1)"
    csync
    prints "app-1 heir-1 lib-1 tool-2" rpms
    prints "" changes
    rpm --root "$PWD/root" -e app lib
    os_packages compute=app compute_remove=lib
    run -1 csync
    has "the changes need lib-2-1.noarch, which is listed for removal"
    os_packages 'compute=tool version=1'
    run -1 csync
    has "packages.config:2: an RPM's version needs release= too"
}

@test "a listed package that another replaces is a problem in every run, and undo needs no configuration to remove" {
    os_packages "$(pin movable 1)"
    csync
    os_packages "$(pin movable 1)" "$(pin heir 1)"
    run -1 csync
    has "packages.config:2: movable-1-1.noarch is not installed after the changes"
    run -1 csync
    os_packages 'compute=tool version=2 release=1' && custom_packages "compute=$(custom tool 1)"
    prints "tool installed 1-1" details
    mv config gone
    csync undo
    prints heir-1 rpms
}

@test "a repository with a key refuses an unsigned package" {
    mkdir mirror && mv store/noarch/tool-1-* mirror && createrepo_c --quiet mirror
    settings '[Repositories]' "base = $PWD/mirror key=/usr/share/keyrings/debian-archive-keyring.gpg"
    os_packages compute=tool
    run -1 csync
    has "is not signed"
    [[ ! -e root/opt/tool ]]

    settings '[Packages]'
    put root/etc/yum.repos.d/own.repo '[own]' name=own "baseurl=file://$PWD/mirror" \
        gpgkey=file:///usr/share/keyrings/debian-archive-keyring.gpg
    run -1 csync
    has "is not signed"
    [[ ! -e root/opt/tool ]]
}

@test "without a checksum, no package comes from where any user may write" {
    os_packages "$(pin movable 1)"
    chmod 1777 store
    run -1 csync
    has "any user may write $PWD/store"
    chmod 755 store
    csync
}

@test "kernels install side by side, the listed one becomes GRUB's default, and a reboot is due" {
    mkdir -p root/boot/grub2 && grub-editenv root/boot/grub2/grubenv set boot_success=1
    for release in 5.1-1.noarch 5.2-1.noarch; do put "root/boot/loader/entries/id-$release.conf" "linux /vmlinuz-$release"; done
    os_packages "$(pin kernel 5.1)"
    csync
    os_packages "$(pin kernel 5.2)"
    run -0 csync
    has "A reboot is needed for the kernel 5.2-1.noarch"
    prints "kernel-5.1 kernel-5.2" rpms
    prints $'boot_success=1\nsaved_entry=id-5.2-1.noarch' grub-editenv root/boot/grub2/grubenv list
    settled
    has "A reboot is needed"
    sed -i "s/$(</proc/sys/kernel/random/boot_id)/an-earlier-boot/" "$state/state"
    run -0 csync
    lacks reboot
    settings '[Packages]' 'kernel = 5.1-1.noarch'
    prints "kernel 5.1-1.noarch" changes
}

@test "a transaction goes on to its end when sync is killed, and the next run waits for it" {
    os_packages "$(pin slow 1)"
    cairn sync --config-dir config --host c1.bar --root root 3>&- &
    eventually test -e root/started
    kill -KILL $!
    run -0 csync
    has "no changes"
    [[ -e root/ended ]]
    prints slow-1 rpms

    rm -r root && mkdir root
    settings '[Packages]' 'timeout = 1s'
    script=$'%post -p <lua>\nio.open("/started", "w"):close() posix.sleep(100)' make_rpm store slow 1
    cairn sync --config-dir config --host c1.bar --root root 3>&- &
    eventually test -e root/started
    kill -KILL $! || true
    flock --wait 30 "$state/lock" true
}

debs() { dpkg-query --admindir=root/var/lib/dpkg -W -f '${Package}-${Version} ' | xargs; }

@test "apt installs, upgrades, downgrades and removes, from sources and from a mirror" {
    cp -a "$BATS_FILE_TMPDIR/debs" mirror && mkdir store/all && mv mirror/tool_* store/all
    (cd mirror && apt-ftparchive packages . >Packages && apt-ftparchive release . >Release)
    settings '[Packages]' 'manager = dpkg' '[Repositories]' "base = $PWD/mirror"
    os_packages 'compute=tool version=2 arch=all' 'compute=app version=1' 'compute=lib version=1'
    csync
    prints "app-1 lib-1 tool-2" debs
    holds root/opt/tool/2 'tool 2'
    settled
    os_packages 'compute=tool version=1 arch=all' compute_remove=lib
    run -1 csync
    has "the changes would also remove app"
    settings '[Packages]' 'updates = yes' '[Repositories]' "base = $PWD/mirror"
    os_packages 'compute=lib version=1'
    prints "" details
    os_packages 'compute=tool version=1 arch=all'
    prints "app 1 -> 2, lib 1 -> 2, tool 2 -> 1" details
    os_packages compute_remove=tool
    prints "tool removed 1" details
    csync undo
    csync undo
    prints "app-1 lib-1 tool-2" debs
}

@test "no link in the tree leads dpkg, rpm or systemctl out of it" {
    mkdir outside store/all && cp "$BATS_FILE_TMPDIR"/debs/tool_1* store/all
    ln -s "$PWD/outside" root/opt
    settings '[Packages]' 'manager = dpkg'
    os_packages 'compute=tool version=1 arch=all'
    run -1 csync
    has "Read-only file system"
    run -1 setpriv --bounding-set=-sys_admin cairn sync --config-dir config --host c1.bar --root root
    has "root/opt leads out of the root"

    ln -s "$PWD/outside" root/root && ln -s "$PWD/outside" root/var/lib/rpm
    settings '[Packages]' 'manager = rpm'
    os_packages "$(pin tool 1)"
    run -1 csync

    put root/usr/lib/systemd/system/a.service '[Service]' ExecStart=/bin/true '[Install]' WantedBy=multi-user.target
    mkdir root/etc/systemd && ln -s "$PWD/outside" root/etc/systemd/system
    settings '[Services]' 'a = on' && os_packages
    run csync
    prints "" ls -A outside
}
