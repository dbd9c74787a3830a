# SPDX-License-Identifier: GPL-2.0-or-later
# A library that is built once for each compiler:
#     rpmbuild -bb -D 'is_gcc12 1' example-compiler.spec
%include compiler-defines.inc

Name: built-by
Version: 1.0
Release: 1
Summary: Tells which compiler built it
License: GPL-2.0-or-later

%cairn_package

%cairn_description
A library with one function, built with %{comp_module}.

%prep
%setup -q -c -T
echo 'const char* built_by(void);' >built_by.h
cat >built_by.c <<'END'
#include "built_by.h"

const char* built_by(void) {
#ifdef __clang__
    return "clang " __clang_version__;
#else
    return "gcc " __VERSION__;
#endif
}
END

%build
%include compiler-load.inc
$CC -O2 -fPIC -shared -o libbuilt_by.so built_by.c

%install
install -D -t %{buildroot}%{INSTALL_DIR}/lib libbuilt_by.so
install -D -t %{buildroot}%{INSTALL_DIR}/include -m 644 built_by.h
%cairn_modulefile

%cairn_files
