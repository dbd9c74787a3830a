# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/modules/job/libjob.la
src_modules_job_libjob_la_SOURCES = \
	src/modules/job/loader.cpp src/modules/job/loader.hpp \
	src/modules/job/request.cpp src/modules/job/request.hpp \
	src/modules/job/shared_load.cpp src/modules/job/shared_load.hpp
MODULE_JOB_LIBS = src/modules/job/libjob.la src/modules/usage/libusage.la
