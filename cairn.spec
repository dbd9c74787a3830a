# SPDX-License-Identifier: GPL-2.0-or-later
# With the tarball in SOURCES: rpmbuild -bb -D 'slurm_source DIR' cairn.spec, where DIR is the source
# of the installed Slurm.
%{!?slurm_source:%{error:give -D 'slurm_source DIR'}}
%global slurm_version %(sed -n 's/^ *Version:[[:space:]]*//p' %{slurm_source}/META)
%global slurm_release %(echo %{slurm_version} | cut -d. -f1,2)
# Slurm loads a SPANK plugin only in the release that it was built for.
%global other_slurms slurm < %{slurm_release}, slurm >= %{slurm_release}.99
# The start-up files for each shell do not make the package need those shells.
%global __requires_exclude_from ^%{_datadir}/cairn/
# The plugins leave symbols for Slurm's daemons to supply, and are bound lazily.
%undefine _hardened_build
%undefine _strict_symbol_defs_build

Name: cairn
Version: 0.1.0
Release: 1%{?dist}
Summary: Plugins and commands that run a Slurm cluster
License: GPL-2.0-or-later
Source: cairn-%{version}.tar.gz
BuildRequires: gcc-c++ >= 12, make, pkgconfig, glibc-static, libstdc++-static, lua-static, pam-devel
BuildRequires: cli11-devel, slurm-devel = %{slurm_version}, tcl-devel
BuildRequires: pkgconfig(fmt), pkgconfig(hwloc), pkgconfig(json-c), pkgconfig(libarchive)
BuildRequires: pkgconfig(libcrypto), pkgconfig(libcurl), pkgconfig(libmariadb), pkgconfig(libmicrohttpd)
BuildRequires: pkgconfig(libpcre2-8), pkgconfig(libxml-2.0), pkgconfig(libzstd), pkgconfig(lua)
BuildRequires: pkgconfig(munge), pkgconfig(rpm), pkgconfig(sqlite3), pkgconfig(zlib)

%description
Each part is a package of its own.

%package common
Summary: Cairn: the cairn command and the manual
%description common
%{summary}.

%package check
Summary: Cairn: node health checks
Requires: cairn-common = %{version}-%{release}, libxml2
Conflicts: %{other_slurms}
%description check
%{summary}.

%package modules
Summary: Cairn: environment modules
Requires: cairn-common = %{version}-%{release}, tcl
Conflicts: %{other_slurms}
%description modules
%{summary}.

%package chos
Summary: Cairn: OS environments
Requires: cairn-common = %{version}-%{release}
Conflicts: %{other_slurms}
%description chos
%{summary}.

%package sync
Summary: Cairn: configuration sync
Requires: cairn-common = %{version}-%{release}
%description sync
%{summary}.

%package image
Summary: Cairn: versioned OS images
Requires: cairn-common = %{version}-%{release}
%description image
%{summary}.

%package agent
Summary: Cairn: a node's side of provisioning
Requires: cairn-image = %{version}-%{release}
%description agent
%{summary}.

%package provision
Summary: Cairn: inventory, kickstarts and network boot
Requires: cairn-image = %{version}-%{release}
%description provision
%{summary}.

%package slurmctld
Summary: Cairn: the controller's plugins
Requires: cairn-common = %{version}-%{release}, slurm = %{slurm_version}
Suggests: mariadb-connector-c
%description slurmctld
%{summary}.

%package tools
Summary: Cairn: sandbox, simulator, aprun and libasil
Requires: cairn-common = %{version}-%{release}
Suggests: mariadb-connector-c
%description tools
%{summary}.

%prep
%setup -q

%build
%configure --docdir=%{_datadir}/doc/cairn --without-mpicc --with-slurm-source=%{slurm_source}
make %{?_smp_mflags}

%install
make install DESTDIR=%{buildroot}
rm %{buildroot}%{_libdir}/libasil.la
# The lists of files are those of the .debs.
for list in debian/cairn-*.install; do
    sed -E 's,^,/,; s,^/usr/lib/(cairn|libasil|pkgconfig),%{_libdir}/\1,; s,/man/.*,&*,
        s,.*/chos-gate$,%%attr(4755\,root\,root) &,' "$list" >"$(basename "$list" .install).files"
done

# Slurm or logins would fail while their configuration names files that are gone.
%preun common
[ "$1" != 0 ] || cairn setup --remove
%preun check
[ "$1" != 0 ] || cairn setup --remove check
%preun modules
[ "$1" != 0 ] || cairn setup --remove modules
%preun chos
[ "$1" != 0 ] || cairn setup --remove chos chos-login
%preun sync
[ "$1" != 0 ] || cairn setup --remove sync
%preun slurmctld
[ "$1" != 0 ] || cairn setup --remove submit sched placement cray

%files common -f cairn-common.files
%files check -f cairn-check.files
%files modules -f cairn-modules.files
%files chos -f cairn-chos.files
%files sync -f cairn-sync.files
%files image -f cairn-image.files
%files agent -f cairn-agent.files
%files provision -f cairn-provision.files
%files slurmctld -f cairn-slurmctld.files
%files tools -f cairn-tools.files
