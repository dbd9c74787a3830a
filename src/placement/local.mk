# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/placement/libplacement.la
src_placement_libplacement_la_SOURCES = \
	src/placement/chooser.cpp src/placement/chooser.hpp \
	src/placement/compact.cpp \
	src/placement/curves.cpp src/placement/curves.hpp \
	src/placement/geometry.cpp src/placement/geometry.hpp \
	src/placement/replay.cpp src/placement/replay.hpp

PLACEMENT_LIBS = src/placement/libplacement.la src/libasil/libbasil.la src/common/liblua.la \
	src/common/libcommon.la
