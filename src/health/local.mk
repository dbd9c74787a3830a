# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/health/libhealth.la
src_health_libhealth_la_SOURCES = \
	src/health/arguments.cpp src/health/arguments.hpp \
	src/health/check.hpp \
	src/health/context.cpp src/health/context.hpp \
	src/health/engine.cpp src/health/engine.hpp \
	src/health/job_report.cpp src/health/job_report.hpp \
	src/health/mask.cpp src/health/mask.hpp \
	src/health/mask_cost.cpp src/health/mask_cost.hpp \
	src/health/nhc_conf.cpp \
	src/health/nhc_line.cpp src/health/nhc_line.hpp \
	src/health/nhc_settings.cpp src/health/nhc_settings.hpp \
	src/health/plan.cpp src/health/plan.hpp \
	src/health/reason.cpp src/health/reason.hpp \
	src/health/registry.cpp src/health/registry.hpp \
	src/health/remark_json.cpp src/health/remark_json.hpp \
	src/health/scope.cpp src/health/scope.hpp \
	src/health/server_address.cpp src/health/server_address.hpp \
	src/health/settings.cpp src/health/settings.hpp \
	src/health/step_worker.cpp src/health/step_worker.hpp \
	src/health/system_log.cpp src/health/system_log.hpp \
	src/health/words.cpp src/health/words.hpp
src_health_libhealth_la_LIBADD = src/health/liboutput.la

include src/health/checks/local.mk
include src/health/cluster/local.mk
include src/health/hardware/local.mk
include src/health/response/local.mk
include src/health/shell/local.mk
include src/health/site/local.mk

# Apart, so that the SPANK plugin does not bring libxml2 into slurmstepd.
noinst_LTLIBRARIES += src/health/liboutput.la
src_health_liboutput_la_SOURCES = \
	src/health/job_output.cpp src/health/job_output.hpp
