# SPDX-License-Identifier: GPL-2.0-or-later
# Gives each compiler a module for an MPI that the system or its vendor has installed. A package
# with the name and version of the chosen MPI opens that pair's part of the hierarchy.
%include compiler-defines.inc
%include mpi-defines.inc

Name: %{mpi_fam}
Version: %{mpi_version}
Release: 1
Summary: %{mpi_fam_name} for the %{comp_fam_name} compilers
License: GPL-2.0-or-later

%cairn_package

%cairn_description
The module %{mpi_module}, which makes mpicc and mpiexec run this MPI with %{comp_module}.

%install
# With no module loaded, so that the search below cannot find an earlier build of this package.
%cairn_core_load
mkdir -p %{buildroot}%{INSTALL_DIR}/bin
cd %{buildroot}%{INSTALL_DIR}/bin
# Scripts and not links: an MPI's programs find their parts by the name that they were called by.
for script in %{?mpi_cc:mpicc=%{mpi_cc}} %{?comp_cxx:%{?mpi_cxx:mpicxx=%{mpi_cxx}}} \
    %{?comp_fc:%{?mpi_fc:mpif90=%{mpi_fc} mpifort=%{mpi_fc}}} \
    %{?mpi_exec:mpiexec=%{mpi_exec} mpirun=%{mpi_exec}}; do
    program=$(command -v "${script#*=}") || { echo "error: ${script#*=} is not installed" >&2; exit 1; }
    printf '#!/bin/sh\nexec "%%s" "$@"\n' "$program" >"${script%%=*}"
    chmod 755 "${script%%=*}"
done
%cairn_modulefile

%cairn_files
