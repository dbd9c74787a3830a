# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/schedule/libschedule.la
src_schedule_libschedule_la_SOURCES = \
	src/schedule/access.hpp \
	src/schedule/explanation.cpp src/schedule/explanation.hpp \
	src/schedule/job.hpp \
	src/schedule/lua_policy.cpp src/schedule/lua_policy.hpp \
	src/schedule/nodes.cpp src/schedule/nodes.hpp \
	src/schedule/plan.cpp src/schedule/plan.hpp \
	src/schedule/policy.cpp src/schedule/policy.hpp \
	src/schedule/scheduler.cpp src/schedule/scheduler.hpp \
	src/schedule/scheduler_estimate.cpp \
	src/schedule/scheduler_guarantees.cpp \
	src/schedule/scheduler_windows.cpp \
	src/schedule/settings.cpp src/schedule/settings.hpp \
	src/schedule/simulator.cpp src/schedule/simulator.hpp \
	src/schedule/window.cpp src/schedule/window.hpp
