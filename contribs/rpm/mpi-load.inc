# SPDX-License-Identifier: GPL-2.0-or-later
# For a build script: loads the MPI's module too, and points CC, CXX and FC at its wrappers.
%{?cairn_mpi_load}%{!?cairn_mpi_load:%{error:include mpi-defines.inc in the preamble}}
