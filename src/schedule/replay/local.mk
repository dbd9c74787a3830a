# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/schedule/replay/libreplay.la
src_schedule_replay_libreplay_la_SOURCES = \
	src/schedule/replay/formats.hpp \
	src/schedule/replay/html.cpp \
	src/schedule/replay/outcome.cpp src/schedule/replay/outcome.hpp \
	src/schedule/replay/plot.cpp src/schedule/replay/plot.hpp \
	src/schedule/replay/report.cpp src/schedule/replay/report.hpp \
	src/schedule/replay/sacct.cpp \
	src/schedule/replay/swf.cpp \
	src/schedule/replay/trace.cpp src/schedule/replay/trace.hpp

REPLAY_LIBS = src/schedule/replay/libreplay.la src/schedule/libschedule.la src/common/libgzip.la \
	src/common/libjson.la $(PLACEMENT_LIBS)
