# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/aprun/libaprun.la
src_aprun_libaprun_la_SOURCES = \
	src/aprun/binding.cpp src/aprun/binding.hpp \
	src/aprun/child.cpp src/aprun/child.hpp \
	src/aprun/emulated.cpp src/aprun/emulated.hpp \
	src/aprun/options.cpp src/aprun/options.hpp \
	src/aprun/pe.cpp src/aprun/pe.hpp \
	src/aprun/shepherd.cpp src/aprun/shepherd.hpp \
	src/aprun/srun.cpp src/aprun/srun.hpp \
	src/aprun/step.cpp src/aprun/step.hpp
src_aprun_libaprun_la_LIBADD = $(HWLOC_LIBS)
APRUN_LIBS = src/aprun/libaprun.la src/layout/liblayout.la $(EMULATOR_CLIENT_LIBS)
