# SPDX-License-Identifier: GPL-2.0-or-later
# A library that is built once for each pair of a compiler and an MPI:
#     rpmbuild -bb -D 'is_gcc12 1' -D 'is_openmpi 1' example-mpi.spec
%include compiler-defines.inc
%include mpi-defines.inc

Name: allsum
Version: 1.0
Release: 1
Summary: Adds up a number from every rank
License: GPL-2.0-or-later

%cairn_package

%cairn_description
A library with one function, built with %{comp_module} and %{mpi_module}.

%prep
%setup -q -c -T
echo 'int allsum(int term);' >allsum.h
cat >allsum.c <<'END'
#include "allsum.h"

#include <mpi.h>

int allsum(int term) {
    int sum = 0;
    MPI_Allreduce(&term, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}
END

%build
%include compiler-load.inc
%include mpi-load.inc
$CC -O2 -fPIC -shared -o liballsum.so allsum.c

%install
install -D -t %{buildroot}%{INSTALL_DIR}/lib liballsum.so
install -D -t %{buildroot}%{INSTALL_DIR}/include -m 644 allsum.h
%cairn_modulefile

%cairn_files
