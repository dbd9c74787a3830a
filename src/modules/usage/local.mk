# SPDX-License-Identifier: GPL-2.0-or-later
noinst_LTLIBRARIES += src/modules/usage/libusage.la
src_modules_usage_libusage_la_SOURCES = \
	src/modules/usage/entry.cpp src/modules/usage/entry.hpp \
	src/modules/usage/record.cpp src/modules/usage/record.hpp \
	src/modules/usage/settings.cpp src/modules/usage/settings.hpp \
	src/modules/usage/sinks.cpp src/modules/usage/sinks.hpp

# Apart, so that the module command links neither zlib nor a reader of JSON.
noinst_LTLIBRARIES += src/modules/usage/libreport.la
src_modules_usage_libreport_la_SOURCES = \
	src/modules/usage/offered.cpp src/modules/usage/offered.hpp \
	src/modules/usage/reader.cpp src/modules/usage/reader.hpp \
	src/modules/usage/tally.cpp src/modules/usage/tally.hpp
src_modules_usage_libreport_la_LIBADD = src/common/libgzip.la $(JSON_LIBS)
