# SPDX-License-Identifier: GPL-2.0-or-later
# Gives a module to a compiler that the system or its vendor has installed. A package with the name
# and version of the chosen compiler opens that compiler's part of the hierarchy.
%include compiler-defines.inc

Name: %{comp_fam}
Version: %{comp_version}
Release: 1
Summary: The %{comp_fam_name} compilers
License: GPL-2.0-or-later

%cairn_package

%cairn_description
The module %{comp_module}, which makes cc and c++ run these compilers.

%install
# With no module loaded, so that the search below cannot find an earlier build of this package.
%cairn_core_load
mkdir -p %{buildroot}%{INSTALL_DIR}/bin
cd %{buildroot}%{INSTALL_DIR}/bin
for link in cc=%{comp_cc} %{?comp_cxx:c++=%{comp_cxx}}; do
    program=$(command -v "${link#*=}") || { echo "error: ${link#*=} is not installed" >&2; exit 1; }
    ln -s "$program" "${link%%=*}"
done
%cairn_modulefile

%cairn_files
