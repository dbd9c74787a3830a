# SPDX-License-Identifier: GPL-2.0-or-later
# For a build script: unloads every module, loads the compiler's, and sets CC, CXX and FC.
%{?cairn_compiler_load}%{!?cairn_compiler_load:%{error:include compiler-defines.inc in the preamble}}
