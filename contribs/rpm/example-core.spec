# SPDX-License-Identifier: GPL-2.0-or-later
# A package that needs no compiler's module, and so is built once:
#     rpmbuild -bb example-core.spec
%{load:macros.cairn}

Name: greet
Version: 1.0
Release: 1
Summary: Says hello
License: GPL-2.0-or-later
BuildArch: noarch

%cairn_package

%cairn_description
A command that every user can load.

%prep
%setup -q -c -T
printf '#!/bin/sh\necho "Hello from greet %{version}"\n' >greet

%install
install -D greet %{buildroot}%{INSTALL_DIR}/bin/greet
%cairn_modulefile

%cairn_files
