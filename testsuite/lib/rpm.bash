# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2016,SC2034  # It shares variables with the tests.
# A site for the tests of the RPM scheme: rpm's folders and database lie in $HOME, a scratch folder,
# and so does what its commands see as /opt.
scheme=$CAIRN_PREFIX/share/cairn/rpm
# The folder of the module command's init files; Lmod's is /usr/share/lmod/lmod/init.
module_init=${CAIRN_MODULE_INIT:-$CAIRN_PREFIX/share/cairn/init}
[[ ! -f $module_init ]] || module_init=${module_init%/*}
unset CAIRN_RPM_TABLE MODULEPATH LOADEDMODULES BASH_ENV "${!LMOD_@}" "${!_ModuleTable@}"

# enter_site FOLDER
enter_site() {
    export HOME=$1 TMPDIR=$1/tmp
    mkdir -p "$1"/{opt,specs,tmp}
    printf '%%_%s %s\n' topdir "$1/rpmbuild" dbpath "$1/db" tmppath "$1/tmp" >"$1/.rpmmacros"
    cd "$1/specs" || return
}

# on_site CMD...: in namespaces of its own, with no network but its loopback.
on_site() {
    local user=()
    ((EUID == 0)) || user=(--map-root-user)
    timeout 200 unshare "${user[@]}" --mount --net --uts --ipc --pid --fork --kill-child --mount-proc \
        bash -ec 'hostname localhost; ip link set lo up
            mount --bind "$HOME/opt" /opt; mount -t tmpfs shm /dev/shm; "$@"; exit' bash "$@"
}

# as_user SCRIPT: runs it in a shell that has `module` and the site's core modules.
as_user() {
    on_site env MODULEPATH=/opt/apps/modulefiles UCX_TLS=self,sm OMPI_MCA_pml=ob1 \
        OMPI_MCA_btl=self,vader OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1 \
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 bash -c 'source "$0"; set -e; eval "$1"' "$module_init/bash" "$1"
}

matrix() { on_site cairn rpm matrix "$@"; }

site_rpm() { on_site rpm --noplugins "$@"; }

# install_built PATTERN: installs or upgrades the packages whose files start so.
install_built() {
    # shellcheck disable=SC2086  # It is a pattern.
    site_rpm -U "$HOME"/rpmbuild/RPMS/*/$1*.rpm
}

# planned ARG...: the pairs that `cairn rpm matrix ARG...` would build.
planned() { cairn rpm matrix --dry-run "$@" | cut -d: -f1 | paste -sd,; }

# edited SPEC SED-ARG...: writes edited.spec.
edited() { sed "${@:2}" "$1" >edited.spec; }
