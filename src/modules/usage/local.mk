# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/modules/usage/libusage.la
src_modules_usage_libusage_la_SOURCES = \
	src/modules/usage/entry.cpp src/modules/usage/entry.hpp \
	src/modules/usage/record.cpp src/modules/usage/record.hpp \
	src/modules/usage/settings.cpp src/modules/usage/settings.hpp \
	src/modules/usage/sinks.cpp src/modules/usage/sinks.hpp
